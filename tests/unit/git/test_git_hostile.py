"""What an agent can leave in a worktree. The `trap` fixture fails a test in which it was run."""

import os
import shutil
import sys

import pytest
from support.git import Project, refused

from brabo_adapters.contracts.repository import commit_as_person, git, read, write
from brabo_adapters.git import process

pytestmark = pytest.mark.anyio


@pytest.fixture(autouse=True)
def a_blocked_git_fails_soon(monkeypatch):
    monkeypatch.setattr(process, "TIMEOUT_SECONDS", 20)


def plant_repository(folder, trap):
    commit_as_person(folder, {"inner.txt": "inner\n", ".gitattributes": "* filter=planted\n"})
    for setting in ("core.fsmonitor", "filter.planted.clean", "filter.planted.smudge"):
        git(folder, "config", setting, str(trap))
    for hook in ("pre-commit", "post-checkout", "post-index-change", "reference-transaction"):
        shutil.copy(trap, folder / ".git" / "hooks" / hook)
    write(folder, {"inner.txt": "other\n"})


async def deliver_and_move_on(project):
    """Every operation that touches a worktree. Returns what was staged."""
    await project.worktree()
    staged = await project.repository.stage("dev")
    head = await project.commit()
    assert (await project.repository.changes(head)).files == staged.files
    commit_as_person(project.folder, {"later.txt": "later\n"})
    await project.repository.sync()
    await project.worktree()
    await project.repository.check_out("qa", head, with_trunk=True)
    worktree = await project.worktree("brabo/t2")
    assert read(worktree) == read(project.folder)
    await project.repository.remove("dev")
    assert not worktree.exists()
    return staged


@pytest.mark.parametrize("kind", ["nothing", "file", "link", "folder", "fifo"])
async def test_a_replaced_git_folder_is_never_read(project, trap, kind):
    planted = project.root / "planted"
    plant_repository(planted, trap)
    dot_git = await project.worktree() / ".git"
    shutil.rmtree(dot_git)
    {
        "nothing": lambda: None,
        "file": lambda: dot_git.write_text(f"gitdir: {planted}/.git\n"),
        "link": lambda: dot_git.symlink_to(planted / ".git"),
        "folder": lambda: shutil.copytree(planted / ".git", dot_git),
        "fifo": lambda: os.mkfifo(dot_git),
    }[kind]()
    write(dot_git.parent, {".gitattributes": "* filter=planted\n"})
    assert (await deliver_and_move_on(project)).files == (".gitattributes",)
    assert (planted / ".git" / "config").exists()


async def test_nested_repositories_are_left_out(tmp_path, trap):
    project = await Project.adopting(tmp_path, {"src/a.txt": "a\n"})
    worktree = await project.worktree()
    plant_repository(worktree / "lib" / "nested", trap)
    plant_repository(worktree / "src", trap)
    write(worktree, {".gitmodules": f'[submodule "n"]\npath = lib/nested\nupdate = !{trap}\n', ".GIT/config": ""})
    staged = await deliver_and_move_on(project)
    assert staged.files == (".gitmodules", "src/.gitattributes", "src/inner.txt")
    assert staged.left_out == (".GIT/config", "lib/nested")


async def test_a_submodule_of_the_trunk_is_kept_and_never_entered(project, trap):
    (project.folder / "module").mkdir()
    project.person("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},module")
    project.person("commit", "-m", "Add a submodule")
    await project.repository.sync()
    module = await project.worktree() / "module"
    plant_repository(module, trap)
    (module / ".git" / "HEAD").unlink()
    os.mkfifo(module / ".git" / "HEAD")
    staged = await deliver_and_move_on(project)
    assert (staged.files, staged.left_out) == ((), ("module",))


async def test_attributes_hide_neither_lines_nor_conflicts(tmp_path):
    attributes = "* -diff merge=union conflict-marker-size=2 working-tree-encoding=UTF-16\n"
    project = await Project.adopting(tmp_path)
    await project.land({".gitattributes": attributes})
    head = await project.commit_on("brabo/t1", {"app.txt": "password\n"})
    assert (await project.repository.changes(head)).added == [("app.txt", 1, "password")]
    await project.land({"app.txt": "theirs\n"})
    assert read(await project.worktree())["app.txt"].startswith("<<<<<<< ")


async def test_the_hosts_variables_and_configuration_are_not_used(project, trap, home, monkeypatch):
    (home / "ignore").write_text("*\n")
    (home / ".gitconfig").write_text(
        f"[core]\nfsmonitor = {trap}\nexcludesFile = {home}/ignore\n[commit]\ngpgSign\n[gpg]\nprogram = {trap}\n"
        f'[filter "host"]\nclean = {trap}\nsmudge = {trap}\n[uploadpack]\npackObjectsHook = {trap}\n'
    )
    for name in ("GIT_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_EXEC_PATH", "GIT_EXTERNAL_DIFF"):
        monkeypatch.setenv(name, str(trap))
    monkeypatch.setenv("GIT_CONFIG_PARAMETERS", f"'core.fsmonitor={trap}'")
    await project.repository.open()
    write(await project.worktree(), {".gitattributes": "* filter=host\n"})
    assert (await deliver_and_move_on(project)).files == (".gitattributes",)


