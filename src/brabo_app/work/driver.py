"""Keeps the queue supplied with what is due, until nothing is."""

import time
from collections.abc import Callable

import anyio

from brabo_app.concurrency import first_failure
from brabo_app.log.entries import LogEntry
from brabo_app.work.handlers import handle
from brabo_app.work.team import Team
from brabo_core.flow.commands import is_done
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.policy.ledger import RECONCILE_AFTER_SECONDS
from brabo_core.ports.queue import Job, Queue

OnEvent = Callable[[LogEntry], object]


class Driver:
    def __init__(self, team: Team, queue: Queue, on_event: OnEvent | None = None) -> None:
        self._on_event = on_event
        self._reported = team.log.journal.position
        self._team = team
        self._queue = queue
        self._submitted: set[Job] = set()
        self._changed = anyio.Event()

    async def drive(self, *, wait: bool) -> None:
        """With `wait`, stay for the person's decisions until the project is done."""
        with first_failure():
            async with anyio.create_task_group() as watcher, self._queue.working(self._handle):
                watcher.start_soon(self._watch_log)
                await self._supply(wait)
                watcher.cancel_scope.cancel()

    async def report(self) -> None:
        """Hand over the events written since the last report, whoever wrote them."""
        if self._on_event:
            async for entry in self._team.log.entries(after=self._reported, types=None, follow=False):
                self._reported = entry.position
                self._on_event(entry)

    async def _supply(self, wait: bool) -> None:
        log = self._team.log
        while True:
            self._changed = anyio.Event()
            state = await log.refresh()
            for work in due(state, time.time()):
                if (job := Job(log.project, *work)) not in self._submitted:
                    self._submitted.add(job)
                    await self._queue.submit(job)
            if not self._submitted and (not wait or is_done(state)):
                return
            with anyio.move_on_after(RECONCILE_AFTER_SECONDS):
                await self._changed.wait()

    async def _handle(self, job: Job) -> None:
        try:
            await handle(self._team, Work(WorkKind(job.kind), job.subject))
        finally:
            self._submitted.discard(job)
            self._changed.set()

    async def _watch_log(self) -> None:
        store, stream = self._team.log.store, self._team.log.journal.stream
        while True:
            head = await store.head(stream)
            self._changed.set()
            await self.report()
            await store.wait(stream, after=head)
