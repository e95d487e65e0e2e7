"""What the fakes of GitHub and GitLab share: one repository behind `git http-backend`, and its pull requests."""

import json
import os
import re
import ssl
import subprocess
import threading
from base64 import b64decode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from urllib.parse import parse_qsl, urlencode, urlsplit

from brabo_adapters.contracts.repository import git
from support.hosts import Hosted

TOKEN = "a-token-for-tests"
HOOK = '#!/bin/sh\ngrep -qxF "$1" protected || exit 0\necho "Protected branch update failed for $1." >&2; exit 1\n'


class Forge(Hosted):
    """A subclass has `ROUTES`: (method, pattern below `api`, name of the method that answers)."""

    page_limit = 100
    may_push = True

    def __init__(self, adapter, folder, prefix, path, api):
        self.store, self.prefix, self.path, self.api = folder / "hosted.git", prefix, path, f"{prefix}{api}"
        git(folder, "init", "--bare", "--initial-branch=main", self.store.name)
        (self.store / "protected").touch()
        (self.store / "hooks/update").write_text(HOOK)
        (self.store / "hooks/update").chmod(0o755)
        self.pulls, self.styles, self.exchanges = {}, ["merge", "squash", "rebase"], []
        self.faults = []
        """(text in "METHOD path", status, headers, body): each answers the next such request, once."""
        self.unchecked = self.stale = 0
        """For so many looks, whether it can merge is not known; for so many, a push has not been noticed."""
        self._lock = threading.Lock()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _handler(self._answer))
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        super().__init__(adapter, f"{self.root}{prefix}/{path}", TOKEN)

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def secure(self, folder):
        """Serve HTTPS instead, and return the certificate's file."""
        key, certificate = folder / "key.pem", folder / "certificate.pem"
        subject = ("-subj", "/CN=127.0.0.1", "-addext", "subjectAltName=IP:127.0.0.1")
        command = ["openssl", "req", "-x509", "-nodes", "-newkey", "rsa:2048", "-keyout", key, "-out", certificate]
        subprocess.run([*command, *subject], check=True, capture_output=True)
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(certificate, key)
        self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        super().__init__(self.adapter, self.url.replace("http:", "https:"), TOKEN)
        return certificate

    def protect(self, branch="main"):
        (self.store / "protected").write_text(f"refs/heads/{branch}\n")

    def allow_only(self, style):
        self.styles = [style]

    def say(self, number, text, account="person"):
        self.pulls[number].comments.append((account, text))

    def merge(self, number, style="merge"):
        pull = self.pull(number)
        trunk, tree = self.tip(pull.target), self.merged_tree(pull)
        parents = ("-p", trunk, "-p", pull.head) if style == "merge" else ("-p", trunk)
        commit = pull.head if style == "fast-forward" else git(self.store, "commit-tree", tree, *parents, "-m", style)
        git(self.store, "update-ref", f"refs/heads/{pull.target}", commit)
        git(self.store, "update-ref", "-d", f"refs/heads/{pull.branch}")
        pull.state, pull.style, pull.landed = "merged", style, commit

    def add(self, branch, target, title, body, *, fork=False):
        """None if the branch has an open one."""
        if any((p.branch, p.target, p.fork, p.state) == (branch, target, fork, "open") for p in self.pulls.values()):
            return None
        number = len(self.pulls) + 1
        given = {"number": number, "branch": branch, "target": target, "title": title, "body": body, "fork": fork}
        self.pulls[number] = SimpleNamespace(**given, state="open", head="", style="", landed=None, comments=[])
        return self.pull(number)

    def pull(self, number):
        pull = self.pulls[int(number)]
        if pull.state == "open" and (head := self.tip(pull.branch)) != pull.head:
            if self.stale:
                self.stale -= 1
            else:
                pull.head, pull.base = head, git(self.store, "merge-base", pull.target, head)
                git(self.store, "update-ref", self.HEAD_REFERENCE.format(pull.number), head)
        return pull

    def tip(self, branch):
        return git(self.store, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def merged_tree(self, pull):
        """Empty if they conflict."""
        done = subprocess.run(
            ["git", "-C", self.store, "merge-tree", "--write-tree", pull.target, pull.head], capture_output=True
        )
        return "" if done.returncode else done.stdout.decode().strip()

    def obstacle(self, pull):
        if self.unchecked:
            return "checking"
        if pull.state != "open":
            return "not_open"
        if not self.merged_tree(pull):
            return "conflict"
        return "not_approved" if f"refs/heads/{pull.target}\n" == (self.store / "protected").read_text() else ""

    def page(self, request, items, default_size):
        size, page = min(int(request.query.get("per_page", default_size)), self.page_limit), int(request.query["page"])
        following = urlencode({**request.query, "page": page + 1})
        more = {"Link": f'<{self.root}{request.path}?{following}>; rel="next"'} if len(items) > page * size else {}
        return 200, items[(page - 1) * size : page * size], more

    def _answer(self, request):
        with self._lock:
            request.status, request.reply, *headers = self._route(request)
            self.exchanges.append(request)
            return request.status, request.reply, headers[0] if headers else {}

    def _route(self, request):
        request.faulted = next((each for each in self.faults if each[0] in f"{request.method} {request.path}"), None)
        if fault := request.faulted:
            self.faults.remove(fault)
            return fault[1], fault[3], fault[2]
        if request.path.startswith(repository := f"{self.prefix}/{self.path}.git/"):
            return self._serve_git(request, request.path.removeprefix(repository))
        if not request.path.startswith(f"{self.prefix}/api/"):
            return 404, b"<html>Not found</html>"
        if request.headers["Authorization"] != f"Bearer {TOKEN}":
            return 401, self.UNAUTHORIZED
        for method, pattern, name in self.ROUTES:
            found = method == request.method and re.fullmatch(re.escape(self.api) + pattern, request.path)
            if found and all(int(number) in self.pulls for number in found.groups()):
                return getattr(self, name)(request, *map(self.pull, found.groups()))
        return 404, self.NOT_FOUND

    def _serve_git(self, request, path):
        kind, _, secret = (request.headers["Authorization"] or "").partition(" ")
        if kind != "Basic" or b64decode(secret).decode().partition(":")[2] != TOKEN:
            return 401, b"", {"WWW-Authenticate": 'Basic realm="git"'}
        if not self.may_push and "git-receive-pack" in (path, request.query.get("service")):
            return 403, b"Write access to repository not granted."
        environment = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(self.store),
            "GIT_HTTP_EXPORT_ALL": "1",
            "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
            "REMOTE_USER": "person",
            "REQUEST_METHOD": request.method,
            "PATH_INFO": f"/{path}",
            "QUERY_STRING": urlencode(request.query),
            "CONTENT_TYPE": request.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": request.headers.get("Content-Encoding", ""),
        }
        output = subprocess.run(["git", "http-backend"], input=request.body, env=environment, capture_output=True)
        head, _, body = output.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), body, headers


def _handler(answer):
    class Handler(BaseHTTPRequestHandler):
        def respond(self):
            url, body = urlsplit(self.path), self.read_body()
            data = json.loads(body) if self.headers["Content-Type"] == "application/json" else None
            asked = {"method": self.command, "path": url.path, "query": dict(parse_qsl(url.query))}
            status, reply, headers = answer(SimpleNamespace(**asked, headers=self.headers, body=body, json=data))
            content = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
            self.send_response_only(status)
            for name, value in {"Date": self.date_time_string(), **headers, "Content-Length": len(content)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(content)

        def read_body(self):
            if self.headers["Transfer-Encoding"] != "chunked":
                return self.rfile.read(int(self.headers["Content-Length"] or 0))
            chunks = []
            while chunk := self.rfile.read(int(self.rfile.readline(), 16) + 2)[:-2]:
                chunks.append(chunk)
            return b"".join(chunks)

        do_GET = do_POST = do_PUT = do_PATCH = respond

        def log_message(self, *_):
            pass

    return Handler