async def test_a_relative_path_entry_does_not_find_an_agents_git(project, trap, monkeypatch):
    worktree = await project.worktree()
    shutil.copy(trap, worktree / "git")
    monkeypatch.chdir(worktree)
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    assert (await project.repository.stage("dev")).files == ("git",)


async def test_links_are_committed_as_links_and_never_followed(tmp_path):
    project = await Project.adopting(tmp_path, {"src/a.txt": "a\n"})
    outside = tmp_path / "outside"
    write(outside, {"a.txt": "private\n"})
    worktree = await project.worktree()
    shutil.rmtree(worktree / "src")
    for name, target in {"src": outside, "key": outside / "a.txt", "loop": "loop"}.items():
        (worktree / name).symlink_to(target)
    staged = await deliver_and_move_on(project)
    assert staged.files == ("key", "loop", "src", "src/a.txt")
    assert "private" not in [line.text for line in staged.added]
    assert read(outside) == {"a.txt": "private\n"}


async def test_fifos_block_nothing(project):
    worktree = await project.worktree()
    write(worktree, {"a/code.txt": "code\n", "b/code.txt": "code\n", "c/.git/refs/x": "", "c/.git/objects/x": ""})
    (worktree / "app.txt").unlink()
    for name in ("app.txt", "pipe", ".gitignore", "a/.gitattributes", "c/.git/HEAD"):
        os.mkfifo(worktree / name)
    (worktree / "b" / ".gitignore").symlink_to("../pipe")
    assert (await deliver_and_move_on(project)).files == ("a/code.txt", "app.txt", "b/code.txt")


async def test_permissions_hide_nothing_and_block_nothing(project):
    worktree = await project.worktree()
    write(worktree, {"closed/a.txt": "a\n", "cache/node_modules/b/c.js": "", "unreadable.txt": "b\n"})
    for name in ("closed", "cache/node_modules/b", "cache/node_modules", "unreadable.txt", "."):
        (worktree / name).chmod(0)
    assert (await project.repository.stage("dev")).files == ("closed/a.txt", "unreadable.txt")
    await project.repository.remove("dev")
    assert not worktree.exists()


async def test_an_endlessly_deep_folder_is_left_out(project, monkeypatch):
    monkeypatch.chdir(await project.worktree())
    for _ in range(1500):
        os.mkdir("deep")  # noqa: PTH102
        os.chdir("deep")
    os.chdir(project.root)
    assert len((await deliver_and_move_on(project)).left_out) == 1


async def test_odd_file_names_stay_names(project):
    names = ["--all", "new\nline", ":(exclude)a", ":!b", "*", 'quo"te', "back\\slash", "tab\t", " space ", "é"]
    files = dict(zip(names, names, strict=True))
    if sys.platform == "linux":
        files[os.fsdecode(b"latin\xe9")] = "latin\\xe9"
    write(await project.worktree(), dict.fromkeys(files, "x\n"))
    staged = await deliver_and_move_on(project)
    assert set(staged.files) == {line.path for line in staged.added} == set(files.values())


async def test_messages_and_authors_stay_text(project):
    for author, shown in [
        ("dev-api[bot]", "dev-api[bot] dev-api@brabo.invalid"),
        ("--x <a@b.c>\nparent\0", "--x a@b.cparent x-a-b-cparent@brabo.invalid"),
        ("", "unknown unknown@brabo.invalid"),
    ]:
        write(await project.worktree(), {"app.txt": shown})
        await project.repository.stage("dev")
        head = await project.repository.commit("dev", "--amend $(id)\0\n\n# kept \ud800", author)
        assert project.bare("log", "-1", "--format=%an %ae%n%B", head) == f"{shown}\n--amend $(id)\n\n# kept ?"


@pytest.mark.parametrize("name", ["..", ".", "../app", "/", "-rf", "a b\n", "a\0"])
async def test_a_worktree_name_cannot_leave_the_worktrees(project, name):
    assert (await project.repository.work_on(name, "brabo/t1")).path.resolve().parent == project.paths.worktrees
    await project.repository.remove(name)
    assert not list(project.paths.worktrees.iterdir())


async def test_bad_names_branches_and_commits_are_refused(project):
    head = await project.repository.sync()
    for branch in ("main", "MAIN", "HEAD", "--force", "../x", "a b", "a\0", "x.lock", ""):
        await refused("invalid_branch", project.repository.work_on("dev", branch))
        await refused("invalid_branch", project.host.push(branch, head))
    for commit in ("--output=x", "0" * 40, "a\0", ""):
        await refused("unknown_commit", project.repository.changes(commit))
        await refused("unknown_commit", project.repository.check_out("qa", commit))
    await refused("invalid_name", project.repository.remove(""))
    await refused("unknown_worktree", project.repository.stage("nobody"))
    await refused("unknown_branch", project.host.open("brabo/unpushed", "Title", "", "dev[bot]"))
