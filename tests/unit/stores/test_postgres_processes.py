"""One database under several processes and loops, which are paused and killed, and a server that restarts."""

import asyncio
import signal
import time
from contextlib import AsyncExitStack

import anyio
import pytest
from support.postgres import sql
from support.programs import until
from support.stores import NOTE, heads_after_three_loops

from brabo_adapters.stores.postgres import PostgresStore
from brabo_core.ports.store import Busy, StoreError

pytestmark = pytest.mark.anyio

PREAMBLE = f"""
import os
from brabo_adapters.stores.postgres import PostgresStore
from brabo_core.ports.store import NewRecord, StoreError

store = PostgresStore(sys.argv[1])

async def append():
    try:
        await store.append("log", [{NOTE!r}], expected=await store.head("log"))
        return "written"
    except StoreError as error:
        return error.code
"""
OURS = "FROM pg_stat_activity WHERE application_name = 'brabo' AND datname = current_catalog"


@pytest.fixture
def start(start_program):
    return lambda url, body: start_program(PREAMBLE, body, url)


async def is_held(store, name="name"):
    try:
        async with store.hold(name, wait=False):
            return False
    except Busy:
        return True


async def test_processes_create_the_schema_together_and_take_turns(connect, postgres_url, start):
    body = """
        print(); input()
        for _ in range(10):
            async with store.hold("log"):
                assert await append() == "written"
    """
    programs = [await start(postgres_url, body) for _ in range(3)]
    for program in programs:
        await program.line()
    for program in programs:
        program.tell()
    assert [await program.status() for program in programs] == [0] * 3
    assert [record.seq for record in await connect(postgres_url).read("log")] == list(range(1, 31))


async def test_a_killed_holder_is_not_waited_for_until_its_lease_ends(connect, postgres_url, start):
    store = connect(postgres_url)
    holder = await start(f"{postgres_url}?lease_seconds=3600", 'async with store.hold("name"): print(); input()')
    await holder.line()
    assert await is_held(store)
    holder.signal(signal.SIGKILL)
    await until(lambda: not sql(postgres_url, "SELECT FROM pg_locks WHERE locktype = 'advisory'"))
    with anyio.fail_after(60):
        assert not await is_held(store)


async def test_a_paused_holder_loses_its_lock_and_cannot_write(connect, postgres_url, start):
    body = """
        async with store.hold("name"), store.hold("inner"):
            print(await append()); input()
            print(await append(), await asyncio.create_task(append()))
        print(await append())
    """
    store, holder = connect(postgres_url), await start(f"{postgres_url}?lease_seconds=0.5", body)
    assert await holder.line() == "written"
    holder.signal(signal.SIGSTOP)
    with anyio.fail_after(60):
        async with store.hold("name"):
            holder.signal(signal.SIGCONT)
            holder.tell()
            assert [await holder.line(), await holder.line()] == ["lock_lost lock_lost", "written"]
            assert await is_held(connect(postgres_url)), "the old holder's release spares the new one's lock"
            await store.append("log", [NOTE], expected=2)


async def test_a_process_paused_among_its_appends_blocks_nobody(connect, postgres_url, start):
    body = """
        print()
        while True:
            async with store.hold("name"):
                while await append() == "written": pass
    """
    store, writer = connect(postgres_url), await start(f"{postgres_url}?lease_seconds=0.1", body)
    await writer.line()
    with anyio.fail_after(60):
        for _ in range(4):
            await store.wait("log", after=await store.head("log") + 3)
            writer.signal(signal.SIGSTOP)
            async with store.hold("name"):
                head = await store.head("log")
                writer.signal(signal.SIGCONT)
                await anyio.sleep(0.05)
                await store.append("log", [NOTE], expected=head)


async def test_a_blocked_event_loop_keeps_its_locks(connect, postgres_url):
    url = f"{postgres_url}?lease_seconds=1"
    async with connect(url).hold("name"):
        time.sleep(1.3)
        assert sql(postgres_url, "SELECT expires > now() FROM brabo.holders") == [(True,)]
        assert await is_held(connect(url))


async def test_a_dropped_connection_costs_no_lock(connect, postgres_url):
    store, other = connect(postgres_url), connect(postgres_url)
    async with store.hold("name"):
        sql(postgres_url, f"SELECT pg_terminate_backend(pid) {OURS}")
        assert await is_held(other)
        await store.append("log", [NOTE], expected=0)


