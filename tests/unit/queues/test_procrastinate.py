"""Workers in several processes, which are stopped, paused and killed, and a server that restarts."""

import asyncio
import logging
import signal
from contextlib import AsyncExitStack
from pathlib import Path

import anyio
import pytest
from procrastinate.schema import SchemaManager
from support import postgres, programs
from support.postgres import Relay, sql
from support.programs import until

from brabo_adapters.queues.procrastinate import ProcrastinateQueue
from brabo_core.errors import Refusal
from brabo_core.ports.queue import Job
from brabo_core.ports.store import StoreError

pytestmark = pytest.mark.anyio
postgres_url, postgres_server, start_program = postgres.postgres_url, postgres.postgres_server, programs.start_program

JOB = Job("project", "turn", "T1")
QUICK = "?lease_seconds=1&heartbeat_seconds=0.1"
PREAMBLE = "from brabo_adapters.queues.procrastinate import ProcrastinateQueue"
WORKER = """
    async def handle(job):
        print("started", job.kind)
        try:
            await asyncio.sleep(3600 if job.kind == "turn" else 0)
        finally:
            print("ended", job.kind)

    async with ProcrastinateQueue(url).working(handle):
        await asyncio.sleep(3600)
"""


class Runs(list):
    """A handler that stays in its jobs until the gate opens."""

    def __init__(self, *, gated=False):
        self.gate = anyio.Event()
        if not gated:
            self.gate.set()

    async def __call__(self, job):
        self.append(job)
        await self.gate.wait()


@pytest.fixture
async def connect():
    async with AsyncExitStack() as opened:

        def connect(url):
            queue = ProcrastinateQueue(url)
            opened.push_async_callback(queue.aclose)
            return queue

        yield connect


def statuses(url):
    return [status for (status,) in sql(url, "SELECT status::text FROM brabo_queue.procrastinate_jobs ORDER BY 1")]


@pytest.mark.parametrize("url", ["sqlite:///log.db", "memory://", ""])
def test_another_store_is_refused(url):
    with pytest.raises(Refusal) as raised:
        ProcrastinateQueue(url)
    assert raised.value.code == "queue_needs_postgres"


async def test_a_worker_with_a_wrong_url_does_not_start(connect, postgres_url):
    with pytest.raises(StoreError, match="does not exist"):
        async with connect(f"{postgres_url}_missing").working(Runs()):
            pytest.fail("it started")


async def test_it_leaves_the_host_alone(connect, postgres_url):
    def set_up():
        handlers = [list(logging.getLogger(name).handlers) for name in (None, "procrastinate")]
        return handlers, logging.getLogger().level, signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM)

    sql(postgres_url, SchemaManager.get_schema())
    sql(postgres_url, "INSERT INTO procrastinate_jobs (queue_name, task_name) VALUES ('brabo', 'brabo')")
    queue, runs, before = connect(postgres_url), Runs(), set_up()
    async with queue.working(runs):
        await queue.submit(JOB)
        await until(lambda: runs)
        assert set_up() == before
    assert sql(postgres_url, "SELECT status::text FROM procrastinate_jobs") == [("todo",)]


async def test_an_older_schema_is_migrated_once_and_a_newer_one_refused(connect, postgres_url):
    older = sorted(Path(SchemaManager.get_migrations_path()).glob("*.sql"))[:-3]
    sql(postgres_url, f"CREATE SCHEMA brabo_queue; CREATE TABLE brabo_queue.format AS SELECT {len(older)} AS version")
    for migration in older:
        sql(f"{postgres_url}?options=-csearch_path%3Dbrabo_queue", migration.read_text())
    await asyncio.gather(*(connect(f"{postgres_url}?pool_size={size}").submit(JOB) for size in range(2, 6)))
    assert sql(postgres_url, "SELECT version FROM brabo_queue.format") == [(len(older) + 3,)]
    assert statuses(postgres_url) == ["todo"]
    sql(postgres_url, "UPDATE brabo_queue.format SET version = 999")
    with pytest.raises(StoreError) as raised:
        await connect(f"{postgres_url}?pool_size=1").submit(JOB)  # on a new pool, as another process has
    assert raised.value.code == "store_too_new"


async def test_workers_share_many_jobs_and_leave_no_rows(connect, postgres_url):
    url, runs = f"{postgres_url}?concurrency=30", Runs(gated=True)
    first, second, jobs = connect(url), connect(url), [Job("project", "turn", f"{n:02}") for n in range(60)]
    async with first.working(runs), second.working(runs):
        await asyncio.gather(*map(first.submit, jobs))
        await until(lambda: len(runs) == 60)
        runs.gate.set()
        await until(lambda: not statuses(postgres_url))
    assert sorted(runs) == jobs
    left = "SELECT FROM brabo_queue.procrastinate_events UNION ALL SELECT FROM brabo_queue.procrastinate_workers"
    assert sql(postgres_url, left) == []


