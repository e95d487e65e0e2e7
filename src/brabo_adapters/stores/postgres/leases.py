"""Locks between processes: a row for each, and one connection and heartbeat for all that a store holds.

A holder loses a lock only to someone who asks for it, once its heartbeat has been silent for the lease or its
connection has been gone for a moment. An append names the tokens of the blocks around it, and the server checks them.
"""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager, suppress
from contextvars import ContextVar
from datetime import timedelta

from attrs import define, field

from brabo_adapters.stores.local import busy
from brabo_adapters.stores.names import encode
from brabo_adapters.stores.postgres import background
from brabo_adapters.stores.postgres.database import Database, pauses
from brabo_adapters.stores.postgres.schema import Connection
from brabo_adapters.stores.postgres.standing import Standing
from brabo_core.ports.store import StoreError

_GRACE_SECONDS = 1.0
"""For a live holder to connect again."""
_RELEASE = "DELETE FROM locks WHERE token = ANY (%s::bigint[])"
_FORGET_THE_DEAD = """
    DELETE FROM holders WHERE expires < now() - interval '1 hour' AND id NOT IN (SELECT holder FROM locks)
"""


def new_token() -> int:
    """Always of a bigint's size, so that every statement that sends one has the same types."""
    return secrets.randbits(62) | 1 << 62


@define
class Lease:
    conninfo: str = field(repr=False)
    token: int = field(factory=new_token)
    ended: bool = False
    taking: asyncio.Task[object] | None = None
    maybe_taken: bool = False
    presence: ExitStack = field(factory=ExitStack)


_around: ContextVar[tuple[Lease, ...]] = ContextVar("brabo_leases", default=())


class Leases(Standing):
    def __init__(self, database: Database) -> None:
        super().__init__(database)
        self._holder = new_token()
        self._length = timedelta(seconds=database.options.lease_seconds)
        self._grace = min(self._length, timedelta(seconds=_GRACE_SECONDS))
        self._connected = asyncio.Event()
        self._unreleased: set[int] = set()

    def around(self) -> list[Lease]:
        """Those of the caller's open blocks. A task that outlives a block is no longer bound by it."""
        conninfo = self._database.options.conninfo
        return [lease for lease in _around.get() if not lease.ended and lease.conninfo == conninfo]

    @asynccontextmanager
    async def hold(self, name: str, *, wait: bool) -> AsyncIterator[None]:
        """On the caller's loop, and for one task of this store at a time."""
        lease = Lease(self._database.options.conninfo)
        try:
            await background.call(self._take(lease, name, wait))
            # Never reset, because a block may be left from another context than it was entered in.
            _around.set((*(outer for outer in _around.get() if not outer.ended), lease))
            yield
        finally:
            lease.ended = True
            await background.finish(self._release(lease))

    async def _take(self, lease: Lease, name: str, wait: bool) -> None:
        if lease.ended:
            return
        lease.taking = asyncio.current_task()
        values = encode(name), lease.token, self._holder, self._length, self._grace
        for pause in pauses():
            lease.maybe_taken = True
            [[outcome]] = await self._database.query("SELECT take(%s, %s, %s, %s, %s)", values)
            if outcome == "taken":
                break
            lease.maybe_taken = False
            # A doubt is waited out even so, or a restart right after a crash would be told that it is running.
            if outcome == "held" and not wait:
                raise busy(name)
            await asyncio.sleep(pause)
        lease.presence.enter_context(self._used())
        with suppress(TimeoutError):
            async with asyncio.timeout(_GRACE_SECONDS):
                await self._connected.wait()

    async def _release(self, lease: Lease) -> None:
        with lease.presence:
            if lease.taking and not lease.taking.done():
                await asyncio.wait([lease.taking])  # it has been cancelled, but its statement may still land
            if lease.maybe_taken:
                try:
                    await self._database.query(_RELEASE, [[lease.token]], patience=_GRACE_SECONDS)
                except StoreError:
                    self._unreleased.add(lease.token)  # for the next heartbeat; with none, the lease runs out

    async def _greet(self, connection: Connection) -> None:
        # Shared, because the server may not have noticed yet that this holder's last connection is dead.
        await connection.execute("SELECT pg_advisory_lock_shared(%s)", [self._holder])
        await self._beat(connection)
        await connection.execute(_FORGET_THE_DEAD)
        self._connected.set()

    async def _beat(self, connection: Connection) -> None:
        await connection.execute("SELECT renew(%s, %s, true)", [self._holder, self._length])
        if tokens := list(self._unreleased):
            await connection.execute(_RELEASE, [tokens])
            self._unreleased.difference_update(tokens)

    def _lost(self) -> None:
        self._connected.clear()
