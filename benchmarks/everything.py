"""Time every command, facade view, HTTP route and console page, on a small project and on one a hundred times larger.

python benchmarks/everything.py [STORIES] [--cpu]    # with Brabo installed, so that its bytecode is cached

With --cpu the clock is the CPU time of this process and its children, for a machine that has other work.
"""

import multiprocessing
import os
import resource
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import httpx
from projects import build

from brabo_app import Brabo, Project, Refusal
from brabo_app.cli import main as cli
from brabo_app.web.console.pages import PAGES, PARTS
from brabo_app.web.local import serving
from brabo_app.web.table import ROUTES

READINGS = 5
READING = (
    "status", "inbox", "backlog", "backlog --json", "rules", "decisions", "questions --all", "cost", "metrics", "prs",
    "prs --all", "diff T2", "insights", "sandbox", "policy check ls", "search 'free slots'", "log --type task.blocked",
)  # fmt: skip
WHOLE_LOG = ("log --json", "export", "verify")
CHANGING = (
    "answer Q2 Yes", "approve A999999", "deny A999999", "merge T2", "reject T2 Again", "cancel T2", "unblock T3",
    "retry", "close", "edit S3 --title New", "archive S3 Unwanted", "promote S3", "handoff staff", "network on",
    "sandbox stop", "forget-me", "docs",
)  # fmt: skip
REFUSED = ("rearm", "resume-gate T2", "reopen", "stop po", "continue po", "ticket")
"""The project gives these nothing to act on. They open it and apply their rule, as they would before one write."""
OF_THE_MACHINE = ("--help", "plugins", "doctor --sandbox bubblewrap")
NOT_TIMED = {
    **dict.fromkeys(("run", "task", "demo", "chat", "consult", "models"), "it waits for a model's provider"),
    **dict.fromkeys(("serve", "worker", "runner"), "it runs until it is stopped"),
    "import": "timed after export, on its output",
}
IN_PATHS = {
    "task": "T2", "agent": "po", "story": "S3", "question": "Q2", "id": "A999999", "search": "K1", "role": "po",
    "position": "1", "index": "0",
}  # fmt: skip
GIVEN = {
    "search": {"query": "free slots"}, "check_command": {"command": "ls"}, "answer": {"text": "Yes"},
    "send": {"text": "Hello"}, "hand_off": {}, "edit_story": {"title": "New"}, "archive_story": {"reason": "Unwanted"},
    "reject": {"comment": "Again"}, "set_network": {"granted": True}, "rate_hit": {"hit": 1, "useful": True},
    "decide_hypothesis": {"accepted": True}, "roll_back_instructions": {"version": 0},
}  # fmt: skip
WAIT_FOR_A_MODEL = ("start_run", "start_task", "chat", "consult", "continue_turn")
FURTHER_IN = (
    "team?agent=dev&session=T5", "backlog?finished=50&rule=R2", "reviews?pull=1", "board?lane-done=50",
    "spend?by-task=50",
)  # fmt: skip
OF_A_PART = {"diff": "?task=T2&commit={commit}", "hits": "?query=free+slots"}


def now():
    """In ms."""
    if "--cpu" in sys.argv:
        return 1000 * (time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))
    return 1000 * time.perf_counter()


async def timed(call, later=READINGS):
    """The first call's time, the median of the later ones, and the last answer."""
    times = []
    for _ in range(1 + later):
        start = now()
        answer = await call()
        times.append(now() - start)
    return times[0], statistics.median(times[1:] or times), answer


