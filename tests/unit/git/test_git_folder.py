import re
import shlex
import shutil

import pytest
from support.git import Project, refused

from brabo_adapters.contracts.repository import commit_as_person, git, read, write

pytestmark = pytest.mark.anyio


async def assert_stays(project, reason):
    head, files = project.person("rev-parse", "HEAD"), read(project.folder)
    advance = await project.repository.advance_folder()
    assert (advance.refusal, advance.before, advance.after) == (reason, head, head)
    assert advance.detail and "\n" not in advance.detail
    assert (project.person("rev-parse", "HEAD"), read(project.folder)) == (head, files)


def follow(project, message, verb):
    """Run the command that a refusal suggests."""
    command = next(each for each in map(shlex.split, re.findall("`(.*?)`", message)) if verb in each)
    git(project.root, *command[1:])


@pytest.mark.rule("RN-1021")
class TestAdvancing:
    async def test_it_fast_forwards_past_untracked_files(self, project):
        before = project.person("rev-parse", "HEAD")
        merged = await project.land({"new.txt": "new\n"})
        write(project.folder, {"notes.txt": "mine\n"})
        advance = await project.repository.advance_folder()
        assert (advance.before, advance.after, advance.refusal) == (before, merged.merge_commit, "")
        assert read(project.folder) == {"app.txt": "start\n", "new.txt": "new\n", "notes.txt": "mine\n"}

    @pytest.mark.parametrize("switch", ["--create=feature", "--detach"])
    async def test_another_branch_stops_it(self, project, switch):
        await project.land({"new.txt": "new\n"})
        project.person("switch", switch)
        await assert_stays(project, "other_branch")

    async def test_uncommitted_work_stops_it(self, project):
        await project.land({"new.txt": "new\n"})
        write(project.folder, {"app.txt": "edited\n"})
        await assert_stays(project, "dirty_tree")

    async def test_work_hidden_from_status_stops_it(self, project):
        await project.land({"app.txt": "agent\n"})
        project.person("update-index", "--assume-unchanged", "app.txt")
        write(project.folder, {"app.txt": "edited\n"})
        await assert_stays(project, "dirty_tree")

    async def test_a_commit_of_the_persons_stops_it(self, project):
        await project.land({"new.txt": "new\n"})
        commit_as_person(project.folder, {"mine.txt": "mine\n"})
        await assert_stays(project, "diverged")

    @pytest.mark.parametrize("ignored", [True, False])
    @pytest.mark.parametrize(("agents", "persons"), [("x", "x"), ("x/a", "x"), ("x", "x/a"), ("x/a", "x/a")])
    async def test_a_file_in_the_way_stops_it(self, project, agents, persons, ignored):
        await project.land({agents: "agent\n"})
        write(project.folder, {persons: "mine\n", ".gitignore": "x\n" * ignored})
        await assert_stays(project, "untracked_conflict")

    async def test_an_ignored_file_in_a_replaced_folder_stops_it(self, tmp_path):
        project = await Project.adopting(tmp_path, {"config/a": "a\n", ".gitignore": ".env\n"})
        shutil.rmtree(await project.worktree("brabo/landed") / "config")
        await project.land({"config": "now a file\n"})
        write(project.folder, {"config/.env": "mine\n"})
        await assert_stays(project, "untracked_conflict")

    async def test_a_failed_fetch_stops_it(self, project):
        await project.land({"new.txt": "new\n"})
        blob = project.bare("rev-parse", "main:new.txt")
        (project.paths.bare / "objects" / blob[:2] / blob[2:]).unlink()
        await assert_stays(project, "fetch_failed")


async def test_no_hook_or_filter_runs_in_the_folder(project, trap, home):
    worktree = await project.worktree("brabo/landed")
    (worktree / "hooks").mkdir()
    for hook in ("post-merge", "reference-transaction", "post-index-change", "post-checkout"):
        shutil.copy(trap, worktree / "hooks" / hook)
    project.person("config", "core.hooksPath", "hooks")
    project.person("config", "include.path", "../shared.gitconfig")
    (home / ".gitconfig").write_text(f'[filter "global"]\nsmudge = {trap}\n')
    configuration = (
        f'[core]\nfsmonitor = {trap}\n[filter "local"]\nsmudge = {trap}\nclean = {trap}\nrequired\n'
        f'[hook "planted"]\nevent = post-merge\ncommand = {trap}\n'
        '[branch "main"]\nmergeOptions = --squash\n'
    )
    attributes = "a filter=local\nb filter=global\n"
    for files in (
        {"shared.gitconfig": configuration, ".gitattributes": attributes},
        {"a": "a\n", "b": "b\n"},
    ):
        merged = await project.land(files)
        assert (await project.repository.advance_folder()).after == merged.merge_commit
    await project.repository.open()
    assert await project.repository.sync() == merged.merge_commit
    assert read(project.folder).items() >= files.items()


async def test_a_filter_that_cannot_be_switched_off_stops_the_folder(project, trap):
    await project.land({".gitattributes": "* filter=odd=name\n"})
    project.person("config", "filter.odd=name.smudge", str(trap))
    await assert_stays(project, "fetch_failed")


async def test_the_folder_keeps_the_persons_line_endings(project, home):
    (home / ".gitconfig").write_text("[core]\nautocrlf = true\n")
    await project.land({"new.txt": "new\n"})
    await project.repository.advance_folder()
    assert read(project.folder)["new.txt"] == "new\r\n"
    assert read(await project.worktree())["new.txt"] == "new\n"
    await project.land({"new.txt": "newer\n"})
    await project.repository.advance_folder()
    assert read(project.folder)["new.txt"] == "newer\r\n"


async def test_conflicting_commits_are_refused_with_a_way_out(project):
    merged = await project.land({"app.txt": "agent\n"})
    commit_as_person(project.folder, {"app.txt": "person\n"})
    message = await refused("trunk_diverged", project.repository.sync())
    assert project.bare("rev-parse", "main") == merged.merge_commit
    with pytest.raises(AssertionError):
        follow(project, message, "pull")  # stops at the conflict
    resolved = commit_as_person(project.folder, {"app.txt": "both\n"})
    assert await project.repository.sync() == resolved


@pytest.mark.parametrize("way_out", ["pull", "push"])
@pytest.mark.parametrize("rewrite", [("commit", "--amend", "-m", "Reworded"), ("reset", "--hard", "HEAD^")])
async def test_a_rewritten_trunk_is_refused_with_a_way_out(project, rewrite, way_out):
    await project.land({"new.txt": "new\n"})
    await project.repository.advance_folder()
    project.person(*rewrite)
    follow(project, await refused("trunk_diverged", project.repository.sync()), way_out)
    assert await project.repository.sync() == project.person("rev-parse", "HEAD")
