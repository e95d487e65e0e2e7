"""A project's sandbox."""

from enum import StrEnum
from pathlib import Path
from typing import Protocol

from attrs import frozen

from brabo_core.ports.runner import Command, CommandResult


class Network(StrEnum):
    NONE = "none"
    EGRESS = "egress"


@frozen
class BrokerCapabilities:
    images: bool
    """Commands run in the chosen image. Otherwise they use the host's toolchains, read-only."""
    resource_limits: bool


@frozen
class SandboxSpec:
    project: str
    image: str
    network: Network
    hidden: tuple[Path, ...] = ()
    """Host folders that commands must not see, even when they lie inside something that is shown."""


class Broker(Protocol):
    @property
    def capabilities(self) -> BrokerCapabilities: ...

    async def problem(self) -> str | None:
        """Why this broker cannot work on this machine and how to mend that, or None if it can."""
        ...

    async def start(self, spec: SandboxSpec) -> None:
        """Start the sandbox, or keep the one that already runs with this spec."""
        ...

    async def stop(self, project: str) -> None:
        """End the sandbox and its running commands. Harmless when there is none."""
        ...

    async def run(self, project: str, command: Command) -> CommandResult:
        """As `Runner.run`, inside the sandbox. With none started, raise `InfraError("no_sandbox", …)`."""
        ...
