"""The routes under `/api`."""

import functools
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from brabo_app.facade import Project
from brabo_app.web import openapi
from brabo_app.web.events import EventStreams
from brabo_app.web.gate import Gate
from brabo_app.web.idling import Idling
from brabo_app.web.lifetime import Lifetime
from brabo_app.web.operations import Operation
from brabo_app.web.runs import Runs
from brabo_app.web.table import ROUTES
from brabo_app.web.wire import to_bytes
from brabo_core.turn.messages import Attachment

PREFIX = "/api"
# The sender chose the type, so only those that can hold no script are served as what they claim to be.
_IMAGES = ("image/png", "image/jpeg", "image/gif", "image/webp")


class Api:
    def __init__(self, gate: Gate, runs: Runs, lifetime: Lifetime, streams: EventStreams, idling: Idling) -> None:
        self._idling = idling
        self._gate = gate
        self._runs = runs
        self._lifetime = lifetime
        self._operations = [Operation(row) for row in ROUTES]
        by_path: dict[str, dict[str, Operation]] = {}
        for operation in self._operations:
            by_path.setdefault(operation.path, {})[operation.row.verb] = operation
        self.routes = [
            Route(f"{PREFIX}/openapi.json", self._openapi),
            Route(f"{PREFIX}/projects", self._projects),
            Route(f"{PREFIX}/projects/{{project}}/events", streams, methods=["GET"]),
            *(
                Route(PREFIX + path, functools.partial(self._perform, verbs), methods=list(verbs))
                for path, verbs in by_path.items()
            ),
        ]

    async def _perform(self, verbs: Mapping[str, Operation], request: Request) -> Response:
        operation = verbs["GET" if request.method == "HEAD" else request.method]
        caller = await self._gate.admit(request, operation.row.role)
        with self._lifetime.until_shutdown():
            result = await operation.call(request, caller, self._runs)
        if operation.row.method is Project.heartbeat:
            self._idling.watch(caller.project)
        if operation.returns is type(None):
            return Response(status_code=204)
        return _file(result) if operation.returns is Attachment else _json(result, operation.status)

    async def _projects(self, request: Request) -> Response:
        return _json([membership async for membership in self._gate.memberships(request)])

    async def _openapi(self, request: Request) -> Response:
        await anext(self._gate.memberships(request))
        return _json({**self._document, "servers": [{"url": quote(request.scope.get("root_path", "")) + PREFIX}]})

    @functools.cached_property
    def _document(self) -> dict[str, Any]:
        return openapi.document(self._operations)


def _json(value: object, status: int = 200) -> Response:
    return Response(to_bytes(value), status, media_type="application/json")


def _file(attachment: Attachment) -> Response:
    name = quote(attachment.name[:200], safe="", errors="replace")
    media_type = attachment.media_type if attachment.media_type in _IMAGES else "application/octet-stream"
    return Response(attachment.data, 200, {"content-disposition": f"attachment; filename*=UTF-8''{name}"}, media_type)
