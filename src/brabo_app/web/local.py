"""`brabo serve`: the application on loopback, for one person who holds a generated token."""

import secrets
import socket
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

import anyio
import uvicorn
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Router
from starlette.types import ASGIApp

from brabo_app.concurrency import first_failure
from brabo_app.facade import Brabo
from brabo_app.project.base import PERSON
from brabo_app.web.application import create_app
from brabo_core.errors import Refusal
from brabo_core.planning.ids import slug
from brabo_core.policy.access import Access, Person
from brabo_core.values import frozen

_GRACE_SECONDS = 3
_CONSOLE, _COOKIE = "/console", "brabo_session"


@frozen
class Served:
    url: str
    token: str
    projects: dict[str, Path]

    @property
    def link(self) -> str:
        return f"{self.url}/login?token={self.token}"


class _Token:
    def __init__(self) -> None:
        self.value = secrets.token_urlsafe(32)
        self._session = secrets.token_urlsafe(32)
        # A browser sends a cookie to every port of a host, and the agents' app listens on one of them.
        # Under a path that nobody can guess, it is sent only here.
        self._path = f"{_CONSOLE}/{secrets.token_urlsafe(16)}/"

    def authenticate(self, request: Request, _: str) -> Person:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        bearer = scheme.lower() == "bearer" and _same(token, self.value)
        if not (bearer or _same(request.cookies.get(_COOKIE, ""), self._session)):
            raise Refusal("unauthenticated", "Use the link or the token that `brabo serve` printed at its last start.")
        return Person(PERSON, Access.OWNER)

    async def log_in(self, request: Request) -> Response:
        if not _same(request.query_params.get("token", ""), self.value):
            return RedirectResponse("/", 303)  # which says what to do
        response = RedirectResponse(self._path, 303)
        response.set_cookie(_COOKIE, self._session, path=self._path, httponly=True, samesite="strict")
        return response


def _same(given: str, secret: str) -> bool:
    return secrets.compare_digest(given.encode(errors="replace"), secret.encode())


@asynccontextmanager
async def serving(brabo: Brabo, folders: Sequence[str], port: int) -> AsyncIterator[Served]:
    projects = _named([brabo.project(folder).folder for folder in folders])
    with bound(port) as listener:
        token = _Token()
        app = create_app(brabo, authenticate=token.authenticate, projects=projects)
        app.add_route("/login", token.log_in)
        site = Router([Mount(f"{_CONSOLE}/{{key}}", app), Mount("", app)], redirect_slashes=False)
        # The application stops first: a server waits for its open streams, and only the application can end them.
        async with listening(site, listener) as url, app.running():
            yield Served(url, token.value, projects)


def bound(port: int) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", port), backlog=2048)
    except OSError as error:
        message = f"Port {port} cannot be used ({error.strerror}); choose another with --port."
        raise Refusal("port_unavailable", message) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio sets it only on sockets of its own
    return listener


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """They are the caller's."""
        yield


@asynccontextmanager
async def listening(app: ASGIApp, listener: socket.socket) -> AsyncIterator[str]:
    """With no access log, which would hold the link's token."""
    config = uvicorn.Config(
        app,
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = _Server(config)

    async def serve() -> None:
        with anyio.CancelScope(shield=True):
            await server.serve([listener])

    with first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(serve)
            try:
                yield "http://{}:{}".format(*listener.getsockname())
            finally:
                server.should_exit = True


def _named(folders: Sequence[Path]) -> dict[str, Path]:
    projects: dict[str, Path] = {}
    for folder in dict.fromkeys(folders):
        stem = slug(folder.name) or "project"
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(folders) + 1)))
        projects[next(name for name in names if name not in projects)] = folder
    return projects
