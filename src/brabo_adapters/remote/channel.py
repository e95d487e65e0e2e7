"""JSON messages over a WebSocket, and the pings that tell a quiet peer from a dead one.

A message travels in small frames, so that no server's or proxy's own limit on a frame needs raising.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Protocol

import anyio

from brabo_adapters import fastjson
from brabo_core.errors import InfraError

MAX_MESSAGE_BYTES = 256 * 2**20
"""A change at the repository's limit comes twice, as a diff and as lines, and JSON's escapes add to that."""
FRAME_BYTES = 2**18
MISSED_PINGS = 3

_MORE, _LAST, _PING, _PONG = b"+", b".", b"?", b"!"

Message = dict[str, Any]


class Closed(Exception):
    """The peer left, fell silent, or does not speak this protocol."""


class Socket(Protocol):
    """Both raise `Closed`."""

    async def send(self, frame: bytes) -> None: ...

    async def receive(self) -> bytes: ...


def parse(data: bytes) -> Message:
    try:
        message = fastjson.loads(data)
    except (ValueError, RecursionError):
        raise Closed from None
    if not isinstance(message, dict):
        raise Closed
    return message


class Channel:
    def __init__(self, socket: Socket, ping_seconds: float) -> None:
        self._socket = socket
        self._ping_seconds = ping_seconds
        # One writer takes whole messages from here, so a cancelled caller never leaves half of one.
        self._outbox, self._queued = anyio.create_memory_object_stream[tuple[bytes, bytes]](math.inf)
        self._scope = anyio.CancelScope()
        self._heard = anyio.Event()

    def post(self, message: Message) -> None:
        """Queue it. Nothing is sent once the channel has ended."""
        data = fastjson.dumps(message)
        if len(data) > MAX_MESSAGE_BYTES:
            limit = MAX_MESSAGE_BYTES // 2**20
            raise InfraError("message_too_large", f"A runner's connection carries at most {limit} MiB at a time.")
        self._queue(_LAST, data)

    async def answers(self) -> bool:
        """Whether the peer gives a sign of life within one ping's time."""
        self._heard = heard = anyio.Event() if self._heard.is_set() else self._heard
        self._queue(_PING)
        with anyio.move_on_after(self._ping_seconds):
            await heard.wait()
        return heard.is_set()

    def close(self) -> None:
        self._scope.cancel()

    async def run(self, on_message: Callable[[Message], None]) -> None:
        """Until it is closed, by either side or by `on_message` raising `Closed`."""
        with self._outbox, self._queued, self._scope:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._write)
                tasks.start_soon(self._ping)
                with suppress(Closed, TimeoutError):
                    while True:
                        on_message(await self._read())
                self.close()

    def _queue(self, kind: bytes, data: bytes = b"") -> None:
        with suppress(anyio.ClosedResourceError, anyio.BrokenResourceError):
            self._outbox.send_nowait((kind, data))

    async def _read(self) -> Message:
        parts, size = [], 0
        while size <= MAX_MESSAGE_BYTES:
            with anyio.fail_after(MISSED_PINGS * self._ping_seconds):
                frame = await self._socket.receive()
            self._heard.set()
            kind, part = frame[:1], frame[1:]
            if kind == _PING:
                self._queue(_PONG)
            elif kind == _MORE and part:
                parts.append(part)
                size += len(part)
            elif kind == _LAST:
                return parse(b"".join([*parts, part]))
            elif kind != _PONG:
                break
        raise Closed

    async def _write(self) -> None:
        with suppress(Closed):
            async for kind, data in self._queued:
                last = max(len(data) - 1, 0) // FRAME_BYTES * FRAME_BYTES
                for start in range(0, last, FRAME_BYTES):
                    await self._socket.send(_MORE + data[start : start + FRAME_BYTES])
                await self._socket.send(kind + data[last:])
        self.close()

    async def _ping(self) -> None:
        while True:
            await anyio.sleep(self._ping_seconds)
            self._queue(_PING)
