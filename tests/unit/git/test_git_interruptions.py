"""Crashes, cancellations and other processes."""

import asyncio
import os
import sys
from contextlib import contextmanager, suppress

import anyio
import pytest

from brabo_adapters.contracts.repository import commit_as_person, read, write
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.process import Git, execute
from brabo_core.errors import InfraError
from brabo_core.ports.git import PullRequestState

pytestmark = pytest.mark.anyio

MERGER = """
import sys
from pathlib import Path
import anyio
from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository
from brabo_core.errors import Refusal
from brabo_core.ports.repository import RepositoryPaths

async def main(count, *paths):
    paths = RepositoryPaths(*map(Path, paths))
    repository, host = GitRepository(paths), LocalGitHost(paths)
    while (paths.folder / "app.txt").read_text().count("dev") < int(count):
        for pull in await host.list():
            if pull.state == "open":
                await repository.sync()
                await repository.check_out("merge", pull.head, with_trunk=True)
                try:
                    await host.merge(pull.number, pull.head, "person")
                except Refusal as refusal:
                    assert refusal.code in ("merge_conflict", "head_changed")
                assert not (await repository.advance_folder()).refusal
        await anyio.sleep(0.02)

anyio.run(main, *sys.argv[1:])
"""


class Crash(Exception):
    pass


@contextmanager
def crashing(owner, method, *, after):
    real = getattr(owner, method)

    def crash(*arguments, **keywords):
        if after:
            real(*arguments, **keywords)
        raise Crash

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Crash):
        patch.setattr(owner, method, crash)
        yield


@pytest.mark.parametrize("trunk_moved", [True, False])
async def test_a_crash_during_a_merge_is_healed_from_the_trunk(project, trunk_moved):
    pull = await project.propose({"a.txt": "a\n"})
    with crashing(Bare, "move", after=trunk_moved):
        await project.host.merge(pull.number, pull.head, "person")
    assert ((await project.host.get(pull.number)).state is PullRequestState.MERGED) == trunk_moved
    merged = await project.host.merge(pull.number, pull.head, "person")
    assert project.bare("rev-list", "--merges", "main") == merged.merge_commit


async def test_a_merge_never_overwrites_a_trunk_that_moved_under_it(project, monkeypatch):
    pull, other = await project.propose({"a.txt": "a\n"}), await project.commit_on("brabo/b", {"b.txt": "b\n"})
    commit = Bare.commit

    def commit_and_move_the_trunk(*arguments):
        project.bare("update-ref", "refs/heads/main", other)
        return commit(*arguments)

    with monkeypatch.context() as patch, pytest.raises(InfraError):
        patch.setattr(Bare, "commit", commit_and_move_the_trunk)
        await project.host.merge(pull.number, pull.head, "person")
    await project.host.merge(pull.number, pull.head, "person")
    assert project.bare("ls-tree", "--name-only", "main").split() == ["a.txt", "app.txt", "b.txt"]


@pytest.mark.parametrize("branch_moved", [True, False])
async def test_a_commit_retried_after_a_crash_is_made_once(project, branch_moved):
    write(await project.worktree(), {"a.txt": "a\n"})
    with crashing(Bare, "move", after=branch_moved):
        await project.commit()
    assert await project.commit() == project.bare("rev-list", "main..brabo/t1")


async def test_an_interrupted_switch_leaves_nothing_that_passes_for_work(project):
    await project.commit_on("brabo/t1", {"first.txt": "1\n"})
    with crashing(Bare, "move", after=False):
        await project.worktree("brabo/t2")
    assert set(read(await project.worktree("brabo/t1"))) == {"app.txt", "first.txt"}


async def test_an_interrupted_abort_is_finished(project):
    await project.commit_on("brabo/t1", {"app.txt": "mine\n"})
    await project.land({"app.txt": "theirs\n"})
    await project.worktree()
    with crashing(Git, "entries", after=False):
        await project.repository.abort_merge("dev")
    staged = await project.repository.stage("dev")
    assert (staged.files, staged.unresolved) == ((), ())


async def test_stale_lock_files_block_nothing(project):
    await project.propose({"a.txt": "a\n"})
    bare = project.paths.bare
    locked = [path for path in (*bare.glob("refs/**/*"), *bare.glob("brabo/*.index")) if path.is_file()]
    for path in (*locked, *(bare / name for name in ("HEAD", "config", "packed-refs", "shallow"))):
        path.with_name(f"{path.name}.lock").touch()
    commit_as_person(project.folder, {"b.txt": "b\n"})
    await project.repository.open()
    await project.repository.sync()
    await project.land({"a.txt": "again\n"}, "brabo/t1")
    await project.repository.advance_folder()
    assert read(project.folder) == {"app.txt": "start\n", "a.txt": "again\n", "b.txt": "b\n"}


async def test_cancelling_at_any_moment_breaks_nothing(project):
    for number in range(8):
        branch, files = f"brabo/t{number}", {f"{number}.txt": "x\n"}
        task = asyncio.create_task(project.propose(files, branch))
        await asyncio.sleep(number * 0.02)
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task
        await project.land(files, branch)
    assert len(project.bare("ls-tree", "--name-only", "main").split()) == 9
    project.bare("fsck", "--strict")


def test_children_are_outside_the_terminals_session():
    session = execute([sys.executable, "-c", "import os; print(os.getsid(0))"], {}).output
    assert int(session) != os.getsid(0)


async def test_five_developers_and_a_second_process_lose_nothing(project):
    repository, host, paths = project.repository, project.host, project.paths

    async def develop(name):
        branch = f"brabo/{name}"
        while True:
            await repository.sync()
            worktree = (await repository.work_on(name, branch)).path
            lines = {each for each in read(worktree)["app.txt"].splitlines() if each[0] not in "<=>"}
            if name in project.bare("show", "main:app.txt"):
                return
            write(worktree, {"app.txt": "\n".join(sorted({*lines, name})) + "\n"})
            await repository.stage(name)
            head = await repository.commit(name, "Sign", f"{name}[bot]")
            await host.push(branch, head)
            await host.open(branch, "Sign", "", f"{name}[bot]")
            while await repository.contains_trunk(head) and name not in project.bare("show", "main:app.txt"):
                await anyio.sleep(0.05)

    with anyio.fail_after(90):
        async with anyio.create_task_group() as group:
            command = [sys.executable, "-c", MERGER, "5", paths.folder, paths.bare, paths.worktrees]
            group.start_soon(anyio.run_process, command)
            for number in range(5):
                group.start_soon(develop, f"dev{number}")
    assert read(project.folder)["app.txt"].splitlines() == [*(f"dev{n}" for n in range(5)), "start"]
