"""One file under several processes, threads and event loops."""

import asyncio
import gc
import subprocess
import sys
import textwrap
import threading
from contextlib import ExitStack, aclosing

import anyio
import pytest
from support.stores import NOTE, heads_after_three_loops

from brabo_adapters.stores.memory import MemoryStore
from brabo_adapters.stores.sqlite import SqliteStore
from brabo_core.ports.store import Busy

pytestmark = pytest.mark.anyio

PROGRAM = """
import asyncio, contextlib, os, resource, sys
from brabo_adapters.stores.sqlite import SqliteStore
from brabo_core.ports.store import NewRecord, StoreError

store = SqliteStore(sys.argv[1])
NOTE = {note!r}

async def main():
{body}

asyncio.run(main())
"""


@pytest.fixture
def url(tmp_path):
    return f"sqlite:///{tmp_path}/state/log.db"


@pytest.fixture
async def store(url):
    async with aclosing(SqliteStore(url)) as store:
        yield store


@pytest.fixture
def start(url):
    """Runs the body of an async function in another process, which never closes its `store`."""
    with ExitStack() as started:

        def start(body):
            program = PROGRAM.format(note=NOTE, body=textwrap.indent(textwrap.dedent(body), "    "))
            command = [sys.executable, "-u", "-c", program, url]
            process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
            started.enter_context(process)
            started.callback(process.kill)
            return process

        yield start


async def test_processes_create_the_file_together_and_take_turns(store, start, tmp_path):
    body = """
        print(); input()
        for _ in range(20):
            async with store.hold("log"):
                await store.append("log", [NOTE], expected=await store.head("log"))
    """
    processes = [start(body) for _ in range(4)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.wait(60) for process in processes] == [0] * 4
    assert [record.seq for record in await store.read("log")] == list(range(1, 81))
    await store.aclose()
    assert sorted(file.name for file in (tmp_path / "state").iterdir()) == ["log.db", "log.db-lock"]


async def test_wait_sees_another_process_create_the_store(store, start):
    start('await store.append("log", [NOTE], expected=0)')
    with anyio.fail_after(60):
        await store.wait("log", after=0)
    assert await store.head("log") == 1


async def test_a_kill_loses_no_acknowledged_append(store, start):
    process = start("""
        for head in range(0, 10**9, 2):
            await store.append("log", [NOTE, NOTE], expected=head)
            print(head + 2)
    """)
    seen = [process.stdout.readline() for _ in range(150)]
    process.kill()
    acknowledged = int([*seen, *process.stdout][-1])
    positions = [record.position for record in await store.read("log")]
    assert positions in (list(range(1, acknowledged + 1)), list(range(1, acknowledged + 3)))


async def test_a_hold_dies_with_its_process_though_a_child_lives(store, start):
    process = start("""
        async with store.hold("name"):
            if not os.fork():
                print("forked")
                print(input())
                os._exit(0)
            await asyncio.sleep(60)
    """)
    assert process.stdout.readline() == "forked\n"
    with pytest.raises(Busy):
        async with store.hold("name", wait=False):
            pass
    process.kill()
    with anyio.fail_after(30):
        async with store.hold("name"):
            print("alive", file=process.stdin, flush=True)
            assert process.stdout.readline() == "alive\n"


async def test_one_instance_does_not_release_anothers_hold(store, start, url):
    async with store.hold("name"):
        async with aclosing(SqliteStore(url)) as other, other.hold("another name"):
            pass
        process = start("""
            try:
                async with store.hold("name", wait=False): ...
            except Exception as error:
                print(error.code)
        """)
        assert process.stdout.read() == "busy\n"


def test_a_thousand_holds_need_few_descriptors(start):
    process = start("""
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))
        async with contextlib.AsyncExitStack() as held:
            for n in range(1000):
                await held.enter_async_context(store.hold(str(n)))
    """)
    assert process.wait(60) == 0


def test_a_store_opened_before_a_fork_is_refused_in_the_child(start):
    process = start("""
        await store.append("log", [NOTE], expected=0)
        if not os.fork():
            try:
                asyncio.run(store.head("log"))
            except StoreError as error:
                print(error.code)
            os._exit(0)
    """)
    assert process.stdout.readline() == "store_unavailable\n"


@pytest.mark.parametrize("kind", [MemoryStore, SqliteStore])
def test_a_store_serves_one_loop_after_another(kind, url):
    store = kind(url)
    assert heads_after_three_loops(store) == [2, 4, 6]


def test_a_dropped_store_ends_its_thread(url):
    before = set(threading.enumerate())
    store = SqliteStore(url)
    asyncio.run(store.append("log", [NOTE], expected=0))
    [thread] = set(threading.enumerate()) - before
    del store
    gc.collect()
    thread.join(30)
    assert not thread.is_alive()


async def test_a_timeout_that_an_append_outlasts_does_not_fire_later(store):
    async with asyncio.timeout(0):
        await store.append("log", [NOTE], expected=0)
    await asyncio.sleep(0.01)
    assert await store.head("log") == 1
