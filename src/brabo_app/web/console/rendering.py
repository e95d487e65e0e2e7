"""Templates, and the files that the pages load."""

import functools
import hashlib
import re
import zlib
from collections import Counter
from datetime import UTC, datetime
from importlib import resources
from typing import Any

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from brabo_app.views.inbox import Waiting
from brabo_app.web.console import chart, markdown, module_map
from brabo_app.web.problems import Problem
from brabo_core.models.cost import format_usd

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
# What would hide or reorder a command or a diff, and the lone surrogates that a model can write.
_HIDDEN = re.compile(r"[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_REMARKS = ("The last attempt to merge", "Tests (you waived")
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@functools.cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (resources.files(__package__) / "static").iterdir()}


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "markdown": markdown.render,
        "remark": _remark,
        "tally": lambda names: Counter(names).items(),
        "usd": format_usd,
        "instant": lambda at: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
        "colour": lambda name: zlib.crc32(name.encode(errors="replace")) % (chart.COLOURS - 1),
    }
    environment.tests["problem"] = lambda value: isinstance(value, Problem)
    version = hashlib.sha256(b"".join(content for _, content in sorted(_files().items()))).hexdigest()[:12]
    environment.globals |= {"chart": chart.chart, "module_map": module_map, "version": version}
    return environment


def _remark(item: Waiting) -> str:
    """What the inbox says of a merge and its pull request's view does not."""
    return " ".join(line for line in item.detail.splitlines() if line.startswith(_REMARKS))


def html(template: str, values: dict[str, Any], status: int = 200) -> Response:
    text = _environment().get_template(f"{template}.html").render(values)
    shown = _HIDDEN.sub(lambda found: ascii(found[0])[1:-1], text)
    return HTMLResponse(shown, status, {"content-security-policy": POLICY})


async def static(request: Request) -> Response:
    """The package's own files, which hold nothing of a project. Their address changes when they do."""
    if (name := request.path_params["name"]) not in _files():
        raise HTTPException(404)
    headers = {"cache-control": "max-age=31536000, immutable", "content-security-policy": POLICY}
    return Response(_files()[name], 200, headers, _MEDIA_TYPES[name.rpartition(".")[2]])
