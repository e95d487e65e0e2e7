"""What every queue must do."""

import math
import time
from collections.abc import Callable

import anyio
import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.ports.queue import Job, Queue

_JOB = Job("project", "turn", "T1")
_HOUR = 3600.0


class _Runs:
    """A handler that records its jobs and, when gated, stays in them until the gate opens."""

    def __init__(self, *, gated: bool = False) -> None:
        self.started: list[Job] = []
        self.ended: list[Job] = []
        self.gate = anyio.Event()
        if not gated:
            self.gate.set()

    async def __call__(self, job: Job) -> None:
        self.started.append(job)
        try:
            await self.gate.wait()
        finally:
            with anyio.CancelScope(shield=True):
                await anyio.sleep(0.01)
            self.ended.append(job)


class QueueContract(Contract):
    """Give it the fixture `queue`: an empty queue with no worker."""

    patience = 10.0
    """Seconds to wait for something that must happen."""
    pause = 0.1
    """Seconds to watch for something that must not."""

    @pytest.fixture
    def queue(self) -> Queue:
        self._missing("queue", "an empty queue with no worker")

    async def _settle(self, condition: Callable[[], object]) -> None:
        """Wait for the condition, then a little longer for anything that should not follow."""
        with anyio.move_on_after(self.patience):
            while not condition():
                await anyio.sleep(0.005)
        await anyio.sleep(self.pause)

    async def test_a_job_waits_for_a_worker(self, queue: Queue) -> None:
        runs, job = _Runs(), Job("ação 🐆\0", "a:b %00 \ud83d\udc06", "'; --" * 2000)
        await queue.submit(job)
        async with queue.working(runs):
            await self._settle(lambda: runs.ended)
        assert runs.started == [job], "a job submitted before any worker runs once, unchanged, when one starts"

    async def test_different_jobs_run_together(self, queue: Queue) -> None:
        runs = _Runs(gated=True)
        jobs = [Job("a", "b", "c"), Job("z", "b", "c"), Job("a", "z", "c"), Job("a", "b"), Job("a", "b:c")]
        async with queue.working(runs):
            for job in jobs:
                await queue.submit(job)
            await self._settle(lambda: len(runs.started) >= len(jobs))
        assert sorted(runs.started) == sorted(jobs), "jobs that differ in any field do not wait for each other"

    async def test_a_running_job_runs_again_afterwards(self, queue: Queue) -> None:
        runs = _Runs(gated=True)
        async with queue.working(runs):
            await queue.submit(_JOB)
            await self._settle(lambda: runs.started)
            await queue.submit(_JOB)
            await queue.submit(_JOB)
            await anyio.sleep(self.pause)
            at_once = len(runs.started)
            runs.gate.set()
            await self._settle(lambda: len(runs.ended) >= 2)
        assert at_once == 1, "equal jobs never run together"
        assert len(runs.started) == 2, "submits during a run cause one more: the first may have missed the news"

    async def test_equal_jobs_become_one_at_the_earliest_time(self, queue: Queue) -> None:
        runs = _Runs()
        for delay in (_HOUR, 0, 0, _HOUR):
            await queue.submit(_JOB, delay=delay)
        async with queue.working(runs):
            await self._settle(lambda: runs.ended)
        assert runs.started == [_JOB], "equal jobs that wait run once, at the earliest of their times"

    async def test_a_delay_is_kept(self, queue: Queue) -> None:
        started: dict[Job, float] = {}

        async def note_time(job: Job) -> None:
            started[job] = time.monotonic()

        async with queue.working(note_time):
            await queue.submit(Job("project", "later"), delay=_HOUR)
            await anyio.sleep(self.pause)
            due = time.monotonic() + self.pause
            await queue.submit(_JOB, delay=self.pause)
            await self._settle(lambda: started)
        assert list(started) == [_JOB], "a job that is due runs, and is not held up by one that is due later"
        assert started.get(_JOB, -math.inf) >= due, "a job never starts before its delay is over"

    async def test_a_handler_may_submit(self, queue: Queue) -> None:
        runs = []

        async def repeat(job: Job) -> None:
            runs.append(job)
            if len(runs) < 3:
                await queue.submit(job)

        async with queue.working(repeat):
            await queue.submit(_JOB)
            await self._settle(lambda: len(runs) >= 3)
        assert runs == [_JOB] * 3, "a handler can ask for its own job to run again"

    async def test_leaving_stops_the_work(self, queue: Queue) -> None:
        first, second = _Runs(gated=True), _Runs()
        with anyio.move_on_after(2 * self.patience) as waited:
            async with queue.working(first):
                await queue.submit(_JOB)
                await self._settle(lambda: first.started)
        assert not waited.cancel_called, "leaving the block cancels the running jobs"
        assert first.ended == [_JOB], "leaving the block waits until the cancelled jobs have cleaned up"
        await queue.submit(_JOB)
        await anyio.sleep(self.pause)
        assert first.started == [_JOB], "nothing runs after the block"
        async with queue.working(second):
            await self._settle(lambda: second.ended)
        assert _JOB in second.ended, "a job that was cancelled can run under the next worker"

    @pytest.mark.parametrize("in_handler", [True, False], ids=["handler", "block"])
    async def test_an_exception_ends_the_block(self, queue: Queue, in_handler: bool) -> None:
        error, raised = LookupError("unrecorded"), None

        async def fail(job: Job) -> None:
            raise error

        try:
            async with queue.working(fail):
                if not in_handler:
                    raise error
                await queue.submit(_JOB)
                await anyio.sleep(self.patience)
        except Exception as caught:
            raised = caught
        assert raised is error, "the block raises the exception itself, not a group, so no failure is silent"
