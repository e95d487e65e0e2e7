"""Starting, keeping, replacing, stopping and removing a sandbox."""

from functools import partial

import anyio
import pytest
from attrs import evolve

from brabo_adapters.contracts.broker_base import BrokerFixtures
from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Broker, SandboxSpec, SandboxState
from brabo_core.ports.runner import Command


class LifecycleChecks(BrokerFixtures):
    async def test_a_broker_that_works_reports_no_problem(self, broker: Broker) -> None:
        assert await broker.problem() is None, "problem() must be None on a machine where commands run"

    async def test_no_sandbox_means_no_command(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        async def refused(name: str, when: str) -> None:
            with pytest.raises(InfraError) as caught:
                await evolve(inside, execute=partial(broker.run, name)).run("touch ran")
            assert caught.value.code == "no_sandbox", f"expected no_sandbox {when}"
            assert not (inside.folder / "ran").exists(), f"a command ran {when}"

        await refused(spec.name, "before the start")
        await broker.start(spec)
        await refused("another", "for another project")
        await broker.stop(spec.name)
        await refused(spec.name, "after the stop")
        await broker.remove(spec.name)
        await refused(spec.name, "after the removal")

    async def test_each_step_shows_and_can_be_repeated(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        start, stop = partial(broker.start, spec), partial(broker.stop, spec.name)
        remove = partial(broker.remove, spec.name)
        for step, state in (
            (stop, SandboxState.ABSENT),
            (start, SandboxState.RUNNING),
            (stop, SandboxState.STOPPED),
            (start, SandboxState.RUNNING),
            (remove, SandboxState.ABSENT),
        ):
            await step()
            await step()
            assert await broker.inspect(spec.name) is state, f"expected {state} after {step.func.__name__}"
            listed = [] if state is SandboxState.ABSENT else [spec.name]
            assert list(await broker.names(spec.name[:-1])) == listed, "names() lists the running and the stopped"
            assert not await broker.names(spec.name[1:]), "names() takes a prefix"
            if state is SandboxState.RUNNING:
                assert (await inside.run("echo ran >> log")).exit_code == 0, "a started sandbox runs commands"
        assert (inside.folder / "log").read_text() == "ran\nran\n", "the folders outlive the sandbox"

    async def test_the_folders_are_created(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        await broker.start(evolve(spec, folders=(inside.base / "new" / "folder",)))
        assert (inside.base / "new" / "folder").is_dir(), "SandboxSpec.folders are created if missing"

    async def test_a_command_stays_within_the_folders(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        await broker.start(spec)
        for folder, home in ((inside.base, inside.home), (inside.folder, inside.folder / "..")):
            with pytest.raises(InfraError):
                await inside.execute(Command("true", folder, home))

    async def test_starting_twice_at_once_gives_one(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(broker.start, spec)
            tasks.start_soon(broker.start, spec)
        assert list(await broker.names(spec.name)) == [spec.name], "expected one sandbox"
        assert (await inside.run("true")).exit_code == 0, "expected it to run commands"

    @pytest.mark.parametrize("ending", ["stop", "remove", "replace"])
    async def test_its_end_is_its_commands_end(
        self, broker: Broker, spec: SandboxSpec, inside: Shell, ending: str
    ) -> None:
        async def interrupted() -> None:
            with pytest.raises(InfraError) as caught:
                await inside.run(f"{START_CHILD}; wait")
            assert caught.value.code != "no_sandbox", "no_sandbox would say that nothing had run"

        await broker.start(spec)
        with inside.lifeline() as alive:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(interrupted)
                await inside.started()
                await broker.start(spec)
                kept = alive()
                if ending == "replace":
                    await broker.start(evolve(spec, folders=(*spec.folders, inside.base / "more")))
                else:
                    await getattr(broker, ending)(spec.name)
                survived = alive()
        assert kept, "start() with the same spec must leave the sandbox as it is"
        assert not survived, f"{ending} must return only when the sandbox's commands have ended"
