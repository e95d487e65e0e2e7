"""What every request passes before any route: the expected host, no other origin, and a limit on its body."""

import re
from collections.abc import Collection

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from brabo_app.web.problems import respond_to
from brabo_core.errors import Refusal
from brabo_core.turn.attachments import MAX_ATTACHMENT_BYTES, MAX_ATTACHMENTS

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
MAX_BODY_BYTES = 2_000_000
MAX_BODY_WITH_ATTACHMENTS_BYTES = MAX_BODY_BYTES + MAX_ATTACHMENTS * MAX_ATTACHMENT_BYTES * 4 // 3

_LIMIT = "brabo.body_limit"
_PORT = re.compile(r":\d+$")
# A route that sets one of these keeps its own.
_HEADERS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; frame-ancestors 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


def allow_attachments(request: Request) -> None:
    """Raise this request's limit. Call it once the caller is admitted, and before reading the body."""
    request.scope[_LIMIT] = MAX_BODY_WITH_ATTACHMENTS_BYTES


class Guard:
    def __init__(self, app: ASGIApp, hosts: Collection[str], origins: Collection[str]) -> None:
        self._app = app
        self._hosts = {host.lower() for host in hosts}
        self._origins = {origin.lower().rstrip("/") for origin in origins}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
        elif not (refusal := self._refusal(scope)):
            await self._app(scope, _limited(scope, receive), _with_headers(send))
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await respond_to(refusal)(scope, receive, _with_headers(send))

    def _refusal(self, scope: Scope) -> Refusal | None:
        headers = Headers(scope=scope)
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if host not in self._hosts and _PORT.sub("", host) not in self._hosts:
            return Refusal("unexpected_host", "This server does not go by that name; its host lists it in hosts=.")
        if origin:
            own = origin in (f"http://{host}", f"https://{host}") or origin in self._origins
        else:  # a browser sends no Origin for an image or a link, and following a link is fine
            follows_a_link = scope.get("method") == "GET" and headers.get("sec-fetch-dest") == "document"
            own = follows_a_link or headers.get("sec-fetch-site", "none") in ("none", "same-origin")
        return None if own else Refusal("foreign_origin", "Requests from the pages of other origins are refused.")


def _limited(scope: Scope, receive: Receive) -> Receive:
    declared, received = Headers(scope=scope).get("content-length", ""), 0

    def check(size: int) -> None:
        if size > (limit := scope.get(_LIMIT, MAX_BODY_BYTES)):
            raise Refusal("body_too_large", f"This request's body takes up to {limit:,} bytes.")

    async def limited() -> Message:
        nonlocal received
        check(int(declared) if declared.isdecimal() else 0)
        message = await receive()
        check(received := received + len(message.get("body", b"")))
        return message

    return limited


def _with_headers(send: Send) -> Send:
    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            headers = MutableHeaders(scope=message)
            for name, value in _HEADERS.items():
                headers.setdefault(name, value)
        await send(message)

    return sending
