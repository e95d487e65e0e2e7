"""Second processes that a test may pause or kill."""

import asyncio
import os
import sys
import textwrap
from contextlib import suppress

import anyio
import pytest


class Program:
    def __init__(self, process):
        self._process = process

    async def line(self):
        with anyio.fail_after(60):
            return (await self._process.stdout.readline()).decode().strip()

    def tell(self):
        self._process.stdin.write(b"\n")

    def signal(self, number):
        os.kill(self._process.pid, number)

    async def status(self):
        with anyio.fail_after(60):
            return await self._process.wait()


@pytest.fixture
async def start_program():
    """Runs the body of an async function, after a preamble, with `url` set."""
    processes = []

    async def start(preamble, body, url):
        main = textwrap.indent(textwrap.dedent(body), "    ")
        source = f"import asyncio, sys\n{preamble}\nasync def main(url):\n{main}\nasyncio.run(main(sys.argv[1]))"
        pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE}
        processes.append(await asyncio.create_subprocess_exec(sys.executable, "-u", "-c", source, url, **pipes))
        return Program(processes[-1])

    yield start
    for process in processes:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.02)
