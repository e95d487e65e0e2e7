"""Time the first calls of the views that fold 100,000 events for themselves, then 200 subscribers over HTTP.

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
from projects import SENTENCE, build

from brabo_app import Brabo
from brabo_app.log.project import ProjectLog
from brabo_app.web.local import serving
from brabo_app.work.places import project_id
from brabo_core.turn.events import Replied

SUBSCRIBERS, EVENTS, EVENTS_A_SECOND = 200, 200, 20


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


async def first_call(folder, view):
    async with Brabo() as brabo:
        await brabo.project(folder).decisions()  # a host has the project open
        start = time.perf_counter()
        await getattr(brabo.project(folder), view)()
        return f"{1000 * (time.perf_counter() - start):.1f}"


async def main(folder):
    await build(folder, 2000)
    print("| View | First ever, ms | First after a restart, ms |\n|---|---|---|")
    for view in ("context", "spend_over_time"):
        print(f"| `{view}` | {await first_call(folder, view)} | {await first_call(folder, view)} |")
    async with Brabo() as brabo, serving(brabo, [folder], 0) as served:
        print("\n| Subscribers | Events delivered | Median delay, ms | 99th percentile, ms |\n|---|---|---|---|")
        print(f"| {SUBSCRIBERS} | {await time_subscribers(brabo, folder, served)} |")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        asyncio.run(subscribe(*sys.argv[1:]))
    else:
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["BRABO_HOME"] = f"{scratch}/home"
            anyio.run(main, Path(scratch).resolve() / "app")
