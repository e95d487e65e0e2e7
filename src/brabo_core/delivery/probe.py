"""Asking a running app what a browser would, and judging its answers."""

import json
import re
import shlex
from collections.abc import Mapping

from brabo_core.delivery.cors import cors_origins
from brabo_core.delivery.dependencies import REPORT_FOLDER
from brabo_core.delivery.events import AppProbed
from brabo_core.ports.runner import CommandResult
from brabo_core.text import shorten
from brabo_core.values import frozen

PROBE_FOLDER = f"{REPORT_FOLDER}/probe"
START_SECONDS = 60
_PORT_TAKEN, _APP_EXITED, _NO_ANSWER = 97, 98, 99
_NOT_PROBED = {
    _PORT_TAKEN: "something else listens on its port",
    _APP_EXITED: "it exited before it answered",
    _NO_ANSWER: f"it did not answer on its port within {START_SECONDS} s",
    None: "it did not finish answering in time",
}
_DEFAULT = "Build the default of CORS_ORIGINS from APP_PORT, not PORT."
_NEEDED_HEADERS = ("authorization", "content-type")
_URL = re.compile(r"(?:https?:)?//[^\s\"'<>]*")
_SWAGGER_FILE = re.compile(r"(?:https?:)?//(?!localhost[:/]).{1,200}swagger-ui.{0,200}\.(?:js|css)\b")
_EXACT_VERSION = re.compile(r"[@/]v?\d+\.\d+\.\d+(?:/|$)")
# Few images have curl, and nearly all have bash or busybox.
_SCRIPT = """\
rm -rf {folder} && mkdir -p {folder} || exit
send() {{
    if command -v bash >/dev/null
    then bash -c 'exec 3<>/dev/tcp/127.0.0.1/{port} && printf %s "$0" >&3 && cat <&3' "$1"
    else printf %s "$1" | nc 127.0.0.1 {port}
    fi 2>/dev/null
}}
answers() {{ [ -n "$(send {greeting} | head -c 1)" ]; }}
answers && exit {taken}
PORT={port} APP_PORT={published} sh -c {command} >{folder}/output 2>&1 &
give_up() {{ tail -c 1000 {folder}/output; exit $1; }}
tries=0
until answers; do
    kill -0 $! 2>/dev/null || give_up {exited}
    [ $((tries += 1)) -le {tries} ] || give_up {silent}
    sleep 0.2
done
{requests}
exit 0
"""


@frozen
class Probe:
    command: str
    port: int
    published: int
    """The port that a browser sees, which may not be the one that the app listens on."""
    route: str = "GET /openapi.json"
    judges_cors: bool = True
    """Not once a rule or a decision has spoken of it: these are only the defaults."""

    @property
    def requests(self) -> dict[str, str]:
        """By the name of the file in `PROBE_FOLDER` that gets the answer."""
        method, path = self.route.replace("{}", "1").split()
        wishes = (
            f"Access-Control-Request-Method: {method}",
            "Access-Control-Request-Headers: authorization,content-type",
        )
        preflights = {
            f"preflight-{number}": self._request("OPTIONS", path, f"Origin: {origin}", *wishes)
            for number, origin in enumerate(cors_origins(self.published))
        }
        return preflights | {"openapi": self._request("GET", "/openapi.json"), "docs": self._request("GET", "/docs")}

    @property
    def script(self) -> str:
        sent = (f"send {shlex.quote(request)} >{PROBE_FOLDER}/{name}" for name, request in self.requests.items())
        return _SCRIPT.format(
            folder=PROBE_FOLDER,
            port=self.port,
            published=self.published,
            command=shlex.quote(self.command),
            greeting=shlex.quote(self.requests["openapi"]),
            tries=START_SECONDS * 5,
            requests="\n".join(sent),
            taken=_PORT_TAKEN,
            exited=_APP_EXITED,
            silent=_NO_ANSWER,
        )

    def problems(self, answers: Mapping[str, bytes]) -> list[str]:
        read = {name: _Answer.of(answers.get(name, b"")) for name in self.requests}
        found = [
            _preflight_problem(read[f"preflight-{number}"], origin, self.route)
            for number, origin in enumerate(cors_origins(self.published))
            if self.judges_cors
        ]
        return list(filter(None, [*found, _openapi_problem(read["openapi"]), _docs_problem(read["docs"])]))

    def judge(self, task: str, commit: str, answers: Mapping[str, bytes]) -> AppProbed:
        if problems := tuple(self.problems(answers)):
            summary = "The system's probe found that a browser could not use the running app."
        elif self.judges_cors:
            summary = "CORS, /openapi.json and /docs are right."
        else:
            summary = "/openapi.json and /docs are right. CORS was not probed, since a rule or a decision covers it."
        return AppProbed(task, commit, summary, problems, started=True)

    def _request(self, method: str, path: str, *headers: str) -> str:
        # HTTP/1.0, so that no answer is chunked.
        lines = f"{method} {path} HTTP/1.0", f"Host: localhost:{self.published}", "Connection: close", *headers
        return "\r\n".join([*lines, "", ""])


