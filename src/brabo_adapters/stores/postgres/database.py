"""A pool of connections to one schema, and statements that outlast a restart of the server.

It is not psycopg's pool, which hides why it cannot connect and sleeps ever longer between attempts.
Everything here runs on the background loop.
"""

import asyncio
import json
import math
import os
import socket
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

import psycopg

from brabo_adapters.stores.postgres.failures import may_pass, store_error
from brabo_adapters.stores.postgres.options import Options
from brabo_adapters.stores.postgres.schema import Connection, Schema
from brabo_core.ports.store import StoreError

Values = Sequence[object] | Mapping[str, object] | None

_SET_UP = """
    SELECT set_config(key, value, false) FROM json_each_text(%s)
    UNION ALL SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'
"""
_LEAST_SECONDS = 2.0
"""For a statement on a busy machine, however short the URL's times."""


def pauses() -> Iterator[float]:
    """Between attempts. They stay short, so that a live holder is back well within its lease."""
    yield from (0, 0.02, 0.05, 0.1)
    while True:
        yield 0.2


class Database:
    def __init__(self, options: Options, schema: Schema, **settings: str) -> None:
        self.options = options
        self.schema = schema
        self.last_outage = -math.inf
        """When a connection last failed, on the monotonic clock."""
        self._statement_seconds = max(options.retry_seconds, _LEAST_SECONDS)
        self._settings = {
            "client_encoding": "UTF8",  # or a SQL_ASCII database answers in bytes
            "search_path": schema.name,
            "default_transaction_isolation": "read committed",
            "statement_timeout": math.ceil(1000 * self._statement_seconds),
            # Only a migration has a transaction to leave idle, and its process may be paused.
            "idle_in_transaction_session_timeout": math.ceil(1000 * max(options.lease_seconds, _LEAST_SECONDS)),
            "enable_seqscan": "off",  # a plan is kept, and may have been made while its table was empty
            "jit": "off",
            **settings,
        }
        self._slots = asyncio.Semaphore(options.pool_size)
        self._idle: list[Connection] = []
        self._abandoned: set[asyncio.Task[list[Any]]] = set()
        self._process: int | None = None

    async def query(
        self, statement: str, values: Values = None, *, patience: float | None = None, row_factory: Any = None
    ) -> list[Any]:
        """One statement, which is its own transaction and must be safe to send twice."""
        self._refuse_fork()
        deadline = time.monotonic() + (self.options.retry_seconds if patience is None else patience)
        waits = pauses()
        while True:
            try:
                async with self._slots:
                    return await self._attempt(statement, values, row_factory, deadline)
            except psycopg.Error as error:
                failure, passing = store_error(error), may_pass(error)
            if (task := asyncio.current_task()) and task.cancelling():
                raise asyncio.CancelledError  # psycopg drops it if the connection fails while it cancels
            if passing:
                self.last_outage = time.monotonic()
                await self._close_idle()  # they have most likely gone the same way
            if not passing or time.monotonic() >= deadline:
                raise failure
            await asyncio.sleep(next(waits))

    async def read(self, statement: str, values: Values) -> list[Any]:
        """A query that its caller's cancellation leaves to finish, since cancelling it would cost its connection."""
        reading = asyncio.create_task(self.query(statement, values))
        try:
            return await asyncio.shield(reading)
        except asyncio.CancelledError:
            self._abandoned.add(reading)
            reading.add_done_callback(self._abandoned.discard)
            asyncio.get_running_loop().call_later(_LEAST_SECONDS, reading.cancel)
            raise

    async def connect(self) -> Connection:
        connection = await psycopg.AsyncConnection.connect(self.options.conninfo, autocommit=True)
        try:
            with self.bounded(connection):
                await connection.execute(_SET_UP, [json.dumps(self._settings)])
                await self.schema.migrate(connection)
        except BaseException:
            await connection.close()
            raise
        return connection

    @contextmanager
    def bounded(self, connection: Connection) -> Iterator[None]:
        """Cut the connection of a server that has gone silent. To cancel the statement would wait for it too."""
        timer = asyncio.get_running_loop().call_later(self._statement_seconds, _cut, connection)
        try:
            yield
        finally:
            timer.cancel()

    async def close(self) -> None:
        """A later query connects again."""
        self._refuse_fork()
        await asyncio.gather(*self._abandoned, return_exceptions=True)
        await self._close_idle()

    async def _attempt(self, statement: str, values: Values, row_factory: Any, deadline: float) -> list[Any]:
        if not self._idle and deadline < self.last_outage:
            # Or a long line of calls would each wait for a silent server in turn.
            raise psycopg.OperationalError("no answer in time")
        connection = self._idle.pop() if self._idle else await self.connect()
        try:
            with self.bounded(connection):
                cursor = connection.cursor(binary=True, row_factory=row_factory)
                await cursor.execute(statement, values)
                rows = await cursor.fetchall() if cursor.rownumber is not None else []
        except BaseException:
            await connection.close()
            raise
        self._idle.append(connection)
        return rows

    async def _close_idle(self) -> None:
        while self._idle:
            await self._idle.pop().close()

    def _refuse_fork(self) -> None:
        self._process = self._process or os.getpid()
        if self._process != os.getpid():
            raise StoreError("store_unavailable", "The PostgreSQL store was opened before a fork; open it after.")


def _cut(connection: Connection) -> None:
    with suppress(OSError, psycopg.Error), socket.socket(fileno=os.dup(connection.fileno())) as duplicate:
        duplicate.shutdown(socket.SHUT_RDWR)
