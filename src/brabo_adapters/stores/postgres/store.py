"""The store port over the pool, the listener and the leases."""

from collections.abc import AsyncIterator, Collection, Sequence
from contextlib import asynccontextmanager
from hashlib import sha256

from brabo_adapters.stores.local import NamedLocks, conflict
from brabo_adapters.stores.names import decode, encode, prefix_range
from brabo_adapters.stores.postgres import background
from brabo_adapters.stores.postgres.database import Database
from brabo_adapters.stores.postgres.leases import Lease, Leases, new_token
from brabo_adapters.stores.postgres.options import parse
from brabo_adapters.stores.postgres.schema import store_schema
from brabo_adapters.stores.postgres.standing import Listener
from brabo_core.ports.store import NewRecord, Record, StoreError

_MAX_POSITION = 2**61
_APPEND = "CALL append(%s, %b, %s, %s, %b, %b, %b, %b, %b, %b, %b)"
_READ = "SELECT position, seq, type, session, thread, actor, at, data FROM read(%b, %s, %s, %b, %b, %s)"
_SAVE_CHECKPOINT = "INSERT INTO checkpoints VALUES (%b, %b) ON CONFLICT (key) DO UPDATE SET data = excluded.data"
_SAVE_PRIVATE = "INSERT INTO private VALUES (%b, %b, %b) ON CONFLICT (key) DO UPDATE SET data = excluded.data"
_STREAMS = "SELECT name FROM streams WHERE head > 0 AND name BETWEEN %b AND %b ORDER BY name"


class PostgresStore:
    """`postgresql://user:password@host/database`. The first call connects, and creates the schema `brabo`."""

    def __init__(self, url: str) -> None:
        self._database = Database(parse(url), store_schema())
        self._listener = Listener(self._database, "brabo_appended")
        self._leases = Leases(self._database)
        self._locks = NamedLocks()

    async def append(self, stream: str, records: Sequence[NewRecord], *, expected: int) -> None:
        await background.finish(self._append(stream, records, expected, self._leases.around()))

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
        wanted = None if types is None else [encode(type_) for type_ in set(types)]
        of_thread = None if thread is None else encode(thread)
        values = encode(stream), _bound(after), _bound(until), wanted, of_thread, _bound(limit)
        rows = await background.call(self._database.read(_READ, values))
        return [
            Record(position, seq, decode(type_), decode(session), decode(thread_), decode(actor), at, data)
            for position, seq, type_, session, thread_, actor, at, data in rows
        ]

    async def head(self, stream: str) -> int:
        return await background.call(self._head(stream))

    async def wait(self, stream: str, *, after: int) -> None:
        await background.call(self._wait(stream, after))

    @asynccontextmanager
    async def hold(self, name: str, *, wait: bool = True) -> AsyncIterator[None]:
        async with self._locks.hold(name, wait=wait), self._leases.hold(name, wait=wait):
            yield

    async def load_checkpoint(self, stream: str) -> bytes | None:
        return await self._load("SELECT data FROM checkpoints WHERE key = %b", stream)

    async def save_checkpoint(self, stream: str, data: bytes) -> None:
        await background.finish(self._database.query(_SAVE_CHECKPOINT, [_digest(stream), data]))

    async def streams(self, prefix: str = "") -> Sequence[str]:
        rows = await background.call(self._database.query(_STREAMS, prefix_range(prefix)))
        return [decode(name) for (name,) in rows]

    async def load_private(self, name: str) -> bytes | None:
        return await self._load("SELECT data FROM private WHERE key = %b", name)

    async def save_private(self, name: str, data: bytes | None) -> None:
        if data is None:
            await background.finish(self._database.query("DELETE FROM private WHERE key = %b", [_digest(name)]))
        else:
            await background.finish(self._database.query(_SAVE_PRIVATE, [_digest(name), encode(name), data]))

    async def aclose(self) -> None:
        """Close the connections that nothing is using. A later call opens them again."""
        for part in (self._database, self._listener, self._leases):
            await background.finish(part.close())

    async def _append(self, stream: str, records: Sequence[NewRecord], expected: int, around: list[Lease]) -> None:
        fences = [lease.token for lease in around]
        values = self._database.schema.version, encode(stream), expected, new_token(), fences, *_columns(records)
        [[outcome, head]] = await self._database.query(_APPEND, values)
        match outcome:
            case "conflict":
                raise conflict(stream, head=head, expected=expected)
            case "too_new":
                raise self._database.schema.too_new()
            case "lock_lost" if any(lease.ended for lease in around):  # another task left its block meanwhile
                await self._append(stream, records, expected, [lease for lease in around if not lease.ended])
            case "lock_lost":
                raise StoreError("lock_lost", "This process was silent for too long, and another took over its work.")

    async def _head(self, stream: str) -> int:
        rows = await self._database.read("SELECT head FROM streams WHERE key = %b", [_digest(stream)])
        return rows[0][0] if rows else 0

    async def _wait(self, stream: str, after: int) -> None:
        while True:
            # Listen before looking, so that no append falls between the two.
            with self._listener.listening(_digest(stream).hex()) as woken:
                if await self._head(stream) > after:
                    return
                await woken

    async def _load(self, statement: str, name: str) -> bytes | None:
        rows = await background.call(self._database.query(statement, [_digest(name)]))
        return rows[0][0] if rows else None


def _columns(records: Sequence[NewRecord]) -> tuple[Sequence[object], ...]:
    return (
        [encode(record.type) for record in records],
        [encode(record.session) for record in records],
        [encode(record.thread) for record in records],
        [encode(record.actor) for record in records],
        [float(record.at) for record in records],
        [record.data for record in records],
    )


def _digest(name: str) -> bytes:
    """As the schema's function of that name."""
    return sha256(encode(name)).digest()[:16]


def _bound(number: int | None) -> int | None:
    return None if number is None else min(max(number, 0), _MAX_POSITION)
