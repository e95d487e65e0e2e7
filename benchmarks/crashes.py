"""SIGKILL a team's process at seeded points, and check that every run ends as an undisturbed one does.

A point is the moment before an append (an effect has happened and has no record), the moment after one, or up to 10 ms
into a git or sandbox process. One kill in 25 is the only one of its run, which must then need no resume from
the person. The other runs are killed ten to thirty times each, four at a time on one store.
Needs the `dev` extra and bubblewrap.

python benchmarks/crashes.py [--kills 200] [--store sqlite|postgres] [--seed 1]
"""

import argparse
import itertools
import multiprocessing.connection
import os
import random
import signal
import sys
import tempfile
import threading
import zlib
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import anyio

sys.path.append(str(Path(__file__).parent.parent / "tests"))
from support.careful_team import CarefulTeam, check_outcome, see_through
from support.postgres import Server
from support.team import BRIEF

from brabo_app import Brabo
from brabo_app.log.project import stream_of
from brabo_app.work.places import project_id

KILLS_A_RUN, KILLS_A_LANE = 10, 50
PROCESSES = multiprocessing.get_context("forkserver")
REAPING = threading.Lock()
"""Starting a process reads the exit status of others, which only one thread may do."""


class Fuse:
    """Kills this process at its nth point, and keeps a diary that the kill does not lose."""

    def __init__(self, points, delay, diary):
        self._passed, self._points, self._delay = itertools.count(1), points, delay
        self._diary = os.open(diary, os.O_WRONLY | os.O_APPEND | os.O_CREAT)

    def attach(self, store):
        append = store.append

        async def appending(stream, records, *, expected):
            self._pass("before an append")
            await append(stream, records, expected=expected)
            for position, record in enumerate(records, expected + 1):
                self._note(f"acknowledged {position} {zlib.crc32(record.data)}")
            self._pass("after an append")

        store.append = appending
        sys.addaudithook(lambda event, _: event == "subprocess.Popen" and self._pass("in a process", self._delay))

    def _pass(self, where, delay=0):
        self._note("point")
        if next(self._passed) == self._points:
            threading.Timer(delay, self._kill, [where]).start() if delay else self._kill(where)

    def _kill(self, where):
        self._note(f"killed {where}")
        os.kill(os.getpid(), signal.SIGKILL)

    def _note(self, line):
        os.write(self._diary, f"{line}\n".encode())


def live(settings, folder, points, delay):
    async def main():
        async with Brabo(environ={}, **settings) as brabo:
            Fuse(points, delay, folder.with_suffix(".diary")).attach(brabo.container.store())
            project = brabo.project(folder)
            await see_through(project, lambda: project.run(BRIEF, auto=True))

    anyio.run(main)


async def examine(settings, folder):
    diary = folder.with_suffix(".diary").read_text().splitlines()
    async with Brabo(environ={}, **settings) as brabo:
        records = await brabo.container.store().read(stream_of(project_id(folder, 1)))
        kept = {f"acknowledged {record.position} {zlib.crc32(record.data)}" for record in records}
        acknowledged = [line for line in diary if line.startswith("acknowledged")]
        assert kept.issuperset(acknowledged), "an acknowledged event is lost"
        resumes = await check_outcome(brabo, folder)
    figures = Counter(line for line in diary if not line.startswith("acknowledged"))
    return figures + Counter({"runs": 1, "acknowledged events, all kept": len(acknowledged), "resumes": resumes})


def one_run(settings, folder, gaps, seeded):
    """`gaps` are the points from each start to its kill. The figures of the run, which has passed every check."""
    for points in itertools.chain(gaps, [0]):
        life = PROCESSES.Process(target=live, args=(settings, folder, points, seeded.uniform(0.001, 0.01)))
        with REAPING:
            life.start()
        multiprocessing.connection.wait([life.sentinel], 900)
        with REAPING:
            if (status := life.exitcode) is None:
                life.kill()
        if status != -signal.SIGKILL:
            break
    assert status == 0, f"{folder.name} ended with {status}"
    return anyio.run(examine, settings, folder)


async def warm_up(settings, folder):
    """Each life is forked from a process that has imported all that a run does, which costs more than a life."""
    async with Brabo(environ={}, **settings) as brabo:
        await see_through(project := brabo.project(folder), lambda: project.run(BRIEF, auto=True))
    packages = ("brabo", "anyio", "cattrs", "detect_secrets", "httpcore", "psycopg", "pytest", "tree_sitter")
    PROCESSES.set_forkserver_preload([name for name in sys.modules if name.startswith(packages)])


def lane(settings, scratch, points, kills, name):
    seeded, total = random.Random(name), Counter()
    folders = (scratch / f"run-{name}-{n}" for n in itertools.count())
    while left := kills - (done := sum(count for what, count in total.items() if what.startswith("killed"))):
        if done * 25 < kills:
            figures = one_run(settings, next(folders), [seeded.randint(1, points)], seeded)
            assert not figures["resumes"], "one crash needed the person's resume"
        else:
            gaps = [seeded.randint(1, 2 * points // KILLS_A_RUN) for _ in range(min(left, 3 * KILLS_A_RUN))]
            figures = one_run(settings, next(folders), gaps, seeded)
        total += figures
    return total


def measure(settings, scratch, kills, seed):
    anyio.run(warm_up, settings, scratch / "warm-up")
    points = one_run(settings, scratch / "undisturbed", [], random.Random())["point"]
    shares = [min(KILLS_A_LANE, kills - start) for start in range(0, kills, KILLS_A_LANE)]
    with ThreadPoolExecutor(4) as lanes:
        names = (f"{seed}-{n}" for n in itertools.count())
        total = sum(lanes.map(partial(lane, settings, scratch, points), shares, names), Counter())
    resumes = total.pop("resumes", 0)
    return {**total, "point": points, "resumes by the person": resumes}


def main():
    options = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--kills", type=int, default=200)
    options.add_argument("--store", choices=["sqlite", "postgres"], action="append")
    options.add_argument("--seed", type=int, default=1)
    options.add_argument("--keep", action="store_true", help="leave the projects on disk")
    given = options.parse_args()
    for store in given.store or ["sqlite", "postgres"]:
        with ExitStack() as stack:
            made = tempfile.mkdtemp() if given.keep else stack.enter_context(tempfile.TemporaryDirectory())
            team = CarefulTeam(scratch := Path(made).resolve())
            stack.enter_context(team.server)
            url = stack.enter_context(Server(durable=True)).url() if store == "postgres" else ""
            print(f"{store}, in {scratch}:" if given.keep else f"{store}:", flush=True)
            figures = measure(team.settings | {"store": url}, scratch, given.kills, given.seed)
        print(f"  {figures.pop('point'):6,} points in an undisturbed run")
        for name, count in sorted(figures.items()):
            print(f"  {count:6,} {name}")


if __name__ == "__main__":
    main()
