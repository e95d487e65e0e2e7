"""Three `brabo worker` processes carry scripted projects through faults, and each must end as an undisturbed one does.

While they work, one worker is killed, another is paused until its jobs have been taken over, and PostgreSQL is stopped
with no checkpoint and started again. Needs the `dev` extra and bubblewrap.

python benchmarks/cluster.py [--projects 50] [--lease 10]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, contextmanager
from pathlib import Path

import anyio

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.careful_team import CarefulTeam, check_outcome, see_through
from support.postgres import Server, sql
from support.team import BRIEF

from brabo_app import Brabo

EVENTS_A_PROJECT = 200
"""About as many as one has before its merges."""
_JOBS = """
    SELECT worker_id, count(*) FROM brabo_queue.procrastinate_jobs
    WHERE status = 'doing' AND args ->> 'kind' IN ('turn', 'develop', 'qa') GROUP BY 1
"""
_WORKERS = "SELECT max(id) FROM brabo_queue.procrastinate_workers"


@contextmanager
def worker(settings):
    environment = {f"BRABO_{name.upper()}": str(settings[name]) for name in ("home", "store", "queue")}
    command = [sys.executable, "-m", "brabo_app", "worker"]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("BRABO_")}
    with subprocess.Popen(command, env=inherited | environment, stdout=subprocess.PIPE) as process:
        try:
            assert process.stdout.readline() == b"Working.\n"
            yield process
        finally:
            process.send_signal(signal.SIGCONT)
            process.terminate()


class Faults:
    def __init__(self, server, workers, lease, progress):
        self._server, self._workers, self._lease, self._progress = server, workers, lease, progress
        self.figures = {}

    def strike(self):
        killed, paused, _ = self._workers
        self._reach(0.15)
        self.figures["agents' jobs on the killed worker"] = self._freeze(killed)
        killed.kill()
        self._reach(0.4)
        self.figures["agents' jobs on the paused worker"] = self._freeze(paused)
        _until(lambda: not self._jobs_of(paused))
        time.sleep(self._lease)  # for their new worker to take their locks
        paused.send_signal(signal.SIGCONT)
        self._reach(0.7)
        self.figures["agents' jobs running at PostgreSQL's restart"] = sum(map(self._jobs_of, self._workers))
        self._server.restart(crash=True)

    def _reach(self, share):
        _until(lambda: self._progress() >= share)

    def _freeze(self, process):
        """Stop it at a moment when it runs agents' turns, and say how many."""
        while self._progress() < 1:
            process.send_signal(signal.SIGSTOP)
            if jobs := self._jobs_of(process):
                return jobs
            process.send_signal(signal.SIGCONT)
            time.sleep(0.02)
        raise AssertionError("The projects ended before the worker had a job.")

    def _jobs_of(self, process):
        return dict(sql(self._server.url(), _JOBS)).get(self._workers[process], 0)


def _until(condition):
    deadline = time.monotonic() + 1800
    while not condition():
        assert time.monotonic() < deadline, "The projects have stopped."
        anyio.from_thread.check_cancelled()
        time.sleep(0.05)


async def carry(settings, folders, server, workers, lease):
    """The host's code, which is that of the crash benchmark on one machine."""
    seen = defaultdict(list)
    events = EVENTS_A_PROJECT * len(folders)
    faults = Faults(server, workers, lease, lambda: sum(map(len, list(seen.values()))) / events)

    async def host(folder):
        project = brabo.project(folder)
        await see_through(project, lambda: project.run(BRIEF, auto=True, on_event=seen[folder].append))

    async with Brabo(environ={}, **settings) as brabo:
        started = time.monotonic()
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(anyio.to_thread.run_sync, faults.strike)
            for folder in folders:
                tasks.start_soon(host, folder)
        figures = Counter({"seconds": round(time.monotonic() - started), **faults.figures})
        for folder in folders:
            entries = [entry async for entry in brabo.project(folder).log()]
            assert all(entries[each.position - 1] == each for each in seen[folder]), "an acknowledged event is lost"
            figures["projects finished"] += 1
            figures["events"] += len(entries)
            figures["automatic resumes"] += sum(getattr(entry.event, "resumed", False) for entry in entries)
            figures["resumes by the person"] += await check_outcome(brabo, folder)
    return figures


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--projects", type=int, default=50)
    options.add_argument("--lease", type=float, default=10, help="seconds")
    given = options.parse_args()
    with ExitStack() as stack:
        team = CarefulTeam(scratch := Path(stack.enter_context(tempfile.TemporaryDirectory())).resolve())
        stack.enter_context(team.server)
        server = stack.enter_context(Server(durable=True))
        settings = team.settings | {"store": f"{server.url()}?lease_seconds={given.lease}", "queue": "procrastinate"}
        workers = {}
        for _ in range(3):
            process = stack.enter_context(worker(settings))
            while (latest := sql(server.url(), _WORKERS)[0][0]) in (None, *workers.values()):
                time.sleep(0.05)
            workers[process] = latest
        folders = [scratch / f"project-{n}" for n in range(given.projects)]
        figures = anyio.run(carry, settings, folders, server, workers, given.lease)
        assert [process.poll() for process in workers] == [-signal.SIGKILL, None, None], "a worker has died"
    for name, count in figures.items():
        print(f"{count:8,} {name}")


if __name__ == "__main__":
    main()
