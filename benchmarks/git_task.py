"""Git's share of one task, from claim to pull request, on the local host: python benchmarks/git_task.py [FILES]"""

import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import anyio

from brabo_adapters.contracts.repository import git, write
from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository
from brabo_core.ports.repository import RepositoryPaths

TASKS = 15


async def main(root, count):
    paths = RepositoryPaths(root / "app", root / "app.git", root / "trees")
    write(paths.folder, {f"src/p{n % 250}/m{n}.py": f"value = {n}\n" * 100 for n in range(count)})
    for command in (("init",), ("add", "--all"), ("commit", "--message", "Start")):
        git(paths.folder, *command)
    repository, host, seconds = GitRepository(paths), LocalGitHost(paths), defaultdict(list)
    await repository.open()
    await repository.work_on("dev", "brabo/first")
    await anyio.sleep(1)  # git rereads files that are as new as its index

    async def timed(step, call):
        start, cpu = time.perf_counter(), sum(os.times()[:4])
        result = await call
        seconds[step].append((time.perf_counter() - start, sum(os.times()[:4]) - cpu))
        return result

    async def task(branch, n):
        await timed("sync", repository.sync())
        worktree = await timed("work_on", repository.work_on("dev", branch))
        write(worktree.path, {f"src/p{n}/m{n}.py": "changed = True\n", f"tests/test_{n}.py": "assert True\n"})
        await timed("stage", repository.stage("dev"))
        head = await timed("commit", repository.commit("dev", "Change", "dev[bot]"))
        await timed("changes", repository.changes(head))
        await timed("push", host.push(branch, head))
        return await timed("open", host.open(branch, "Change", "", "dev[bot]"))

    for n in range(TASKS):
        pull = await timed("task", task(f"brabo/t{n}", n))
        await host.merge(pull.number, pull.head, "person")
    for step, times in seconds.items():
        wall, cpu = zip(*times, strict=True)
        figures = (min(wall), statistics.median(wall), statistics.mean(cpu))
        print("{:8} best {:4.0f} ms, median {:4.0f} ms, CPU {:4.0f} ms".format(step, *(1000 * f for f in figures)))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        anyio.run(main, Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 5000)
