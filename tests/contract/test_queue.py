from contextlib import aclosing

import anyio
import pytest
from support import postgres

from brabo_adapters.contracts.queue import QueueContract
from brabo_adapters.queues.in_process import InProcessQueue
from brabo_adapters.queues.procrastinate import ProcrastinateQueue
from brabo_core.ports.queue import Job

postgres_url = postgres.postgres_url


class TestInProcessQueue(QueueContract):
    pause = 0.03

    @pytest.fixture
    def queue(self):
        return InProcessQueue()

    async def test_a_second_failure_is_noted_on_the_first(self, queue):
        async def fail(job):
            raise LookupError(job.kind)

        await queue.submit(Job("p", "first"))
        await queue.submit(Job("p", "second"))
        with pytest.raises(LookupError, match="first") as raised:
            async with queue.working(fail):
                await anyio.sleep_forever()
        assert raised.value.__notes__ == ["At the same time: LookupError('second')"]


class TestProcrastinateQueue(QueueContract):
    @pytest.fixture
    async def queue(self, postgres_url):
        async with aclosing(ProcrastinateQueue(f"{postgres_url}?heartbeat_seconds=0.1")) as queue:
            yield queue
