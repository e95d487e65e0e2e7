"""The store port over the worker thread and the lock file."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

import anyio

from brabo_adapters.stores.local import NamedLocks, Wakeups, busy
from brabo_adapters.stores.sqlite import locks, queries
from brabo_adapters.stores.sqlite.failures import store_error
from brabo_adapters.stores.sqlite.worker import Worker
from brabo_core.errors import Refusal
from brabo_core.ports.store import NewRecord, Record

_PREFIX = "sqlite:///"
_HOLD_RETRY_SECONDS = 0.02


class SqliteStore:
    """`sqlite:///relative.db` or `sqlite:////absolute.db`. The first write or hold creates the file."""

    def __init__(self, url: str) -> None:
        path = url.removeprefix(_PREFIX)
        if path in (url, "", ":memory:") or "\0" in path:
            raise Refusal(
                "invalid_store_url",
                f"{url!r} names no file; write sqlite:///relative.db, sqlite:////absolute.db or memory://.",
            )
        self._path = Path(path).absolute()
        self._lock_file: str | None = None
        self._worker = Worker(self._path)
        self._locks = NamedLocks()
        self._wakeups = Wakeups()

    async def append(self, stream: str, records: Sequence[NewRecord], *, expected: int) -> None:
        await self._worker.write(lambda db: queries.append(db, stream, records, expected))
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
        found = await self._worker.read(lambda db: queries.read(db, stream, after, until, types, thread, limit))
        return found or []

    async def head(self, stream: str) -> int:
        return await self._worker.read(lambda db: queries.head(db, stream)) or 0

    async def wait(self, stream: str, *, after: int) -> None:
        while True:
            # Listen before looking, so that no append falls between the two.
            with self._wakeups.listening(stream) as woken:
                self._worker.watch(woken)
                if await self.head(stream) > after:
                    return
                await woken

    @asynccontextmanager
    async def hold(self, name: str, *, wait: bool = True) -> AsyncIterator[None]:
        async with self._locks.hold(name, wait=wait):
            if self._lock_file is None:
                # Opening comes first: a database that is refused gets no lock file beside it.
                self._lock_file = await self._worker.write(lambda db: f"{self._path.resolve()}-lock")
            try:
                while (release := locks.try_lock(self._lock_file, name)) is None:
                    if not wait:
                        raise busy(name)
                    await anyio.sleep(_HOLD_RETRY_SECONDS)
            except OSError as error:
                raise store_error(self._path, error) from error
            try:
                yield
            finally:
                release()

    async def load_checkpoint(self, stream: str) -> bytes | None:
        return await self._worker.read(lambda db: queries.load_checkpoint(db, stream))

    async def save_checkpoint(self, stream: str, data: bytes) -> None:
        await self._worker.write(lambda db: queries.save_checkpoint(db, stream, data))

    async def streams(self, prefix: str = "") -> Sequence[str]:
        return await self._worker.read(lambda db: queries.streams(db, prefix)) or []

    async def load_private(self, name: str) -> bytes | None:
        return await self._worker.read(lambda db: queries.load_private(db, name))

    async def save_private(self, name: str, data: bytes | None) -> None:
        await self._worker.write(lambda db: queries.save_private(db, name, data))
        await self._worker.read(queries.empty_wal)

    async def aclose(self) -> None:
        """Finish what was asked and close the file. A later call opens it again."""
        await self._worker.stop()
