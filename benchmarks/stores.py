"""Time both stores and the shared queue, on a PostgreSQL of its own with fsync on. Needs the `dev` extra.

python benchmarks/stores.py [EVENTS]
"""

import asyncio
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import aclosing
from pathlib import Path

from backlog import EVENTS_A_STORY, build, events_of_story

from brabo_adapters.stores.postgres import PostgresStore
from brabo_adapters.stores.sqlite import SqliteStore
from brabo_app import Brabo
from brabo_app.log.project import ProjectLog
from brabo_app.work.places import project_id
from brabo_core.ports.queue import Job
from brabo_core.ports.store import NewRecord

NOTE = NewRecord("noted", "s", "thread", "tester", 1.5, bytes(500))
STORIES, PAGE = 2000, 5000
DECIDER = """
import asyncio, sys
from brabo_app import Brabo

async def main():
    async with Brabo() as brabo:
        while await asyncio.to_thread(sys.stdin.readline):
            await brabo.project(sys.argv[1]).send("creative", "Go on.")

asyncio.run(main())
"""


async def timed(operation, repetitions=9):
    """Median milliseconds."""
    times = []
    for _ in range(repetitions):
        start = time.perf_counter()
        await operation()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


async def appending(store):
    heads = iter(range(500))
    async with store.hold("one"):
        cpu = time.process_time()
        wall = await timed(lambda: store.append("one", [NOTE], expected=next(heads)), 500)
        cpu = time.process_time() - cpu

    async def write(stream):
        for head in range(20):
            await store.append(stream, [NOTE], expected=head)

    together = await timed(lambda: asyncio.gather(*(write(f"many-{n}") for n in range(100))), 1)
    return {"Append, ms": wall, "Append, client CPU ms": 2 * cpu, "Appends a second, 100 streams": 2e6 / together}


async def following(writer, reader):
    """From the start of an append until another instance has read it."""
    delays = []
    for head in range(100):
        waiter = asyncio.create_task(reader.wait("followed", after=head))
        await asyncio.sleep(0.01 + head % 10 * 0.005)  # out of step with any polling
        start = time.perf_counter()
        await writer.append("followed", [NOTE], expected=head)
        await waiter
        [_] = await reader.read("followed", after=head)
        delays.append(1000 * (time.perf_counter() - start))
    return {"Following, median ms": statistics.median(delays), "Following, 95th percentile ms": sorted(delays)[94]}


async def large_project(folder, events):
    """A backlog of 2,000 stories, and then transcripts of 500 events each."""
    await build(folder, STORIES)
    transcript = [event for n in range(20) for event in events_of_story(n)[-30:-3]][:500]
    async with Brabo() as brabo:
        store = brabo.container.store()
        log = ProjectLog(store, project_id(folder, 1))
        await log.refresh()
        for n in range((events - STORIES * EVENTS_A_STORY) // len(transcript)):
            await log.record(*transcript, thread=f"s1/talk-{n}", actor="po")
        await log.journal.checkpoint()
        stream = log.journal.stream
        [first] = await store.read(stream, limit=1)
        common = [event.type for event in transcript]
        reads = {
            "Read a rare type, ms": lambda: store.read(stream, types=[first.type], limit=PAGE),
            "Read a thread of 500, ms": lambda: store.read(stream, thread="s1/talk-7"),
            "Read 5,000 of common types, ms": lambda: store.read(stream, after=events // 2, types=common, limit=PAGE),
        }
        figures = {label: await timed(read) for label, read in reads.items()}
    status = [sys.executable, "-m", "brabo_app", "status", "--dir", folder]
    figures |= opening("`brabo status`, process start included", [status] * 5)
    async with Brabo() as brabo:
        await brabo.container.store().save_checkpoint(stream, b"of another version")
    return figures | opening("The same, once after an upgrade", [status])


def median_ms(commands):
    times = []
    for command in commands:
        start = time.perf_counter()
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def opening(label, commands):
    before, wall, after = os.times(), median_ms(commands), os.times()
    cpu = after.children_user + after.children_system - before.children_user - before.children_system
    return {f"{label}, ms": wall, f"{label}, client CPU ms": 1000 * cpu / len(commands)}


async def noticing(scratch):
    """From the moment that another process's decision is stamped until a waiting run has handed it on."""
    from support.team import BRIEF, Team

    team, delays, seen = Team(scratch), [], asyncio.Queue()
    team.settings |= {"home": os.environ["BRABO_HOME"], "sandbox": "local"}
    decider = await asyncio.create_subprocess_exec(sys.executable, "-c", DECIDER, team.folder, stdin=subprocess.PIPE)

    def notice(entry):
        if entry.event.type == "chat.message_queued":
            delays.append(1000 * (time.time() - entry.at))
        elif entry.event.type == "turn.ended":
            seen.put_nowait(entry)

    with team.server:
        run = asyncio.create_task(team.project.run(BRIEF, wait=True, on_event=notice))
        for n in range(40):
            await seen.get()
            await asyncio.sleep(0.2 + n % 10 * 0.007)  # idle, and out of step with any polling
            decider.stdin.write(b"\n")
        await seen.get()
        decider.stdin.close()
        run.cancel()
        await asyncio.gather(run, decider.wait(), return_exceptions=True)
        await team.restart()
    label = "A run notices another process's decision"
    return {f"{label}, median ms": statistics.median(delays), f"{label}, worst of 40, ms": max(delays)}


async def measure(kind, url, folder, events):
    os.environ["BRABO_STORE"] = url
    async with aclosing(kind(url)) as store, aclosing(kind(url)) as other:
        figures = {**await appending(store), **await following(store, other)}
    return {**figures, **await noticing(folder.with_name(kind.__name__)), **await large_project(folder, events)}


async def queueing(url):
    from brabo_adapters.queues.procrastinate import ProcrastinateQueue

    started = asyncio.Queue()

    async def one_job():
        await queue.submit(Job("project", "turn", str(time.time_ns())))
        await started.get()

    async with aclosing(ProcrastinateQueue(url)) as queue, queue.working(started.put):
        delay = await timed(one_job, 100)
        thousand = await timed(lambda: asyncio.gather(*(one_job() for _ in range(1000))), 1)
    return {"From submit to start, ms": delay, "Jobs a second": 1e6 / thousand}


def own_postgres():
    sys.path.append(str(Path(__file__).parent.parent / "tests"))
    from support.postgres import Server

    return Server(durable=True)


def main(events):
    with own_postgres() as server, tempfile.TemporaryDirectory() as scratch:
        os.environ["BRABO_HOME"] = f"{scratch}/home"
        folder = Path(scratch).resolve() / "app"
        queue = asyncio.run(queueing(server.url()))
        postgres = asyncio.run(measure(PostgresStore, server.url(), folder, events))
        sqlite = asyncio.run(measure(SqliteStore, f"sqlite:///{scratch}/log.db", folder, events))
    print(f"| Reads are among {events:,} events | SQLite | PostgreSQL |\n|---|---|---|")
    for label, figure in {**postgres, **queue}.items():
        print(f"| {label} | {f'{sqlite[label]:,.2f}' if label in sqlite else ''} | {figure:,.2f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000)
