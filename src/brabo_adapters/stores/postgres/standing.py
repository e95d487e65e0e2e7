"""Connections that stay open outside the pool, on the background loop."""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psycopg

from brabo_adapters.stores.local import Wakeups
from brabo_adapters.stores.postgres.background import spawn
from brabo_adapters.stores.postgres.database import Database, pauses
from brabo_adapters.stores.postgres.schema import Connection
from brabo_core.ports.store import StoreError


class Standing(ABC):
    """Connected, again and again if need be, from its first use until a heartbeat finds it unused."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._users = 0
        self._task: asyncio.Task[None] | None = None

    @contextmanager
    def _used(self) -> Iterator[None]:
        self._users += 1
        if self._task is None:
            self._task = spawn(self._stand())
        try:
            yield
        finally:
            self._users -= 1

    async def close(self) -> None:
        if (task := self._task) and not self._users:
            self._task = None
            task.cancel()
            await asyncio.wait([task])

    @abstractmethod
    async def _greet(self, connection: Connection) -> None: ...

    @abstractmethod
    async def _beat(self, connection: Connection) -> None: ...

    @abstractmethod
    def _lost(self) -> None: ...

    def _notified(self, payload: str) -> None:  # noqa: B027
        """Only on a channel that `_greet` listens to."""

    def _wanted(self) -> bool:
        return self._users > 0 and self._task is asyncio.current_task()

    async def _stand(self) -> None:
        waits = pauses()
        while self._wanted():
            try:
                # Users learn of a lasting failure from their own statements.
                with suppress(psycopg.Error, StoreError):
                    async with await self._database.connect() as connection:
                        with self._database.bounded(connection):
                            await self._greet(connection)
                        waits = pauses()
                        await self._attend(connection)
                        continue
                self._database.last_outage = time.monotonic()
            finally:
                self._lost()
            await asyncio.sleep(next(waits))
        if self._task is asyncio.current_task():
            self._task = None

    async def _attend(self, connection: Connection) -> None:
        while True:
            # Reading is also how a closed connection is noticed at once.
            async for notification in connection.notifies(timeout=self._database.options.heartbeat_seconds):
                self._notified(notification.payload)
            if not self._wanted():
                return
            with self._database.bounded(connection):
                await self._beat(connection)


class Listener(Standing):
    """Wakes on one channel. Whenever a notification may have been missed, it wakes everybody."""

    def __init__(self, database: Database, channel: str) -> None:
        super().__init__(database)
        self._channel = channel
        self._wakeups = Wakeups()

    @contextmanager
    def listening(self, payload: str) -> Iterator[asyncio.Future[None]]:
        with self._used(), self._wakeups.listening(payload) as woken:
            yield woken

    async def _greet(self, connection: Connection) -> None:
        await connection.execute(f'LISTEN "{self._channel}"')
        self._wakeups.wake_all()

    async def _beat(self, connection: Connection) -> None:
        await connection.execute("SELECT")

    def _lost(self) -> None:
        self._wakeups.wake_all()

    def _notified(self, payload: str) -> None:
        self._wakeups.wake(payload)
