"""One worker's dealings with the table, made to outlast an outage, a lost answer and a pause."""

import asyncio
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from procrastinate.jobs import Job, Status
from procrastinate.manager import JobManager

from brabo_adapters.queues.procrastinate import jobs
from brabo_adapters.queues.procrastinate.connector import Connector
from brabo_core.ports.store import StoreError

_log = logging.getLogger(__name__)


@contextmanager
def _outlasting() -> Iterator[None]:
    """A worker waits out an outage of any length, and `reconcile` mends what was left undone."""
    try:
        yield
    except StoreError as error:
        if error.code != "store_unavailable":
            raise
        _log.warning("%s The worker will try again.", error)


class Manager(JobManager):
    connector: Connector

    def __init__(self, connector: Connector) -> None:
        super().__init__(connector)
        self._options = connector.database.options
        self._worker: int | None = None
        self._last_beat = 0.0
        self._running: set[int | None] = set()
        self._fetching = asyncio.Lock()

    async def register_worker(self) -> int:
        self._last_beat = time.monotonic()
        self._worker = await super().register_worker()
        return self._worker

    async def unregister_worker(self, worker_id: int) -> None:
        with _outlasting():
            await super().unregister_worker(worker_id)

    async def update_heartbeat(self, worker_id: int) -> None:
        with _outlasting():
            await self._beat()

    async def prune_stalled_workers(self, seconds_since_heartbeat: float) -> list[int]:
        return await super().prune_stalled_workers(seconds_since_heartbeat) if await self._may_judge() else []

    async def fetch_job(self, queues: Iterable[str] | None, worker_id: int) -> Job | None:
        with _outlasting():
            async with self._fetching:
                if time.monotonic() - self._last_beat > self._options.lease_seconds / 2:
                    await self._beat()  # or the job would be taken for a stalled worker's
                # Procrastinate forgets a notification that comes during a fetch.
                seen = None
                while seen != self.connector.notifications:
                    seen = self.connector.notifications
                    if job := await super().fetch_job(queues, worker_id):
                        self._running.add(job.id)
                        return job
        return None

    async def finish_job(self, job: Job, status: Status, delete_job: bool) -> None:
        statement = jobs.FINISH if status is Status.SUCCEEDED else jobs.RETRY
        try:
            with _outlasting():
                await self.connector.execute_query_async(statement, id=job.id)
        finally:
            self._running.discard(job.id)

    async def retry_job(self, job: Job, *_: Any, **__: Any) -> None:
        """Procrastinate's own fails when an equal job is waiting."""
        await self.connector.execute_query_async(jobs.RETRY, id=job.id)

    async def take_over(self) -> None:
        """Have the jobs of dead and paused workers run again."""
        lease = self._options.lease_seconds
        with _outlasting():
            stalled = await self.get_stalled_jobs(seconds_since_heartbeat=lease)
            stalled = [job for job in stalled if job.worker_id != self._worker]
            if stalled and await self._may_judge():
                for job in stalled:
                    await self.retry_job(job)

    async def reconcile(self) -> set[int | None]:
        """Give back the jobs that are this worker's in the table alone; return those that are its no longer."""
        if self._worker is None:
            return set()
        with _outlasting():
            async with self._fetching:
                running = set(self._running)
                listed = list(await self.list_jobs_async(status=Status.DOING.value, worker_id=self._worker))
            for job in listed:
                if job.id not in running:
                    await self.retry_job(job)
            return running - {job.id for job in listed}
        return set()

    async def _beat(self) -> None:
        sent = time.monotonic()
        await self.connector.execute_query_async(jobs.HEARTBEAT, id=self._worker)
        self._last_beat = sent

    async def _may_judge(self) -> bool:
        """After an outage every heartbeat is old, so each worker has a whole lease to send the next."""
        uptime: float = (await self.connector.execute_query_one_async(jobs.UPTIME))["seconds"]
        return min(uptime, time.monotonic() - self.connector.database.last_outage) > self._options.lease_seconds
