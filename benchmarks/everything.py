"""Time every command, facade view and HTTP route, on a small project and on one a hundred times larger.

python benchmarks/everything.py [STORIES]    # with Brabo installed, so that its bytecode is cached
"""

import os
import shlex
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import anyio
import httpx
from projects import build

from brabo_app import Brabo
from brabo_app.cli import main as cli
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


class Walk:
    """Whatever changes the project is timed on a fresh copy of it."""

    def __init__(self, scratch, stories):
        self.live, self.kept = scratch / "live", scratch / "kept"
        self.folder, self.times = self.live / "app", {}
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
        start = time.perf_counter()
        done = subprocess.run(line, stdout=output, stderr=subprocess.PIPE, text=True)
        assert done.returncode in codes, f"{words}: {done.stderr}"
        return 1000 * (time.perf_counter() - start)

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
        async with Brabo() as brabo, serving(brabo, [self.folder], 0) as served:
            base, headers = f"{served.url}/api/projects/app/", {"authorization": f"Bearer {served.token}"}
            async with httpx.AsyncClient(base_url=base, headers=headers, trust_env=False, timeout=120) as client:
                await client.get("decisions")  # a host has the project open
                sent = {"params": given} if row.verb == "GET" else {"json": given}
                times = []
                for _ in range(READINGS if row.verb == "GET" else 1):
                    start = time.perf_counter()
                    answer = await client.request(row.verb, row.path[1:].format(**values), **sent)
                    times.append(1000 * (time.perf_counter() - start))
                assert answer.status_code < 500, answer.text
            self.times[f"`{row.verb} {row.path}`{' (refused)' * answer.is_error}"] = statistics.median(times)
            if row.verb == "GET" and answer.is_success and (view := getattr(brabo.project(self.folder), name, None)):
                start = time.perf_counter()
                await view(**given, **{key: value for key, value in values.items() if f"{{{key}}}" in row.path})
                self.times[f"`project.{name}()`"] = 1000 * (time.perf_counter() - start)

    def routes(self):
        self.restore()
        for row in sorted(ROUTES, key=lambda row: row.verb != "GET"):
            if row.method.__name__ not in WAIT_FOR_A_MODEL:
                if row.verb != "GET":
                    self.restore()
                anyio.run(self.route, row)


def main(stories):
    timed = {words.split()[0] for words in (*READING, *WHOLE_LOG, *CHANGING, *REFUSED, *OF_THE_MACHINE)}
    assert not (left := cli.commands.keys() - timed - NOT_TIMED.keys()), f"not walked: {left}"
    walks = []
    for size in (stories // 100, stories):
        with tempfile.TemporaryDirectory() as scratch:
            walks.append(walk := Walk(Path(scratch).resolve(), size))
            walk.commands()
            walk.routes()
    small, large = walks
    print(f"| ms | {small.events:,} events | {large.events:,} events |\n|---|---|---|")
    for name in sorted(large.times, key=large.times.get, reverse=True):
        print(f"| {name} | {small.times.get(name, float('nan')):.0f} | {large.times[name]:.0f} |")
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", "import asyncio"], check=True)
    print(f"| Floor: `python -c 'import asyncio'` | {1000 * (time.perf_counter() - start):.0f} | |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 2000)
