"""A queue whose jobs are tasks of this process. It keeps nothing: due work is derived again at start-up."""

import heapq
import math
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup

from brabo_adapters.queues.tasks import working_tasks
from brabo_core.ports.queue import Handler, Job


class InProcessQueue:
    shared = False

    def __init__(self) -> None:
        self._due: dict[Job, float] = {}
        self._timeline: list[tuple[float, Job]] = []
        """A heap. An entry counts only while `_due` agrees with it."""
        self._running: set[Job] = set()
        self._sleepers: set[anyio.CancelScope] = set()

    async def submit(self, job: Job, *, delay: float = 0) -> None:
        due = time.monotonic() + delay
        if due < self._due.get(job, math.inf):
            self._due[job] = due
            self._schedule(job)

    @asynccontextmanager
    async def working(self, handler: Handler) -> AsyncIterator[None]:
        async with working_tasks() as tasks:
            tasks.start_soon(self._dispatch, tasks, handler)
            yield

    async def aclose(self) -> None:
        """It holds nothing."""

    def _schedule(self, job: Job) -> None:
        heapq.heappush(self._timeline, (self._due[job], job))
        for sleeper in self._sleepers:
            sleeper.cancel()

    async def _dispatch(self, tasks: TaskGroup, handler: Handler) -> None:
        while not tasks.cancel_scope.cancel_called:
            now = time.monotonic()
            while self._timeline and self._timeline[0][0] <= now:
                due, job = heapq.heappop(self._timeline)
                if self._due.get(job) == due and job not in self._running:
                    del self._due[job]
                    self._running.add(job)
                    tasks.start_soon(self._run, handler, job)
            with anyio.CancelScope() as sleeper:
                self._sleepers.add(sleeper)
                try:
                    await anyio.sleep(self._timeline[0][0] - now if self._timeline else math.inf)
                finally:
                    self._sleepers.remove(sleeper)

    async def _run(self, handler: Handler, job: Job) -> None:
        try:
            await handler(job)
        finally:
            self._running.remove(job)
            if job in self._due:
                self._schedule(job)
