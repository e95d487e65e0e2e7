"""Brabo's trunk, the person's folder and the host."""

import pytest
from support.git import Project, refused
from support.hosts.fixtures import on, published

from brabo_adapters.contracts.repository import commit_as_person, read, write

pytestmark = pytest.mark.anyio


async def test_an_empty_host_is_given_the_trunk_and_then_followed(hosted, tmp_path):
    project = on(hosted, Project(tmp_path))
    await project.host.check()
    assert not any(tmp_path.iterdir())
    await project.repository.open()
    assert await project.host.follow_trunk() == hosted.head() == project.person("rev-parse", "HEAD")
    theirs = hosted.commit({"theirs.txt": "theirs\n"})
    assert await project.host.follow_trunk() == theirs
    assert (await project.repository.advance_folder()).after == theirs


@pytest.mark.parametrize("trunk", ["main", "master"])
async def test_a_new_folder_adopts_the_hosts_history(forge, tmp_path, trunk):
    head = forge.commit({"app.txt": "theirs\n"}, trunk)
    (forge.store / "HEAD").write_text(f"ref: refs/heads/{trunk}\n")
    project = on(forge, Project(tmp_path))
    await project.repository.open()
    assert await project.host.follow_trunk() == head == forge.head(trunk)
    assert await project.repository.open() == trunk
    assert project.person("for-each-ref", "--format=%(refname) %(objectname)") == f"refs/heads/{trunk} {head}"
    assert read(project.folder) == {"app.txt": "theirs\n"}
    await project.land({"a.txt": "a\n"})
    assert (await project.repository.advance_folder()).after == forge.head(trunk) != head


async def test_adopting_overwrites_nothing_of_the_persons(forge, tmp_path):
    head = forge.commit({".env": "theirs\n"})
    project = on(forge, Project(tmp_path))
    await project.repository.open()
    write(project.folder, {".env": "mine\n"})
    await project.host.follow_trunk()
    assert (await project.repository.advance_folder()).refusal == "untracked_conflict"
    assert read(project.folder)[".env"] == "mine\n"
    (project.folder / ".env").unlink()
    assert (await project.repository.advance_folder()).after == head


@pytest.fixture
async def ahead(forge, tmp_path):
    """A clone with a commit that the person has not pushed."""
    forge.commit({"app.txt": "start\n"})
    forge.clone(tmp_path / "app")
    return on(forge, await Project.adopting(tmp_path, {"private.txt": "not yet\n"}))


async def test_unpushed_commits_stay_in_the_folder(forge, ahead):
    assert await ahead.host.follow_trunk() == forge.head()
    assert not (await ahead.repository.advance_folder()).refusal
    merged = await ahead.land({"a.txt": "a\n"})
    assert await ahead.host.files(merged.number) == ("a.txt",)
    assert "private.txt" not in forge.git(forge.store, "log", "--all", "--name-only")
    assert (await ahead.repository.advance_folder()).refusal == "diverged"
    assert "private.txt" in read(ahead.folder)


async def test_a_branch_that_holds_them_is_not_pushed(forge, ahead):
    await refused("unpushed_commits", ahead.propose({"a.txt": "a\n"}))
    assert not forge.head("brabo/t1")


async def test_another_projects_repository_is_refused(forge, tmp_path):
    theirs = forge.commit({"other.txt": "other\n"})
    project = on(forge, await Project.adopting(tmp_path))
    await refused("unrelated_history", project.host.follow_trunk())
    assert (forge.head(), project.bare("rev-parse", "main")) == (theirs, project.person("rev-parse", "main"))


async def test_a_trunk_that_the_host_lacks_is_not_pushed(forge, tmp_path):
    forge.commit({"app.txt": "start\n"}, "develop")
    project = on(forge, await Project.adopting(tmp_path))
    await refused("unknown_trunk", project.host.follow_trunk())
    assert not forge.head()


async def test_a_rewritten_trunk_is_followed(forge, tmp_path):
    project = await published(forge, tmp_path)
    first = forge.head()
    forge.commit({"mistake.txt": "x\n"})
    await project.host.follow_trunk()
    forge.git(forge.store, "update-ref", "refs/heads/main", first)
    assert await project.host.follow_trunk() == first == project.bare("rev-parse", "main")


async def test_a_shallow_clone_works(forge, tmp_path):
    for text in "12":
        forge.commit({"app.txt": text})
    forge.git(tmp_path, "clone", "--depth=1", f"{forge.url}.git", "app")
    project = on(forge, Project(tmp_path))
    await project.repository.open()
    await project.host.follow_trunk()
    merged = await project.land({"a.txt": "a\n"})
    assert (await project.repository.advance_folder()).after == merged.merge_commit


async def test_only_the_trunks_branch_is_given_to_an_empty_host(forge, tmp_path):
    project = on(forge, await Project.adopting(tmp_path))
    project.person("switch", "--create", "private")
    commit_as_person(project.folder, {"private.txt": "x\n"})
    await project.host.follow_trunk()
    assert forge.git(forge.store, "for-each-ref", "--format=%(refname)") == "refs/heads/main"