async def test_no_due_job_waits_for_the_poll(connect, postgres_url, monkeypatch):
    monkeypatch.setattr("brabo_adapters.queues.procrastinate.worker._POLL_SECONDS", 3600)
    queue, runs = connect(f"{postgres_url}?lease_seconds=7200"), []

    async def repeat(job):
        runs.append(job)
        if len(runs) < 50:
            await queue.submit(job)

    async with queue.working(repeat):
        await queue.submit(JOB, delay=3600)
        await anyio.sleep(0.1)
        await queue.submit(JOB)
        await until(lambda: len(runs) == 50)


@pytest.mark.parametrize("resubmitted", [False, True])
async def test_a_clean_stop_leaves_its_job_to_run_again(connect, postgres_url, resubmitted):
    queue, first, second = connect(f"{postgres_url}?lease_seconds=3600"), Runs(gated=True), Runs()
    await queue.submit(JOB)
    async with queue.working(first):
        await until(lambda: first)
        if resubmitted:
            await queue.submit(JOB, delay=3600)
    assert statuses(postgres_url) == ["todo"]
    async with queue.working(second):
        await until(lambda: not statuses(postgres_url))
    assert second == [JOB]


async def test_a_job_whose_handler_raises_is_kept(connect, postgres_url):
    async def fail(job):
        raise LookupError

    queue = connect(postgres_url)
    await queue.submit(JOB)
    with pytest.raises(LookupError):
        async with queue.working(fail):
            await anyio.sleep(60)
    assert statuses(postgres_url) == ["todo"]


async def test_a_killed_workers_job_is_taken_over(connect, postgres_url, start_program):
    queue, runs = connect(postgres_url + QUICK), Runs()
    await queue.submit(JOB)
    worker = await start_program(PREAMBLE, WORKER, postgres_url + QUICK)
    assert await worker.line() == "started turn"
    await queue.submit(JOB, delay=3600)
    async with queue.working(runs):
        await anyio.sleep(1.3)
        assert not runs, "a live worker keeps its job past the lease"
        worker.signal(signal.SIGKILL)
        await until(lambda: not statuses(postgres_url))
    assert runs == [JOB]


async def test_a_paused_worker_loses_its_job_and_then_works_on(connect, postgres_url, start_program):
    queue, runs = connect(postgres_url + QUICK), Runs(gated=True)
    await queue.submit(JOB)
    worker = await start_program(PREAMBLE, WORKER, postgres_url + QUICK)
    assert await worker.line() == "started turn"
    worker.signal(signal.SIGSTOP)
    await anyio.sleep(1.1)  # so that the next worker prunes it as it starts
    async with connect(f"{postgres_url}{QUICK}&concurrency=1").working(runs):
        await until(lambda: runs)
        await queue.submit(Job("project", "other"))
        worker.signal(signal.SIGCONT)
        assert sorted([await worker.line() for _ in range(3)]) == ["ended other", "ended turn", "started other"]
        await anyio.sleep(0.2)
        assert statuses(postgres_url) == ["doing"], "the old run's end does not finish the new one"


async def test_a_job_whose_fetch_went_unanswered_still_runs(connect, postgres_url):
    async with Relay(postgres_url) as relay:
        queue, runs = connect(relay.url + QUICK), Runs()
        await queue.submit(JOB)
        relay.lose_answer_with(b"T1")
        async with queue.working(runs):
            await until(lambda: not statuses(postgres_url))
    assert (runs, relay.answers_lost) == ([JOB], 1)


@pytest.mark.parametrize("retry_seconds", [0.1, 30])
async def test_an_outage_longer_than_the_lease_costs_no_worker_its_job(
    connect, postgres_server, start_program, retry_seconds
):
    url = f"{postgres_server.url()}?lease_seconds=2&heartbeat_seconds=0.1&retry_seconds={retry_seconds}"
    queue, runs, later = connect(url), Runs(), Job("project", "later")
    await queue.submit(JOB)
    worker = await start_program(PREAMBLE, WORKER, f"{url}&concurrency=1")
    assert await worker.line() == "started turn"
    async with queue.working(runs):
        await until(lambda: len(sql(postgres_server.url(), "SELECT FROM brabo_queue.procrastinate_workers")) == 2)
        await asyncio.to_thread(postgres_server.stop, crash=True)
        await anyio.sleep(2)
        worker.signal(signal.SIGSTOP)  # so that an old rival and a new one are sure to be back first
        await asyncio.to_thread(postgres_server.start)
        async with connect(url).working(runs):
            await anyio.sleep(0.4)
            worker.signal(signal.SIGCONT)
            await anyio.sleep(2)
        await queue.submit(later)
        await until(lambda: later in runs)
    assert runs == [later]


async def test_the_queues_of_a_process_share_one_pool(postgres_url):
    queues = [ProcrastinateQueue(f"{postgres_url}?pool_size=2") for _ in range(20)]
    await asyncio.gather(*(queue.submit(Job("project", "turn", str(n))) for n, queue in enumerate(queues)))
    backends = "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND application_name = 'brabo'"
    connections = len(sql(postgres_url, backends))
    for queue in queues:
        await queue.aclose()
    assert connections <= 2
