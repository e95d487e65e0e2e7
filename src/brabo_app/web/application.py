"""The ASGI application."""

from collections.abc import Collection
from contextlib import AbstractAsyncContextManager

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import ClientDisconnect
from starlette.routing import WebSocketRoute
from starlette.types import ASGIApp

from brabo_app.facade import Brabo
from brabo_app.web import problems
from brabo_app.web.api import PREFIX, Api
from brabo_app.web.console.routes import Console, LanguageOf
from brabo_app.web.events import KEEP_ALIVE_SECONDS, EventStreams
from brabo_app.web.gate import Authenticate, Folders, Gate
from brabo_app.web.guard import LOOPBACK, Guard
from brabo_app.web.idling import Idling
from brabo_app.web.lifetime import Lifetime
from brabo_app.web.runs import Runs
from brabo_core.errors import BraboError, Refusal


class Application(Starlette):
    """Whatever is added to `routes` is behind the same guard, and begins with `await gate.admit(request, role)`."""

    def __init__(
        self, gate: Gate, guard: Middleware, runners: ASGIApp, keep_alive_seconds: float, language: LanguageOf | None
    ) -> None:
        self.gate = gate
        self.lifetime = Lifetime()
        self.runs = Runs(self.lifetime)
        streams = EventStreams(gate, self.lifetime, keep_alive_seconds)
        api = Api(gate, self.runs, self.lifetime, streams, Idling(self.lifetime, keep_alive_seconds))
        # It checks the runners' tickets itself, so the host's hook is not asked.
        socket = WebSocketRoute(f"{PREFIX}/runner", runners)
        socket.app = runners  # a plain function would be taken for a Starlette endpoint
        super().__init__(
            routes=[*api.routes, socket, *Console(gate, self.runs, language).routes],
            middleware=[guard],
            exception_handlers=dict.fromkeys((BraboError, HTTPException, ClientDisconnect, Exception), problems.handle),
            lifespan=lambda _: self.running(),
        )
        self.router.redirect_slashes = False

    def running(self) -> AbstractAsyncContextManager[None]:
        """Runs are kept going inside this block, and stopped cleanly at its end.

        A mounted application gets no lifespan event, so its host enters this in its own lifespan.
        """
        return self.lifetime.running()


def create_app(
    brabo: Brabo,
    *,
    authenticate: Authenticate,
    projects: Folders,
    hosts: Collection[str] = LOOPBACK,
    origins: Collection[str] = (),
    keep_alive_seconds: float = KEEP_ALIVE_SECONDS,
    language: LanguageOf | None = None,
) -> Application:
    """`projects` maps the names that clients use to folders, and is read on each request.

    `hosts` are the names that the server goes by. `origins` are the other sites whose pages may call it.
    `language` gives the console's language from the person's account.
    """
    if not callable(authenticate):
        raise Refusal("invalid_setting", "authenticate is a function from a request and a project's name to a Person.")
    if isinstance(hosts, str) or isinstance(origins, str):
        raise Refusal("invalid_setting", 'hosts and origins are lists, such as hosts=["brabo.example.com"].')
    if not keep_alive_seconds > 0:
        raise Refusal("invalid_setting", "keep_alive_seconds must be above 0.")
    gate, guard = Gate(brabo, authenticate, projects), Middleware(Guard, hosts, origins)
    return Application(gate, guard, brabo.runner_endpoint, keep_alive_seconds, language)