async def test_many_holds_share_a_connection(connect, postgres_url):
    store = connect(postgres_url)
    async with AsyncExitStack() as held:
        for n in range(200):
            await held.enter_async_context(store.hold(str(n)))
        await store.append("log", [NOTE], expected=0)
        assert sql(postgres_url, f"SELECT count(*) {OURS}") == [(2,)]
    await store.aclose()
    await until(lambda: not sql(postgres_url, f"SELECT {OURS}"))


async def test_a_hold_does_not_fence_another_database(connect, postgres_server):
    source, target = connect(postgres_server.new_database()), connect(postgres_server.new_database())
    async with source.hold("name"):
        await target.append("log", [NOTE], expected=0)
    assert (await source.head("log"), await target.head("log")) == (0, 1)


@pytest.mark.parametrize("crash", [False, True], ids=["clean", "crash"])
async def test_a_restart_loses_no_append_and_no_wake_up(connect, postgres_server, crash):
    url = f"{postgres_server.url()}?heartbeat_seconds=3600&lease_seconds=7200"
    writer, reader, restarted = connect(url), connect(url), anyio.Event()

    async def write(stream):
        head = 0
        while not restarted.is_set():
            await writer.append(stream, [NOTE], expected=head)
            head += 1
        return head

    with anyio.fail_after(60):
        waiter = asyncio.create_task(reader.wait("quiet", after=0))
        writers = asyncio.gather(*(write(f"log-{n}") for n in range(4)))
        await reader.wait("log-0", after=5)
        await asyncio.to_thread(postgres_server.restart, crash=crash)
        await writer.append("quiet", [NOTE], expected=0)
        restarted.set()
        await waiter
        assert await writers == [len(await reader.read(f"log-{n}")) for n in range(4)]


@pytest.mark.parametrize("crash", [False, True], ids=["clean", "crash"])
async def test_an_outage_longer_than_the_lease_costs_only_the_dead_their_locks(connect, postgres_server, start, crash):
    url = f"{postgres_server.url()}?lease_seconds=1.5"
    body = "async with store.hold({!r}): print(); input(); print(await append())"
    live, dead = [await start(url, body.format(name)) for name in ("live", "dead")]
    await live.line(), await dead.line()
    await asyncio.to_thread(postgres_server.stop, crash=crash)
    live.signal(signal.SIGSTOP)  # so that the rival is sure to be back first
    dead.signal(signal.SIGKILL)
    await anyio.sleep(1.5)
    await asyncio.to_thread(postgres_server.start)
    rivals = asyncio.gather(is_held(connect(url), "live"), is_held(connect(url), "dead"))
    await anyio.sleep(0.2)
    live.signal(signal.SIGCONT)
    assert await rivals == [True, False]
    live.tell()
    assert await live.line() == "written"


async def test_a_long_outage_is_named_and_leaves_no_lock_behind(connect, postgres_server):
    url = postgres_server.url()
    store = connect(f"{url}?retry_seconds=0.2&heartbeat_seconds=0.1")
    async with store.hold("kept"):
        async with store.hold("name"):
            waiter = asyncio.create_task(store.wait("log", after=0))
            await asyncio.to_thread(postgres_server.stop)
            for operation in (store.append("log", [NOTE], expected=0), waiter):
                with pytest.raises(StoreError) as raised:
                    await operation
                assert raised.value.code == "store_unavailable"
        await asyncio.to_thread(postgres_server.start)
        await until(lambda: sql(url, "SELECT name FROM brabo.locks") == [(b"kept",)])
        await store.append("log", [NOTE], expected=0)


def test_a_store_serves_one_loop_after_another(postgres_url):
    store = PostgresStore(postgres_url)
    assert heads_after_three_loops(store) == [2, 4, 6]
    asyncio.run(store.aclose())


async def test_a_store_opened_before_a_fork_is_refused_in_the_child(postgres_url, start):
    body = """
        import warnings
        warnings.simplefilter("ignore")
        await append()
        if not os.fork():
            print(asyncio.run(append()))
            os._exit(0)
        os.wait()
        print(await append())
    """
    program = await start(postgres_url, body)
    assert [await program.line(), await program.line()] == ["store_unavailable", "written"]
