import pytest
from support.remote import fails

from brabo_adapters.contracts.repository import commit_as_person, git, read, write
from brabo_core.errors import Refusal

pytestmark = [pytest.mark.anyio, pytest.mark.rule("RN-516")]


@pytest.fixture
def folder(host):
    commit_as_person(host.grounds.folder, {".gitignore": "*.log\n", "src/a.txt": "a", "kept.log": "tracked"})
    return host.grounds.folder


@pytest.fixture
def granted(tmp_path):
    return tmp_path / "mirror"


async def test_tracked_and_unignored_files_go_one_way_and_nothing_is_deleted(host, folder, granted):
    write(folder, {"new é.sh": "new", "ignored.log": "no"})
    (folder / "new é.sh").chmod(0o755)
    write(granted, {"theirs.txt": "theirs"})
    expected = {".gitignore": "*.log\n", "src/a.txt": "a", "kept.log": "tracked", "new é.sh": "new"}
    async with host.joined(mirror=granted) as link:
        first = await link.mirror()
        assert (first.destination, first.copied) == (str(granted), 4)
        assert read(granted) == expected | {"theirs.txt": "theirs"} and not (granted / ".git").exists()
        assert (granted / "new é.sh").stat().st_mode & 0o777 == 0o755

        (folder / "kept.log").unlink()
        write(granted, {"src/a.txt": "edited there"})
        second = await link.mirror()
    assert (second.copied, second.unchanged, second.refused) == (1, 2, ())
    assert read(granted) == expected | {"theirs.txt": "theirs"}
    assert read(folder)["src/a.txt"] == "a" and "theirs.txt" not in read(folder)


async def test_symlinks_and_nested_repositories_are_skipped_and_counted(host, folder, granted, tmp_path):
    write(tmp_path, {"outside/secret": "canary"})
    (folder / "file").symlink_to(tmp_path / "outside" / "secret")
    (folder / "folder").symlink_to(tmp_path / "outside")
    for nested in ("untracked", "submodule"):
        commit_as_person(folder / nested, {"b.txt": "b"})
    git(folder, "add", "submodule")
    async with host.joined(mirror=granted) as link:
        assert (await link.mirror()).skipped == 4
    assert {path.name for path in granted.iterdir()} == {".gitignore", "src", "kept.log"}


async def test_a_symlink_in_the_destination_leads_nothing_out(host, folder, granted, tmp_path):
    write(tmp_path, {"outside/kept": "kept"})
    granted.mkdir()
    (granted / "src").symlink_to(tmp_path / "outside")
    (granted / "kept.log").symlink_to(tmp_path / "outside" / "kept")
    async with host.joined(mirror=granted) as link:
        mirrored = await link.mirror()
    assert (mirrored.copied, len(mirrored.refused)) == (1, 2) and "src/a.txt" in mirrored.refused[1]
    assert read(tmp_path / "outside") == {"kept": "kept"}


async def test_the_host_may_name_a_folder_within_the_grant(host, folder, granted):
    host.mirror = str(granted / "app")
    async with host.joined(mirror=granted) as link:
        assert (await link.mirror()).destination == host.mirror
    assert read(granted)["app/src/a.txt"] == "a"


@pytest.mark.parametrize("asked", ["{root}/elsewhere", "../elsewhere", "link/app", "other/.git/hooks", "a\0"])
async def test_a_destination_that_was_not_granted_is_refused(host, folder, granted, tmp_path, asked):
    granted.mkdir()
    (granted / "link").symlink_to(tmp_path / "elsewhere")
    host.mirror = asked.format(root=tmp_path)
    async with host.joined(mirror=granted) as link:
        await fails("mirror_refused", link.mirror(), Refusal)
    assert not (tmp_path / "elsewhere").exists() and [path.name for path in granted.iterdir()] == ["link"]


async def test_a_mirror_that_overlaps_the_project_or_brabo_stops_the_runner_at_once(host, folder, granted):
    granted.symlink_to(folder)
    for mirror in (folder, folder / "copy", folder.parent, granted, host.grounds.home / "copy"):
        assert "overlaps" in await fails("mirror_refused", host.serve(mirror=mirror), Refusal)
    assert host.events == []