def in_a_new_process(function, *arguments):
    """So that a first call pays for its imports, and finds nothing that another left in memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(anyio.run, function, *arguments).result()


@asynccontextmanager
async def host(folder):
    """A client of a host that has the project open."""
    async with Brabo() as brabo, serving(brabo, [folder], 0) as served:
        headers = {"authorization": f"Bearer {served.token}"}
        async with httpx.AsyncClient(base_url=served.url, headers=headers, trust_env=False, timeout=120) as client:
            await client.get("/api/projects/app/decisions")
            yield client


async def time_view(folder, name, arguments):
    async with Brabo() as brabo:
        await (project := brabo.project(folder)).decisions()
        try:
            return (await timed(lambda: getattr(project, name)(**arguments)))[:2]
        except Refusal:  # the project has nothing for it, as with an attachment
            return None


async def time_page(folder, address):
    async with host(folder) as client:
        if "{commit}" in address:
            address = address.format(**(await client.get("/api/projects/app/pull-requests")).json()[0])
        first, later, answer = await timed(lambda: client.get(f"/projects/app/{address}"))
    assert answer.status_code == 200, answer.text
    return first, later, len(answer.content) / 1000


class Walk:
    """Whatever changes the project is timed on a fresh copy of it."""

    def __init__(self, scratch, stories):
        self.live, self.kept = scratch / "live", scratch / "kept"
        self.folder, self.times, self.firsts, self.sizes = self.live / "app", {}, {}, {}
        os.environ["BRABO_HOME"] = str(self.live / "home")
        self.events = anyio.run(build, self.folder, stories)
        self.command("search slots")  # the first builds the index
        shutil.copytree(self.live, self.kept, symlinks=True)

    def restore(self):
        shutil.rmtree(self.live)
        shutil.copytree(self.kept, self.live, symlinks=True)
        os.sync()

    def command(self, words, *, in_folder=True, output=subprocess.DEVNULL, codes=(0,)):
        line = [Path(sys.executable).with_name("brabo"), *shlex.split(words), *["--dir", self.folder] * in_folder]
        start = now()
        done = subprocess.run(line, stdout=output, stderr=subprocess.PIPE, text=True)
        assert done.returncode in codes, f"{words}: {done.stderr}"
        return now() - start

    def commands(self):
        for words in READING:
            self.times[f"`brabo {words}`"] = statistics.median(self.command(words) for _ in range(READINGS))
        for words in OF_THE_MACHINE:
            self.times[f"`brabo {words}`"] = self.command(words, in_folder=False, codes=(0, 1))
        for words in WHOLE_LOG:
            with (self.live / words.split()[0]).open("wb") as output:
                self.times[f"`brabo {words}` (the whole log)"] = self.command(words, output=output)
        importing = f"import --trust {self.live / 'export'} --store sqlite:///{self.live / 'other.db'}"
        self.times["`brabo import` (the whole log)"] = self.command(importing, in_folder=False)
        for words in REFUSED:
            self.times[f"`brabo {words}` (refused)"] = self.command(words, codes=(1,))
        for words in CHANGING:
            self.restore()
            self.times[f"`brabo {words}`"] = self.command(words)

    async def route(self, row):
        name, given = row.method.__name__, GIVEN.get(row.method.__name__, {})
        values = IN_PATHS | {"unblock": {"task": "T3"}, "hand_off": {"agent": "staff"}}.get(name, {})
        address, reads = f"/api/projects/app{row.path.format(**values)}", row.verb == "GET"
        sent = {"params": given} if reads else {"json": given}
        async with host(self.folder) as client:
            _, later, answer = await timed(lambda: client.request(row.verb, address, **sent), READINGS * reads)
        assert answer.status_code < 500, answer.text
        self.times[f"`{row.verb} {row.path}`{' (refused)' * answer.is_error}"] = later

    def views(self):
        self.restore()
        rows = {row.method.__name__: row for row in ROUTES if row.verb == "GET"}
        # The context keeps what it read in the store, so it is timed again as the next process finds it.
        for name, note in (*((name, "") for name in rows if hasattr(Project, name)), ("context", " (after a restart)")):
            in_path = {key: value for key, value in IN_PATHS.items() if f"{{{key}}}" in rows[name].path}
            arguments = {key: int(value) if value.isdecimal() else value for key, value in in_path.items()}
            if times := in_a_new_process(time_view, self.folder, name, arguments | GIVEN.get(name, {})):
                label = f"`project.{name}()`{note}"
                self.firsts[label], self.times[label] = times

    def pages(self):
        self.restore()
        for address in (*PAGES, *FURTHER_IN, *(f"parts/{part}{OF_A_PART.get(part, '')}" for part in PARTS)):
            label = f"Console: `{address}`"
            self.firsts[label], self.times[label], self.sizes[label] = in_a_new_process(time_page, self.folder, address)

    def routes(self):
        self.restore()
        for row in sorted(ROUTES, key=lambda row: row.verb != "GET"):
            if row.method.__name__ not in WAIT_FOR_A_MODEL:
                if row.verb != "GET":
                    self.restore()
                anyio.run(self.route, row)


def main(stories):
    walked = {words.split()[0] for words in (*READING, *WHOLE_LOG, *CHANGING, *REFUSED, *OF_THE_MACHINE)}
    assert not (left := cli.commands.keys() - walked - NOT_TIMED.keys()), f"not walked: {left}"
    walks = []
    for size in (stories // 100, stories):
        with tempfile.TemporaryDirectory() as scratch:
            walks.append(walk := Walk(Path(scratch).resolve(), size))
            walk.commands()
            walk.views()
            walk.pages()
            walk.routes()
    small, large = walks
    both = f"{small.events:,} events | {large.events:,} events"
    print(f"| ms | {both} | First call, small | First call, large | kB, small | kB, large |\n{'|---' * 7}|")
    for name in sorted(large.times, key=large.times.get, reverse=True):
        measures = ((small.times, large.times), (small.firsts, large.firsts), (small.sizes, large.sizes))
        cells = [f"{each[name]:.0f}" if name in each else "" for pair in measures for each in pair]
        print(f"| {name} | {' | '.join(cells)} |")
    start = now()
    subprocess.run([sys.executable, "-c", "import asyncio"], check=True)
    print(f"| Floor: `python -c 'import asyncio'` | {now() - start:.0f} |{' |' * 5}")


if __name__ == "__main__":
    main(next((int(each) for each in sys.argv[1:] if each != "--cpu"), 2000))
