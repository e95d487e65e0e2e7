"""What every sandbox must do: all that a runner does, and keep the host out of reach."""

import socket
from collections.abc import AsyncIterator
from functools import partial
from pathlib import Path
from shlex import quote

import anyio
import pytest
from attrs import evolve

from brabo_adapters.contracts.runner import START_CHILD, CommandChecks, Shell
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Broker, Network, SandboxSpec
from brabo_core.ports.runner import Command, CommandResult

_CONNECT = """
import socket, sys
own = socket.create_server(("127.0.0.1", 0))
for name, port in (("own", own.getsockname()[1]), ("host", int(sys.argv[1]))):
    with socket.socket() as client:
        client.settimeout(5)
        print(name, "unreachable" if client.connect_ex(("127.0.0.1", port)) else "reached")
"""


def _plant(path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("canary")
    return quote(str(path))


class BrokerContract(CommandChecks):
    """Subclass it and define a `broker` fixture that gives your `Broker`.

    If it has images, also define `image`: the name of one with a shell and `python3`.
    """

    @pytest.fixture
    def broker(self) -> Broker:
        self._missing("broker", "the adapter")

    @pytest.fixture
    def image(self) -> str:
        return ""

    @pytest.fixture
    def spec(self, image: str) -> SandboxSpec:
        return SandboxSpec("contract", image, Network.NONE)

    @pytest.fixture
    async def shell(self, broker: Broker, spec: SandboxSpec, tmp_path: Path) -> AsyncIterator[Shell]:
        async def run(command: Command) -> CommandResult:
            # Started late, so that it finds the variables and files that a check has planted.
            await broker.start(spec)
            return await broker.run(spec.name, command)

        yield Shell(run, tmp_path)
        await broker.stop(spec.name)

    async def test_a_broker_that_works_reports_no_problem(self, broker: Broker) -> None:
        assert await broker.problem() is None, "problem() must be None on a machine where commands run"

    async def test_no_sandbox_means_no_command(self, broker: Broker, spec: SandboxSpec, shell: Shell) -> None:
        async def refused(project: str, when: str) -> None:
            with pytest.raises(InfraError) as caught:
                await evolve(shell, execute=partial(broker.run, project)).run("touch ran")
            assert caught.value.code == "no_sandbox", f"expected no_sandbox {when}"
            assert not (shell.folder / "ran").exists(), f"a command ran {when}"

        await broker.stop(spec.name)
        await refused(spec.name, "before the start")
        await broker.start(spec)
        await refused("another", "for another project")
        await broker.stop(spec.name)
        await refused(spec.name, "after the stop")

    async def test_stopping_ends_running_commands(self, broker: Broker, spec: SandboxSpec, shell: Shell) -> None:
        async def interrupted() -> None:
            with pytest.raises(InfraError):
                await shell.run(f"{START_CHILD}; wait")

        with shell.lifeline() as alive:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(interrupted)
                await shell.started()
                await broker.stop(spec.name)
                survived = alive()
        assert not survived, "stop() must return only when the sandbox's commands have ended"

    async def test_a_process_that_detaches_ends_with_the_command(self, shell: Shell) -> None:
        detach = "import os; os.setsid(); open('started', 'w'); os.read(3, 1); os.read(3, 1)"
        with shell.lifeline() as alive:
            await shell.run(f'python3 -c "{detach}" 3<lifeline & until [ -e started ]; do sleep 0.01; done')
            assert (shell.folder / "started").exists(), "this check needs python3 in the sandbox"
            assert not alive(), "a daemon outlived the command that started it"

    async def test_the_home_folder_is_unseen(self, shell: Shell, monkeypatch: pytest.MonkeyPatch) -> None:
        key = _plant(shell.base / "person" / ".ssh" / "id_ed25519")
        monkeypatch.setenv("HOME", str(shell.base / "person"))
        result = await shell.run(f"cat {key} ~/.ssh/id_ed25519")
        assert "canary" not in result.output, "a command read the person's home folder"

    async def test_other_worktrees_are_unseen(self, shell: Shell) -> None:
        other = _plant(shell.base / "other" / "file")
        result = await shell.run(f"cat {other} ../other/file; ln -s {other} link; cat link")
        assert "canary" not in result.output, "a command read a folder next to its own"

    async def test_hidden_folders_are_unseen(self, broker: Broker, spec: SandboxSpec, shell: Shell) -> None:
        _plant(shell.folder / "state" / "log")
        await broker.start(evolve(spec, hidden=(shell.folder / "state",)))
        script = "cat state/log; rm -f state/log; echo ran"
        result = await broker.run(spec.name, Command(script, shell.folder, shell.home))
        assert result.output.endswith("ran\n"), "commands must still run when something is hidden"
        assert "canary" not in result.output, "SandboxSpec.hidden holds even inside the working folder"
        assert (shell.folder / "state" / "log").exists(), "a command changed a hidden folder"

    async def test_a_worktree_may_lie_in_a_hidden_folder(self, broker: Broker, spec: SandboxSpec, shell: Shell) -> None:
        await broker.start(evolve(spec, hidden=(shell.base,)))
        await broker.run(spec.name, Command("touch made", shell.folder, shell.home))
        assert (shell.folder / "made").exists(), "the folder of all worktrees is hidden, and each sees its own"

    async def test_only_the_folder_and_the_home_are_written(self, shell: Shell) -> None:
        outside = shell.base / "outside"
        result = await shell.run(f"touch ../outside {quote(str(outside))} 2>/dev/null; test -w /tmp")
        assert not outside.exists(), "a command wrote on the host, outside its folder and its home"
        assert result.exit_code == 0, "tools need a writable /tmp, private to the sandbox"

    async def test_network_none_reaches_only_its_own_servers(self, shell: Shell) -> None:
        with socket.create_server(("127.0.0.1", 0)) as server:
            result = await shell.run(f"python3 -c {quote(_CONNECT)} {server.getsockname()[1]}")
        assert "own reached" in result.output, "tests start servers, so loopback must work inside a command"
        assert "host unreachable" in result.output, "Network.NONE reached a server on the host"
