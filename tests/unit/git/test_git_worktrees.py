import shutil

import pytest
from support.git import Project, refused

from brabo_adapters.contracts.repository import commit_as_person, git, read, write
from brabo_adapters.git import diffs
from brabo_adapters.git.worktree import MAX_FILE_BYTES

pytestmark = pytest.mark.anyio


@pytest.mark.rule("RN-761")
async def test_a_dependency_folder_is_staged_only_where_the_trunk_tracks_it(tmp_path):
    project = await Project.adopting(tmp_path, {"vendor/old.go": "old\n", ".gitignore": "venv/\n"})
    worktree = await project.worktree()
    names = ["vendor/new.go", "vendor/__pycache__/a", "web/vendor/a", "venv/a", "bin/target"]
    write(worktree, {".gitignore": "venv/\n!vendor/\n", **dict.fromkeys(names, "x\n")})
    (worktree / "node_modules").symlink_to("web")
    staged = await project.repository.stage("dev")
    assert staged.files == (".gitignore", "bin/target", "vendor/new.go")
    assert staged.left_out == ("node_modules", "vendor/__pycache__", "web/vendor")


@pytest.mark.rule("RN-761")
async def test_changes_name_the_dependency_folders_that_the_trunk_lacks(tmp_path):
    project = await Project.adopting(tmp_path, {"vendor/old.go": "old\n"})
    project.person("switch", "--create", "side")
    head = commit_as_person(project.folder, {"vendor/new.go": "x\n", "web/node_modules/a/deps/b.js": "x\n"})
    project.person("push", str(project.paths.bare), "side")
    assert (await project.repository.changes(head)).dependency_folders == ("web/node_modules",)


async def test_a_staged_file_that_is_then_ignored_stays_out(project):
    worktree = await project.worktree()
    write(worktree, {"key.pem": "secret\n"})
    assert (await project.repository.stage("dev")).files == ("key.pem",)
    write(worktree, {".gitignore": "key.pem\napp.txt\n", "app.txt": "still tracked\n"})
    assert (await project.repository.stage("dev")).files == (".gitignore", "app.txt")


async def test_only_what_both_branches_ignore_carries_over(tmp_path):
    project = await Project.adopting(tmp_path, {".gitignore": "cache\n"})
    write(await project.worktree(), {".gitignore": "cache\nprivate\n", "private": "x", "a/cache": "x"})
    await project.commit()
    assert set(read(await project.worktree("brabo/t2"))) == {".gitignore", "a/cache"}


async def test_deletions_modes_and_replacements_are_staged(tmp_path):
    project = await Project.adopting(tmp_path, {name: name for name in ("gone", "run", "file", "folder/a")})
    worktree = await project.worktree()
    for name in ("gone", "file"):
        (worktree / name).unlink()
    shutil.rmtree(worktree / "folder")
    write(worktree, {"file/a": "1", "folder": "2"})
    (worktree / "run").chmod(0o755)
    copy = (await project.repository.check_out("qa", await project.commit())).path
    assert read(copy) == {"file/a": "1", "folder": "2", "run": "run"}
    assert (copy / "run").stat().st_mode & 0o100


async def test_added_lines_are_not_confused_by_content_that_looks_like_a_diff(project):
    lines = ["++ b/other", "@@ -1 +9 @@", "diff --git a/x b/x", "a\rb\x0cc", "no newline"]
    write(await project.worktree(), {"a b.patch": "\n".join(lines), "image": "\0binary\n"})
    expected = [("a b.patch", number, text) for number, text in enumerate(lines, 1)]
    assert (await project.repository.stage("dev")).added == expected
    assert (await project.repository.changes(await project.commit())).added == expected


async def test_markers_copied_to_another_file_are_not_committed(project):
    await project.commit_on("brabo/t1", {"app.txt": "mine\n"})
    await project.land({"app.txt": "theirs\n"})
    worktree = await project.worktree()
    await refused("conflict_markers", project.repository.commit("dev", "Unstaged", "dev[bot]"))
    (worktree / "app.txt").rename(worktree / "app.bak")
    await refused("conflict_markers", project.commit())
    await project.repository.abort_merge("dev")
    assert "app.bak" in await refused("conflict_markers", project.commit())


async def test_a_merge_resolved_to_the_branchs_own_side_is_still_concluded(project):
    head = await project.commit_on("brabo/t1", {"app.txt": "mine\n"})
    trunk = (await project.land({"app.txt": "theirs\n"})).merge_commit
    assert (await project.repository.check_out("qa", head, with_trunk=True)).conflicts == ("app.txt",)
    merge = await project.commit_on("brabo/t1", {"app.txt": "mine\n"})
    assert project.bare("log", "-1", "--format=%P", merge) == f"{head} {trunk}"


async def test_a_merge_follows_renames_and_reports_conflicts_that_have_no_markers(tmp_path):
    text = "".join(f"line {number}\n" for number in range(20))
    project = await Project.adopting(tmp_path, {"old": text, "deleted": "x\n", "image": "\0a", "same": "s"})
    await project.commit_on("brabo/t1", {"old": text + "mine\n", "deleted": "edited\n", "image": "\0b"})
    project.person("mv", "old", "new")
    project.person("rm", "deleted")
    commit_as_person(project.folder, {"image": "\0c"})
    await project.repository.sync()
    worktree = await project.repository.work_on("dev", "brabo/t1")
    assert worktree.conflicts == ("deleted", "image")
    assert read(worktree.path) == {"new": text + "mine\n", "deleted": "edited\n", "image": "\0b", "same": "s"}
    assert await project.repository.contains_trunk(await project.commit())


async def test_a_branch_that_another_developer_moved_is_picked_up(project):
    await project.commit_on("brabo/t1", {"first": "1"})
    write((await project.repository.work_on("other", "brabo/t1")).path, {"second": "2"})
    await project.repository.stage("other")
    await project.repository.commit("other", "Continue", "other[bot]")
    assert set(read(await project.worktree())) == {"app.txt", "first", "second"}


async def test_git_in_a_worktree_finds_no_repository_above_it(project):
    git(project.root, "init")
    worktree = await project.worktree()
    assert git(worktree, "rev-parse", "--absolute-git-dir") == str(worktree / ".git")


async def test_a_huge_file_is_refused_by_name_and_kept(project):
    with (await project.worktree() / "dump.bin").open("wb") as file:
        file.truncate(MAX_FILE_BYTES + 1)
    assert "dump.bin" in await refused("change_too_large", project.repository.stage("dev"))
    assert (await project.worktree() / "dump.bin").exists()


@pytest.mark.parametrize("limit", ["MAX_DIFF_BYTES", "MAX_ADDED_LINES"])
async def test_a_huge_diff_is_refused(project, monkeypatch, limit):
    head = await project.commit_on("brabo/t1", {"a.csv": "row\n" * 50_000})
    monkeypatch.setattr(diffs, limit, 1000)
    await refused("change_too_large", project.repository.changes(head))
    await refused("change_too_large", project.commit_on("brabo/t1", {"b.csv": "row\n" * 50_000}))
    assert await project.repository.commit("dev", "Nothing was staged", "dev[bot]") == head


@pytest.mark.parametrize("id", ["0" * 40, "main", "HEAD:app.txt\n"])
async def test_content_is_read_only_by_a_listed_id(project, id):
    await refused("unknown_content", project.repository.contents([id]))