def not_probed(task: str, commit: str, run: CommandResult, *, started_before: bool) -> AppProbed:
    """An app may have no entry point yet. One that a merged task had running must still start."""
    summary = f"The app was not probed: {_NOT_PROBED.get(run.exit_code, f'the probe exited {run.exit_code}')}."
    printed = run.output.strip() and f" It printed:\n{run.output.strip()}"
    if started_before and run.exit_code in (_APP_EXITED, _NO_ANSWER):
        return AppProbed(task, commit, summary, (f"The app started before this change, and must again.{printed}",))
    return AppProbed(task, commit, summary + printed)


@frozen
class _Answer:
    status: int
    headers: Mapping[str, str]
    body: str

    @classmethod
    def of(cls, raw: bytes) -> "_Answer":
        head, _, body = raw.decode(errors="replace").partition("\r\n\r\n")
        status = re.match(r"HTTP/1\.[01] (\d{3})", head)
        headers: dict[str, str] = {}
        for name, _, value in (line.partition(":") for line in head.split("\r\n")[1:]):
            headers[name.lower()] = ", ".join(filter(None, [headers.get(name.lower()), value.strip()]))
        return cls(int(status[1]) if status else 0, headers, body)


def _preflight_problem(answer: _Answer, origin: str, route: str) -> str:
    asked = f"The CORS preflight of {route} from {origin}"
    if not 200 <= answer.status < 300:
        return f"{asked} got {answer.status or 'no answer'}. Answer 204. {_DEFAULT}"
    if answer.headers.get("access-control-allow-origin") not in (origin, "*"):
        return f"{asked} got no Access-Control-Allow-Origin for it. {_DEFAULT}"
    allowed = {name.strip() for name in answer.headers.get("access-control-allow-headers", "").lower().split(",")}
    # A browser does not take * to cover Authorization.
    lacking = [
        name for name in _NEEDED_HEADERS if name not in allowed and (name, True) != ("content-type", "*" in allowed)
    ]
    return f"{asked} lacks {' and '.join(lacking)} in Access-Control-Allow-Headers." if lacking else ""


def _openapi_problem(answer: _Answer) -> str:
    try:
        document = json.loads(answer.body)
        urls = [str(server["url"]) for server in document.get("servers") or ()]
        served = answer.status == 200 and document["openapi"].startswith("3")
    except (ValueError, LookupError, AttributeError, TypeError, RecursionError):
        served = False
    if not served:
        return f"GET /openapi.json did not give an OpenAPI 3 document (status {answer.status or 'none'})."
    absolute = next((url for url in urls if "//" in url), "")
    return absolute and f"/openapi.json names the server {shorten(absolute, 100)}; declare only the relative /."


def _docs_problem(answer: _Answer) -> str:
    if not 200 <= answer.status < 400:
        return f"GET /docs got {answer.status or 'no answer'}."
    loaded = filter(_SWAGGER_FILE.match, _URL.findall(answer.body))
    floating = next((url for url in loaded if not _EXACT_VERSION.search(url)), "")
    return floating and f"/docs loads {shorten(floating, 150)}; pin swagger-ui to an exact version, such as @5.17.14."
