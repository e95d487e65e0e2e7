"""The queue suite can fail: each fault is caught by a named check."""

from contextlib import suppress

import anyio
import pytest

from brabo_adapters.contracts.queue import QueueContract
from brabo_adapters.queues.in_process import InProcessQueue

pytestmark = pytest.mark.anyio


class Impatient(QueueContract):
    patience = 0.3
    pause = 0.02


class IgnoresDelay(InProcessQueue):
    async def submit(self, job, *, delay=0):
        await super().submit(job)


class DropsWhileRunning(InProcessQueue):
    async def submit(self, job, *, delay=0):
        if job not in self._running:
            await super().submit(job, delay=delay)


class LastTimeWins(InProcessQueue):
    async def submit(self, job, *, delay=0):
        self._due.pop(job, None)
        await super().submit(job, delay=delay)


class OneAtATime(InProcessQueue):
    def working(self, handler):
        lock = anyio.Lock()

        async def in_turn(job):
            async with lock:
                await handler(job)

        return super().working(in_turn)


class HidesFailures(InProcessQueue):
    def working(self, handler):
        async def quietly(job):
            with suppress(Exception):
                await handler(job)

        return super().working(quietly)


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "message"),
    [
        (IgnoresDelay, "a_delay_is_kept", [], "due later"),
        (DropsWhileRunning, "a_running_job_runs_again_afterwards", [], "one more"),
        (LastTimeWins, "equal_jobs_become_one_at_the_earliest_time", [], "earliest"),
        (OneAtATime, "different_jobs_run_together", [], "do not wait"),
        (HidesFailures, "an_exception_ends_the_block", [True], "no failure is silent"),
    ],
)
async def test_the_fault_is_caught(broken, check, arguments, message):
    with pytest.raises(AssertionError, match=message):
        await getattr(Impatient(), f"test_{check}")(broken(), *arguments)
