"""The queue port over Procrastinate."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from brabo_adapters.queues.procrastinate import jobs
from brabo_adapters.queues.procrastinate.connector import Connector
from brabo_adapters.queues.procrastinate.worker import Worker
from brabo_adapters.queues.tasks import working_tasks
from brabo_adapters.stores.postgres.options import parse
from brabo_core.errors import Refusal
from brabo_core.ports.queue import Handler, Job

_CENTURY = 100 * 365 * 86_400.0


class ProcrastinateQueue:
    """In the store's database. The first call connects, and creates the schema `brabo_queue`.

    A job is deleted once its handler returns. One that is cancelled, or whose handler raises, is run again.
    """

    shared = True

    def __init__(self, store_url: str) -> None:
        if not store_url.startswith(("postgresql:", "postgres:")):
            raise Refusal("queue_needs_postgres", "Workers share a PostgreSQL store; give a postgresql:// URL.")
        self._connector = Connector(parse(store_url))

    async def submit(self, job: Job, *, delay: float = 0) -> None:
        seconds = min(max(0.0, float(delay)), _CENTURY)
        await self._connector.execute_query_async(jobs.SUBMIT, delay=seconds, **jobs.to_columns(job))

    @asynccontextmanager
    async def working(self, handler: Handler) -> AsyncIterator[None]:
        await self._connector.execute_query_async("SELECT")  # a worker waits out an outage, but not a wrong URL
        async with working_tasks() as tasks:
            tasks.start_soon(Worker(self._connector, tasks, handler).run)
            yield

    async def aclose(self) -> None:
        await self._connector.close_async()
