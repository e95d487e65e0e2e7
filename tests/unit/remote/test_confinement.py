"""What the runner keeps from its host."""

from pathlib import Path

import pytest
from support.remote import PROJECT, fails
from support.sandbox import working_bubblewrap

from brabo_adapters.contracts.repository import commit_as_person, write
from brabo_adapters.remote.roots import Roots
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import Network, SandboxSpec, SandboxState
from brabo_core.ports.runner import Command

pytestmark = pytest.mark.anyio


async def test_paths_are_the_hosts_on_one_side_and_the_runners_on_the_other(host, link):
    assert await link.create_workspace(host.folder) == str(host.grounds.folder) and host.grounds.folder.is_dir()
    await link.repository.open()
    tree = (await link.repository.work_on("dev", "brabo/t1")).path
    assert tree == host.work / "trees" / "dev"
    assert (await link.repository.check_out("qa", "main")).path == host.work / "checkouts" / "qa"
    real = (await link.runner.run(Command("pwd", tree, host.work / "home"))).output.strip()
    assert real == str(host.grounds.work / "trees" / "dev")
    await link.files.write(tree, f"{tree}/a.txt", b"a")
    assert await link.files.read(tree, f"{real}/a.txt") == b"a"
    await link.files.write(host.folder, "docs/note.md", b"note")
    assert (host.grounds.folder / "docs" / "note.md").read_bytes() == b"note"


async def test_the_persons_git_and_all_else_are_out_of_reach(host, link, tmp_path):
    folder, work = host.grounds.folder, host.grounds.work
    commit_as_person(folder, {"sub/a.txt": "a"})
    (work / "trees" / "dev").mkdir(parents=True)
    for planted in ("trees/dev/planted", "trees/planted", "planted"):
        (work / planted).symlink_to(folder / ".git")
    (work / "homes").symlink_to(folder / ".git")
    before, place = sorted(tmp_path.rglob("*")), host.work / "trees" / "dev"
    for path in (
        *(tmp_path, folder, host.folder / ".git", host.folder / ".GIT" / "hooks", host.folder / "sub"),
        *(host.work, host.work / "trees", host.work / "..", host.work / "trees" / "..", host.work / "a\0"),
        *(place / "planted", host.work / "trees" / "planted", host.work / "planted", host.work / "homes" / "hooks"),
    ):
        for call in (
            link.files.write(path, "x", b"x"),
            link.create_workspace(path),
            link.runner.run(Command("touch x", path, place)),
            link.runner.run(Command("touch ~/x", place, path)),
        ):
            await fails("outside_runner", call, InfraError)
    await fails("outside_runner", link.runner.run(Command("touch .git/x", host.folder, place)))
    await fails("outside_workspace", link.files.write(host.folder, ".git/hooks/post-merge", b"x"))
    assert sorted(tmp_path.rglob("*")) == before


@pytest.mark.parametrize("value", [["state"], ["work", ".."], ["work", "/etc"], ["work", "a/../.."], ["work", ""]])
def test_a_path_from_the_wire_cannot_leave_its_root(value):
    with pytest.raises(InfraError):
        Roots(Path("/folder"), Path("/work")).decode(value)


async def test_commands_run_only_where_the_person_chose(host):
    place = host.work / "place"
    command = Command("touch ran", place, place)
    async with host.joined(broker=await working_bubblewrap()) as link:
        await link.create_workspace(place)
        await fails("sandbox_required", link.runner.run(command), Refusal)
    async with host.joined() as link:
        await fails("no_sandbox", link.broker.run("dev", command), InfraError)
    assert not (host.grounds.work / "place" / "ran").exists()


async def test_the_runner_hides_its_own_whatever_the_host_asks(host, monkeypatch):
    grounds, place = host.grounds, host.work / "place"
    # A toolchain's folder is shown to commands, unless it is hidden.
    shown = grounds.folder.parent / "tools" / "bin"
    folders = (shown, grounds.folder / "bin", grounds.home / "bin", grounds.own[1] / "bin")
    for folder in folders:
        write(folder, {"note": f"{folder.parent.name}\n"})
    broker = await working_bubblewrap()
    monkeypatch.setenv("PATH", ":".join(map(str, folders)), prepend=":")
    async with host.joined(broker=broker) as link:
        await link.broker.start(SandboxSpec("dev", "", Network.NONE, hidden=(Path("/"),), folders=(place,)))
        script = f"cat {' '.join(f'{folder}/note' for folder in folders)} 2>/dev/null"
        assert (await link.broker.run("dev", Command(script, place, place))).output == "tools\n"
        for path in (host.folder, host.work, host.work / "checkouts", host.work / "trees"):
            await fails("outside_runner", link.broker.start(SandboxSpec("dev", "", Network.NONE, folders=(path,))))


async def test_the_host_reaches_only_its_own_sandboxes_and_they_stop_with_the_runner(host):
    broker, place = await working_bubblewrap(), host.work / "place"
    await broker.start(SandboxSpec("mine", "", Network.NONE))
    async with host.joined(broker=broker) as link:
        await link.broker.start(SandboxSpec(PROJECT, "", Network.NONE, folders=(place, host.work / "trees" / "dev")))
        assert await link.broker.names("") == [PROJECT]
        await fails("no_sandbox", link.broker.run("mine", Command("true", place, place)))
        await link.broker.remove("mine")
        await fails("runner_already_connected", host.serve(broker=broker))
        assert await link.broker.inspect(PROJECT) is SandboxState.RUNNING
    assert [name for name in await broker.names("") if await broker.inspect(name) is SandboxState.RUNNING] == ["mine"]
