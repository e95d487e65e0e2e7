"""How the tasks of one store take turns and wake each other.

Nothing here outlives its last user, so a store can serve one event loop after another.
"""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

from attrs import define, field

from brabo_core.ports.store import Busy, Conflict


def busy(name: str) -> Busy:
    return Busy("busy", f"{name!r} is in use by another task or process; try again when that one ends.")


def conflict(stream: str, *, head: int, expected: int) -> Conflict:
    return Conflict(f"The head of {stream!r} is {head}, not {expected}.")


@define
class _Line:
    lock: asyncio.Lock = field(factory=asyncio.Lock)
    length: int = 0


class NamedLocks:
    def __init__(self) -> None:
        self._lines: dict[str, _Line] = {}

    @asynccontextmanager
    async def hold(self, name: str, *, wait: bool) -> AsyncIterator[None]:
        line = self._lines.get(name)
        if line is None:
            line = self._lines[name] = _Line()
        elif not wait:
            raise busy(name)
        line.length += 1
        try:
            async with line.lock:
                yield
        finally:
            line.length -= 1
            if not line.length:
                del self._lines[name]


class Wakeups:
    def __init__(self) -> None:
        self._listeners: dict[str, set[asyncio.Future[None]]] = {}

    @contextmanager
    def listening(self, stream: str) -> Iterator[asyncio.Future[None]]:
        """A future that the stream's next `wake` resolves."""
        woken = asyncio.get_running_loop().create_future()
        listeners = self._listeners.setdefault(stream, set())
        listeners.add(woken)
        try:
            yield woken
        finally:
            woken.cancel()
            listeners.remove(woken)
            if not listeners:
                del self._listeners[stream]

    def wake(self, stream: str) -> None:
        for woken in self._listeners.get(stream, ()):
            if not woken.done():
                woken.set_result(None)

    def wake_all(self) -> None:
        for stream in self._listeners:
            self.wake(stream)
