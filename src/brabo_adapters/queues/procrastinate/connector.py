"""Procrastinate on the store's kind of pool, in a schema apart from a host's own Procrastinate."""

import asyncio
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from procrastinate.connector import BaseAsyncConnector, Notify
from procrastinate.schema import SchemaManager
from psycopg.rows import dict_row

from brabo_adapters.stores.postgres import background
from brabo_adapters.stores.postgres.database import Database
from brabo_adapters.stores.postgres.options import Options
from brabo_adapters.stores.postgres.schema import Schema
from brabo_adapters.stores.postgres.standing import Listener

CHANNEL = "brabo_due"
_NEWS = json.dumps({"type": "job_inserted"})


def queue_schema() -> Schema:
    """Its version counts the migrations that the installed Procrastinate has."""
    migrations = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))

    def scripts_after(found: int) -> list[str]:
        if not found:
            return [SchemaManager.get_schema()]
        return [file.read_text(encoding="utf-8") for file in migrations[found:]]

    return Schema("brabo_queue", len(migrations), scripts_after)


_databases: WeakValueDictionary[tuple[int, Options], Database] = WeakValueDictionary()


def _database_of(options: Options) -> Database:
    """One pool a process: each run has a queue of its own, and a host has more runs than a server has connections."""
    key = os.getpid(), options
    # A fetch that sorts compares every waiting job with every other; one that walks the index stops at the first.
    return _databases.get(key) or _databases.setdefault(key, Database(options, queue_schema(), enable_sort="off"))


class Connector(BaseAsyncConnector):
    def __init__(self, options: Options) -> None:
        self.database = _database_of(options)
        self.notifications = 0
        self._listener = Listener(self.database, CHANNEL)

    async def close_async(self) -> None:
        await background.finish(self.database.close())
        await background.finish(self._listener.close())

    async def execute_query_all_async(self, query: str, **arguments: Any) -> list[dict[str, Any]]:
        return await background.call(self.database.query(query, arguments, row_factory=dict_row))

    async def execute_query_one_async(self, query: str, **arguments: Any) -> dict[str, Any]:
        [row] = await self.execute_query_all_async(query, **arguments)
        return row

    async def execute_query_async(self, query: str, **arguments: Any) -> None:
        await self.execute_query_all_async(query, **arguments)

    async def listen_notify(self, on_notification: Notify, channels: Iterable[str]) -> None:
        """On our own channel, because Procrastinate's is silent when a job is brought forward or unblocked."""
        news = asyncio.Event()
        async with asyncio.TaskGroup() as relay:
            relay.create_task(background.call(self._relay(asyncio.get_running_loop(), news)))
            while await news.wait():
                news.clear()
                self.notifications += 1
                await on_notification(channel=CHANNEL, payload=_NEWS)

    async def _relay(self, loop: asyncio.AbstractEventLoop, news: asyncio.Event) -> None:
        while True:
            # Told after listening again, so that whatever fell between is there to be fetched.
            with self._listener.listening("") as woken:
                loop.call_soon_threadsafe(news.set)
                await woken
