"""Time 200 subscribers over HTTP, then each view and GET route on a project of 100,000 events.

python benchmarks/web.py
"""

import asyncio
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import httpx
from projects import SENTENCE, build

from brabo_app import Brabo
from brabo_app.log.project import ProjectLog
from brabo_app.web.local import serving
from brabo_app.web.table import ROUTES
from brabo_app.work.places import project_id
from brabo_core.turn.events import Replied

SUBSCRIBERS, EVENTS, EVENTS_A_SECOND, REPETITIONS = 200, 200, 20, 9


async def subscribe(url, token):
    """The clients, in a process of their own. Each event holds its number and when it was about to be written."""
    address, delays = urlsplit(url), []

    async def connect():
        reader, writer = await asyncio.open_connection(address.hostname, address.port)
        headers = f"Host: {address.netloc}\r\nAuthorization: Bearer {token}"
        writer.write(f"GET {address.path}?after=now HTTP/1.1\r\n{headers}\r\n\r\n".encode())
        await reader.readuntil(b"retry:")
        return reader, writer

    async def read(reader, writer):
        for expected in range(EVENTS):
            await reader.readuntil(b"\ndata: ")
            number, sent, _ = json.loads(await reader.readline())["data"]["text"].split(maxsplit=2)
            assert int(number) == expected
            delays.append(1000 * (time.time() - float(sent)))
        writer.close()

    connections = [await connect() for _ in range(SUBSCRIBERS)]
    print("ready", flush=True)
    await asyncio.gather(*(read(*each) for each in connections))
    print(f"{len(delays):,} | {statistics.median(delays):.1f} | {statistics.quantiles(delays, n=100)[-1]:.1f}")


async def time_subscribers(brabo, folder, served):
    log = ProjectLog(brabo.container.store(), project_id(folder, 1))
    await log.refresh()
    command = [sys.executable, __file__, f"{served.url}/api/projects/app/events", served.token]
    async with await anyio.open_process(command, stderr=None) as clients:
        await clients.stdout.receive()
        for n in range(EVENTS):
            await log.record(Replied(f"{n} {time.time()} {SENTENCE}"), thread="s1/po", actor="po")
            await anyio.sleep(1 / EVENTS_A_SECOND)
        return (await clients.stdout.receive()).decode().strip()


async def milliseconds(call, repetitions=1):
    times = []
    for _ in range(repetitions):
        start = time.perf_counter()
        await call()
        times.append(1000 * (time.perf_counter() - start))
    return f"{statistics.median(times):.1f}"


async def time_view(folder, row, client):
    arguments = ["po"] * ("{agent}" in row.path)

    def view(brabo):
        return lambda: getattr(brabo.project(folder), row.method.__name__)(*arguments)

    async def route():
        (await client.get(row.path[1:].format(agent="po"))).raise_for_status()

    firsts = []
    for _ in range(2):
        async with Brabo() as brabo:
            await brabo.project(folder).decisions()  # opens the project
            firsts.append(await milliseconds(view(brabo)))
            warm = await milliseconds(view(brabo), REPETITIONS)
    print(f"| `{row.path}` | {' | '.join(firsts)} | {warm} | {await milliseconds(route, REPETITIONS)} |")


async def main(folder):
    await build(folder, 2000)
    async with Brabo() as brabo, serving(brabo, [folder], 0) as served:
        print("| View | First ever, ms | First after a restart, ms | Then, ms | Over HTTP, ms |\n|---|---|---|---|---|")
        base, headers = f"{served.url}/api/projects/app/", {"authorization": f"Bearer {served.token}"}
        async with httpx.AsyncClient(base_url=base, headers=headers, trust_env=False) as client:
            for row in ROUTES:
                of_the_project = row.verb == "GET" and hasattr(brabo.project(folder), row.method.__name__)
                if of_the_project and "{" not in row.path.replace("{agent}", ""):
                    await time_view(folder, row, client)
        print("\n| Subscribers | Events delivered | Median delay, ms | 99th percentile, ms |\n|---|---|---|---|")
        print(f"| {SUBSCRIBERS} | {await time_subscribers(brabo, folder, served)} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        asyncio.run(subscribe(*sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["BRABO_HOME"] = f"{scratch}/home"
            anyio.run(main, Path(scratch).resolve() / "app")
