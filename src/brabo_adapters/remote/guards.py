"""What stands between the host and the real adapters on the runner's machine."""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import anyio
from attrs import evolve

from brabo_adapters.remote.grounds import Grounds
from brabo_core.errors import BraboError, InfraError
from brabo_core.ports.broker import Broker, SandboxSpec, SandboxState
from brabo_core.ports.runner import Command, CommandResult

_STOP_SECONDS = 30


def vet(grounds: Grounds, hidden: Sequence[Path], argument: Any) -> Any:
    """An argument as the runner will use it. Every type of the ports that holds a path has its case here."""
    match argument:
        case Path():
            return grounds.place_or_folder(argument)
        case Command():
            return evolve(argument, folder=grounds.place(argument.folder), home=grounds.place(argument.home))
        case SandboxSpec():
            folders = tuple(map(grounds.place, argument.folders))
            return evolve(argument, folders=folders, hidden=(*hidden, *argument.hidden))
    return argument


class LocalWorkspaces:
    async def create(self, path: Path) -> str:
        try:
            await anyio.Path(path).mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InfraError("workspace_failed", f"{path} could not be created: {error.strerror}.") from error
        return str(path)


class OwnSandboxes:
    """The broker under a prefix, so that the host reaches no sandbox of another project on this machine."""

    def __init__(self, broker: Broker, grounds: Grounds) -> None:
        self._broker = broker
        self._prefix = f"runner-{hashlib.sha256(bytes(grounds.state)).hexdigest()[:8]}-"

    async def problem(self) -> str | None:
        return await self._broker.problem()

    async def start(self, spec: SandboxSpec) -> None:
        await self._broker.start(evolve(spec, name=self._prefix + spec.name))

    async def stop(self, name: str) -> None:
        await self._broker.stop(self._prefix + name)

    async def remove(self, name: str) -> None:
        await self._broker.remove(self._prefix + name)

    async def inspect(self, name: str) -> SandboxState:
        return await self._broker.inspect(self._prefix + name)

    async def names(self, prefix: str) -> Sequence[str]:
        return [name.removeprefix(self._prefix) for name in await self._broker.names(self._prefix + prefix)]

    async def run(self, name: str, command: Command) -> CommandResult:
        return await self._broker.run(self._prefix + name, command)

    async def restart_app(self, name: str, command: Command) -> int | None:
        return await self._broker.restart_app(self._prefix + name, command)

    async def stop_all(self) -> None:
        with anyio.move_on_after(_STOP_SECONDS, shield=True), suppress(BraboError):
            for name in await self.names(""):
                await self.stop(name)
