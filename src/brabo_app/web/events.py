"""A subscription as server-sent events."""

from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
from starlette.requests import Request
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from brabo_app.concurrency import first_failure
from brabo_app.log.entries import LogEntry
from brabo_app.log.feed import KEPT_ENTRIES, Subscription, Update
from brabo_app.web.gate import Gate
from brabo_app.web.lifetime import Lifetime
from brabo_app.web.wire import to_bytes
from brabo_core.errors import BraboError, Refusal

MEDIA_TYPE = "text/event-stream"
KEEP_ALIVE_SECONDS = 15.0
_HEADERS = [(b"content-type", MEDIA_TYPE.encode()), (b"x-accel-buffering", b"no")]

Write = Callable[[bytes], Awaitable[None]]


class EventStreams:
    def __init__(self, gate: Gate, lifetime: Lifetime, keep_alive_seconds: float) -> None:
        self._gate = gate
        self._lifetime = lifetime
        self._keep_alive_seconds = keep_alive_seconds
        self._frames: dict[int, tuple[Update, bytes]] = {}
        """By identity: subscribers are handed the same objects, so each is encoded once."""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        caller = await self._gate.admit(request)

        async def write(data: bytes) -> None:
            await send({"type": "http.response.body", "body": data, "more_body": True})

        async def keep_alive() -> None:
            """It also ends the stream of someone who has lost their role."""
            while True:
                await anyio.sleep(self._keep_alive_seconds)
                if await self._gate.admit(request) != caller:
                    raise Refusal("forbidden", "The caller's role has changed.")
                await write(b": keep-alive\n\n")

        async with caller.project.subscribe(after=_cursor(request), by=caller.person) as subscription:
            if request.method == "HEAD":
                return await Response(media_type=MEDIA_TYPE)(scope, receive, send)
            await send({"type": "http.response.start", "status": 200, "headers": list(_HEADERS)})
            # The status has gone, so a failure can only end the stream. The client learns why when it reconnects.
            with suppress(BraboError, OSError), self._lifetime.until_shutdown(), first_failure():
                async with anyio.create_task_group() as tasks:
                    tasks.start_soon(self._relay, subscription, write)
                    tasks.start_soon(keep_alive)
                    while (await receive())["type"] != "http.disconnect":
                        pass
                    tasks.cancel_scope.cancel()
        with suppress(OSError):
            await send({"type": "http.response.body"})
        return None

    async def _relay(self, subscription: Subscription, write: Write) -> None:
        # The id alone, so that a client which is cut off before any event still resumes from here.
        await write(b"retry: 1000\nid: %d\n\n" % subscription.position)
        while True:
            await write(b"".join(map(self._frame, await subscription.batch())))

    def _frame(self, update: Update) -> bytes:
        if id(update) not in self._frames:
            if len(self._frames) >= KEPT_ENTRIES:
                self._frames.clear()
            head = b"id: %d" % update.position if isinstance(update, LogEntry) else b"event: text"
            self._frames[id(update)] = update, b"%b\ndata: %b\n\n" % (head, to_bytes(update))
        return self._frames[id(update)][1]


def _cursor(request: Request) -> int | None:
    """The header wins, as a browser reconnects to the address that it first opened."""
    text = request.headers.get("last-event-id") or request.query_params.get("after", "0")
    if text == "now":
        return None
    if not (text.isdecimal() and len(text) < 20):
        raise Refusal("invalid_cursor", "A cursor is the id of an event, or `now`.")
    return int(text)
