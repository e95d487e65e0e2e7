"""What every sandbox must do: all that a runner does, and keep the host out of reach."""

from pathlib import Path
from shlex import quote

import pytest
from attrs import evolve

from brabo_adapters.contracts.broker_base import Host
from brabo_adapters.contracts.broker_lifecycle import LifecycleChecks
from brabo_adapters.contracts.broker_serving import ServingChecks
from brabo_adapters.contracts.runner import CommandChecks, Shell
from brabo_core.ports.broker import Broker, Network, SandboxSpec
from brabo_core.ports.runner import Command

_CONNECT = """
import socket, sys
own = socket.create_server(("127.0.0.1", 0))
for name, address in (("own", own.getsockname()), ("host", (sys.argv[1], int(sys.argv[2])))):
    with socket.socket() as client:
        client.settimeout(5)
        print(name, "unreachable" if client.connect_ex(address) else "reached")
"""


def _plant(path: Path) -> str:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("canary")
    return quote(str(path))


async def _reach(shell: Shell, host: Host) -> str:
    with host.new_socket() as server:
        server.bind((host.address, 0))
        server.listen()
        return (await shell.run(f"python3 -c {quote(_CONNECT)} {host.address} {server.getsockname()[1]}")).output


class BrokerContract(LifecycleChecks, ServingChecks, CommandChecks):
    """Subclass it and define a `broker` fixture that gives your `Broker`. Define these too, where they apply:

    - `image`, if it has images: the name of one with a shell and `python3`.
    - `service_image`, if it has services: the name of one whose own command runs `python3 -c "$PROGRAM"`.
    - `host`, if a sandbox with egress has a loopback of its own: a `Host` with this machine's address.
    """

    async def test_a_process_that_detaches_ends_with_the_command(self, shell: Shell) -> None:
        detach = "import os; os.setsid(); open('started', 'w'); os.read(3, 1); os.read(3, 1)"
        with shell.lifeline() as alive:
            daemon = f'env -i "PATH=$PATH" python3 -c "{detach}" 3<lifeline'
            await shell.run(f"{daemon} & until [ -e started ]; do sleep 0.01; done")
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

    async def test_brabos_state_is_unseen(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        log = _plant(inside.base / "state" / "log")
        await broker.start(evolve(spec, hidden=(inside.base / "state",)))
        result = await inside.run(f"cat {log} /proc/*/root{log}; echo ran")
        assert result.output.endswith("ran\n") and "canary" not in result.output, "a command read Brabo's state"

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

    async def test_network_none_reaches_only_its_own_servers(self, shell: Shell, host: Host) -> None:
        output = await _reach(shell, host)
        assert "own reached" in output, "tests start servers, so loopback must work inside a command"
        assert "host unreachable" in output, "Network.NONE reached a server on the host"

    async def test_egress_lasts_until_it_is_taken_away(
        self, broker: Broker, spec: SandboxSpec, inside: Shell, host: Host
    ) -> None:
        await broker.start(evolve(spec, network=Network.EGRESS))
        assert "host reached" in await _reach(inside, host), "Network.EGRESS must reach a server outside"
        await broker.start(spec)
        assert "host unreachable" in await _reach(inside, host), "a new spec must replace the sandbox"
