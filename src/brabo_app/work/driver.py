"""Keeps the queue supplied with what is due, until nothing is."""

import time
from collections.abc import Callable
from contextlib import nullcontext

import anyio
from anyio.abc import TaskGroup

from brabo_app.concurrency import first_failure
from brabo_app.log.entries import LogEntry
from brabo_app.work.jobs import handle
from brabo_app.work.team import Team
from brabo_core.flow.due import Work, WorkKind, due, is_done, next_wake
from brabo_core.flow.state import ProjectState
from brabo_core.policy.ledger import RECONCILE_AFTER_SECONDS
from brabo_core.ports.queue import Job, Queue

OnEvent = Callable[[LogEntry], object]


class Driver:
    """With a shared queue the jobs are run by workers, and otherwise here."""

    def __init__(self, team: Team, queue: Queue, on_event: OnEvent | None = None) -> None:
        self._on_event = on_event
        self._reported = team.log.journal.position
        self._team = team
        self._queue = queue
        self._submitted: set[Job] = set()
        self._watching = False
        self._changed = anyio.Event()
        self._watch_at = 0.0

    async def drive(self, *, wait: bool) -> None:
        """With `wait`, stay for the person's decisions until the project is done."""
        working = nullcontext() if self._queue.shared else self._queue.working(self._handle)
        with first_failure():
            async with anyio.create_task_group() as watchers, working:
                watchers.start_soon(self._watch_log)
                await self._supply(watchers, wait)
                watchers.cancel_scope.cancel()

    async def report(self) -> None:
        """Hand over the events written since the last report, whoever wrote them."""
        if self._on_event:
            async for entry in self._team.log.entries(after=self._reported, types=None, follow=False):
                self._reported = entry.position
                self._on_event(entry)

    async def _supply(self, watchers: TaskGroup, wait: bool) -> None:
        log = self._team.log
        while True:
            self._changed = anyio.Event()
            state, now = await log.refresh(), time.time()
            position, jobs = log.journal.position, [Job(log.project, *work) for work in due(state, now)]
            if self._is_time_to_watch(state, now):
                self._watching = True
                watchers.start_soon(self._watch_host)
            if self._queue.shared:
                self._submitted &= set(jobs)
            for job in jobs:
                if job not in self._submitted:
                    self._submitted.add(job)
                    await self._queue.submit(job)
            wake = next_wake(state, now)
            over = is_done(state) or bool(state.session and state.session.closed)
            if not (self._submitted or self._watching) and wake is None and (not wait or over):
                await self._let_workers_finish()
                if await log.store.head(log.journal.stream) == position:
                    return
                continue
            pause = min(RECONCILE_AFTER_SECONDS, self._team.settings.host_poll_seconds, (wake or 2 * now) - now)
            with anyio.move_on_after(pause) as quiet:
                await self._changed.wait()
            if quiet.cancelled_caught and self._queue.shared:
                self._submitted.clear()  # equal jobs become one, so this costs nothing and heals a lost one

    async def _let_workers_finish(self) -> None:
        """A job writes a little after it stops being due, and the run's stop would cancel it there."""
        state = self._team.state
        for subject in {*state.recovery.in_flight, *state.under_way} if self._queue.shared else ():
            async with self._team.hold(subject):
                pass

    def _is_time_to_watch(self, state: ProjectState, now: float) -> bool:
        opened = any(task.pull_request for task in state.under_way.values()) or any(
            proposal.unfinished for proposal in state.proposals.all.values()
        )
        if self._watching or now < self._watch_at or not opened or state.awaits_runner:
            return False
        # A local pull request changes only through Brabo, so one look, for what a crash left, is enough.
        self._watch_at = now + self._team.settings.host_poll_seconds if self._team.host.remote else float("inf")
        return True

    async def _watch_host(self) -> None:
        """Always in this process: the log would not say when a worker had looked and found nothing."""
        await handle(self._team, Work(WorkKind.WATCH))
        self._watching = False
        self._changed.set()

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
