import shutil

import anyio
import pytest
from support.git import Project, refused

from brabo_adapters.contracts.repository import commit_as_person, git, read, write
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.folder import Folder
from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS
from brabo_core.errors import InfraError

pytestmark = pytest.mark.anyio


@pytest.fixture
def new(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def origin(tmp_path):
    origin = tmp_path / "origin"
    commit_as_person(origin, {"app.txt": "one\n"}, trunk="stable")
    commit_as_person(origin, {"app.txt": "two\n"})
    return origin


async def assert_work_arrives(project):
    await project.land({"new.txt": "new\n"})
    assert not (await project.repository.advance_folder()).refusal
    assert read(project.folder)["new.txt"] == "new\n"


@pytest.mark.rule("RN-761")
async def test_a_new_repository_ignores_every_dependency_folder(new):
    await new.repository.open()
    assert {f"{name}/" for name in DEPENDENCY_FOLDERS} <= set(new.person("show", "main:.gitignore").split())
    assert new.person("status", "--porcelain") == ""


async def test_a_repository_with_no_commits_keeps_its_branch_name(new):
    git(new.root, "init", "--initial-branch=trunk", "app")
    assert await new.repository.open() == "trunk"
    await assert_work_arrives(new)


async def test_files_that_were_never_committed_are_refused(new):
    git(new.root, "init", "app")
    write(new.folder, {"app.txt": "mine\n"})
    assert "git commit" in await refused("folder_not_usable", new.repository.open())


async def test_a_file_is_not_a_folder(new):
    new.folder.write_text("mine")
    await refused("folder_not_usable", new.repository.open())
    await refused("folder_not_usable", Project(new.root, new.folder / "below").repository.check())


async def test_inside_another_repository_only_an_empty_folder_will_do(tmp_path, origin):
    head = commit_as_person(origin, {"src/code.txt": "code\n"})
    message = await refused("folder_inside_repository", Project(tmp_path, origin / "src").repository.open())
    assert str(origin) in message
    inner = Project(tmp_path, origin / "examples" / "new")
    await inner.repository.open()
    await assert_work_arrives(inner)
    assert git(origin, "rev-parse", "HEAD") == head


async def test_a_damaged_git_folder_is_not_mistaken_for_the_repository_above(tmp_path, origin):
    write(origin, {"inner/.git/junk": "", "inner/code.txt": "code\n"})
    await refused("folder_not_usable", Project(tmp_path, origin / "inner").repository.open())


async def test_the_default_branch_wins_over_the_one_checked_out(new, origin):
    git(new.root, "clone", str(origin), "app")
    new.person("branch", "main")
    new.person("switch", "--create", "feature")
    assert await new.repository.open() == "stable"


async def test_a_detached_head_needs_a_branch_to_follow(new, origin):
    git(new.root, "clone", str(origin), "app")
    new.person("switch", "--detach")
    await new.repository.check()
    new.person("branch", "--delete", "stable")
    assert "switch -c main" in await refused("unknown_trunk", new.repository.open())


@pytest.mark.parametrize("trunk", ["missing", "--help", "a..b", "a\0b", ""])
async def test_an_unknown_trunk_is_refused(project, trunk):
    await refused("unknown_trunk", project.repository.open(trunk))


async def test_a_shallow_clone_works(new, origin):
    git(new.root, "clone", "--depth=1", origin.as_uri(), "app")
    await new.repository.open()
    commit_as_person(new.folder, {"mine.txt": "mine\n"})
    await new.repository.sync()
    await assert_work_arrives(new)


async def test_a_partial_clone_is_refused(new, origin):
    git(origin, "config", "uploadpack.allowFilter", "true")
    git(new.root, "clone", "--filter=blob:none", origin.as_uri(), "app")
    assert "--filter" in await refused("folder_not_usable", new.repository.open())


async def test_a_linked_worktree_works(new, origin):
    git(origin, "worktree", "add", "-b", "side", str(new.folder))
    assert await new.repository.open() == "side"
    await assert_work_arrives(new)
    assert "new.txt" not in read(origin)


async def test_a_sha256_repository_works(new):
    git(new.root, "init", "--object-format=sha256", "--initial-branch=main", "app")
    commit_as_person(new.folder, {"app.txt": "start\n"})
    await new.repository.open()
    await assert_work_arrives(new)


async def test_a_deleted_folder_is_restored(project):
    await project.land({"new.txt": "new\n"})
    shutil.rmtree(project.folder)
    assert (await project.repository.advance_folder()).refusal == "fetch_failed"
    await project.repository.open()
    assert read(project.folder) == {"app.txt": "start\n", "new.txt": "new\n"}


@pytest.mark.parametrize(("owner", "step"), [(Bare, "move"), (Bare, "write"), (Folder, "advance")])
async def test_an_interrupted_open_is_finished_by_the_next(new, monkeypatch, owner, step):
    def fail(*arguments, **keywords):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch, pytest.raises(InfraError):
        patch.setattr(owner, step, fail)
        await new.repository.open()
    await new.repository.open()
    assert new.person("rev-list", "--count", "main") == "1"
    await assert_work_arrives(new)


async def test_opening_at_once_makes_one_repository(new):
    async with anyio.create_task_group() as group:
        for _ in range(4):
            group.start_soon(Project(new.root).repository.open)
    assert new.person("rev-list", "main") == new.bare("rev-list", "main")


@pytest.mark.rule("RN-1023")
@pytest.mark.parametrize("dev", ["refs/heads/dev", "refs/remotes/origin/dev"])
async def test_dev_ahead_of_main_is_refused_until_the_trunk_is_named(new, dev):
    commit_as_person(new.folder, {"app.txt": "old\n"})
    new.person("update-ref", dev, commit_as_person(new.folder, {"app.txt": "new\n"}))
    new.person("reset", "--hard", "HEAD^")
    assert "merge dev into main" in await refused("dev_ahead_of_main", new.repository.open())
    assert not new.paths.bare.exists()
    assert await new.repository.open("main") == await new.repository.open() == "main"


@pytest.mark.rule("RN-1023")
async def test_dev_that_is_equal_behind_or_diverged_is_accepted(project):
    project.person("branch", "dev")
    assert await project.repository.open() == "main"
    commit_as_person(project.folder, {"main.txt": "main\n"})
    assert await project.repository.open() == "main"
    project.person("switch", "dev")
    dev = commit_as_person(project.folder, {"dev.txt": "dev\n"})
    assert await project.repository.open() == "main"
    assert await project.repository.open("dev") == "dev"
    assert await project.repository.sync() == dev


async def test_a_missing_git_is_named(new, monkeypatch):
    monkeypatch.setenv("PATH", str(new.root))
    with pytest.raises(InfraError) as caught:
        await new.repository.open()
    assert caught.value.code == "git_missing"
    assert not list(new.root.iterdir())
