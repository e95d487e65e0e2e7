"""A store that lasts as long as its object."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from itertools import islice

from brabo_adapters.stores.local import NamedLocks, Wakeups, conflict
from brabo_core.ports.store import NewRecord, Record


class MemoryStore:
    def __init__(self, url: str = "memory://") -> None:
        self._streams: dict[str, list[Record]] = {}
        self._last_seq: dict[tuple[str, str], int] = {}
        self._checkpoints: dict[str, bytes] = {}
        self._private: dict[str, bytes] = {}
        self._locks = NamedLocks()
        self._wakeups = Wakeups()

    async def append(self, stream: str, records: Sequence[NewRecord], *, expected: int) -> None:
        log = self._streams.setdefault(stream, [])
        if len(log) != expected:
            raise conflict(stream, head=len(log), expected=expected)
        for record in records:
            session = stream, record.session
            seq = self._last_seq[session] = self._last_seq.get(session, 0) + 1
            log.append(Record(len(log) + 1, seq, *record))
        self._wakeups.wake(stream)

    async def read(
        self,
        stream: str,
        *,
        after: int = 0,
        until: int | None = None,
        types: Collection[str] | None = None,
        thread: str | None = None,
        limit: int | None = None,
    ) -> Sequence[Record]:
        log = self._streams.get(stream, [])
        end = len(log) if until is None else min(until, len(log))
        matching = (
            record
            for record in map(log.__getitem__, range(max(after, 0), end))
            if (types is None or record.type in types) and (thread is None or record.thread == thread)
        )
        return list(islice(matching, limit))

    async def head(self, stream: str) -> int:
        return len(self._streams.get(stream, ()))

    async def wait(self, stream: str, *, after: int) -> None:
        while await self.head(stream) <= after:
            with self._wakeups.listening(stream) as woken:
                await woken

    def hold(self, name: str, *, wait: bool = True) -> AbstractAsyncContextManager[None]:
        return self._locks.hold(name, wait=wait)

    async def load_checkpoint(self, stream: str) -> bytes | None:
        return self._checkpoints.get(stream)

    async def save_checkpoint(self, stream: str, data: bytes) -> None:
        self._checkpoints[stream] = data

    async def streams(self, prefix: str = "") -> Sequence[str]:
        return sorted(name for name, log in self._streams.items() if log and name.startswith(prefix))

    async def load_private(self, name: str) -> bytes | None:
        return self._private.get(name)

    async def save_private(self, name: str, data: bytes | None) -> None:
        if data is None:
            self._private.pop(name, None)
        else:
            self._private[name] = data

    async def aclose(self) -> None:
        """There is nothing to release."""
