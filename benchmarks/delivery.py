"""Delivery through the facade, on real git and in bubblewrap, with a scripted model over HTTP.

python benchmarks/delivery.py conflicts [TASKS]   five developers, whose tasks all add a line to one file
python benchmarks/delivery.py claims [FILES]      the time from a claim to its pull request, in a large repository
"""

import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import anyio

sys.path.append(str(Path(__file__).parents[1] / "tests"))

from support.delivery import conflicting_tasks, damage, existing
from support.team import BRIEF, Team

CLAIMS = 10


async def conflicts(team, count=40):
    conflicting_tasks(team, count)
    start = time.perf_counter()
    status = await team.finish()
    seconds, problems = time.perf_counter() - start, await damage(team, status)
    returned = [each for each in await team.events("task.returned") if "conflict" in each.request]
    print(f"{count} tasks, {len(returned)} conflicts resolved, {seconds:.0f} s; damage: {problems or 'none'}")
    return bool(problems)


async def claims(team, count=5000):
    """The scripted model's two replies and one sandboxed command are counted as Brabo's own time."""
    existing(team, {f"src/p{n % 250}/m{n}.py": f"value = {n}\n" * 100 for n in range(count)})
    team.tasks = {f"T{n + 1}": "core" for n in range(CLAIMS + 1)}
    clocks = {}

    def note(entry):
        if entry.event.type in ("task.claimed", "pr.opened"):
            clocks.setdefault(entry.event.task, []).append({"wall": entry.at, "CPU": sum(os.times()[:4])})

    for id in team.tasks:  # a run for each, which is the dearest way
        await team.project.run(BRIEF, auto=True, on_event=note)
        assert (await team.project.merge(id)).merged
    for clock in ("wall", "CPU"):
        first, *rest = (1000 * (opened[clock] - claimed[clock]) for claimed, opened in clocks.values())
        spread = f"best {min(rest):.0f}, median {statistics.median(rest):.0f}, worst {max(rest):.0f}"
        print(f"claim to pull request, {count} files, {clock} ms: first {first:.0f}, then {spread}")
    return False


async def main(scenario, *size):
    with tempfile.TemporaryDirectory() as scratch:
        team = Team(Path(scratch))
        team.settings.setdefault("sandbox", "bubblewrap")
        with team.server:
            try:
                return await {"conflicts": conflicts, "claims": claims}[scenario](team, *map(int, size))
            finally:
                await team.restart()


if __name__ == "__main__":
    sys.exit(anyio.run(main, *sys.argv[1:]) if sys.argv[1:] else __doc__)
