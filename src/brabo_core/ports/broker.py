"""Sandboxes. Each job of a developer or a reviewer has its own, and so has the project's app."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from pathlib import Path
from typing import Protocol

from attrs import field

from brabo_core.ports.runner import Command, CommandResult
from brabo_core.values import frozen

APP_STOP_SECONDS = 5.0
APP_WATCH_SECONDS = 10.0


class Network(StrEnum):
    NONE = "none"
    EGRESS = "egress"


class SandboxState(StrEnum):
    RUNNING = "running"
    STOPPED = "stopped"
    ABSENT = "absent"


@frozen
class BrokerCapabilities:
    images: bool
    """Commands run in the chosen image. Otherwise they use the host's toolchains, read-only."""
    resource_limits: bool
    services: bool = False
    ports: bool = False
    """It can keep an app running, and publish its port on loopback."""


@frozen
class Resources:
    cpus: float = 2
    memory_mib: int = 4096
    pids: int = 512


@frozen
class Service:
    """A server that the tests need, such as a database. It answers under its name, and on localhost.

    Attributes:
        image: Pinned by digest.
        tmpfs: Absolute paths kept in memory.
    """

    name: str
    image: str
    env: Mapping[str, str] = field(factory=dict)
    tmpfs: tuple[str, ...] = ()


@frozen
class PublishedPort:
    published: int
    """On the host's 127.0.0.1, and nowhere else."""
    internal: int


@frozen
class SandboxSpec:
    name: str
    image: str
    network: Network
    hidden: tuple[Path, ...] = ()
    """Host folders that commands must not see, even when they lie inside something that is shown."""
    folders: tuple[Path, ...] = ()
    """Each command's folder and home lie within these, which keep their paths inside. Created if missing."""
    resources: Resources = field(factory=Resources)
    services: tuple[Service, ...] = ()
    ports: tuple[PublishedPort, ...] = ()


class Broker(Protocol):
    """Asking for what the capabilities lack raises `Refusal("unsupported", …)`; an image or resources are ignored."""

    @property
    def capabilities(self) -> BrokerCapabilities: ...

    async def problem(self) -> str | None:
        """Why this broker cannot work on this machine and how to mend that, or None if it can."""
        ...

    async def start(self, spec: SandboxSpec) -> None:
        """Start the sandbox with its services. One with this very spec is kept or restarted; another is replaced."""
        ...

    async def stop(self, name: str) -> None:
        """End the sandbox's commands, app and services. Harmless when there is none."""
        ...

    async def remove(self, name: str) -> None:
        """Stop it and leave nothing of it but its folders. Harmless when there is none."""
        ...

    async def inspect(self, name: str) -> SandboxState: ...

    async def names(self, prefix: str) -> Sequence[str]:
        """Brabo's own sandboxes, running or stopped, whose names begin so."""
        ...

    async def run(self, name: str, command: Command) -> CommandResult:
        """As `Runner.run`, inside the sandbox. If that is not running, raise `InfraError("no_sandbox", …)`."""
        ...

    async def restart_app(self, name: str, command: Command) -> int | None:
        """End the last app (TERM, then KILL after `APP_STOP_SECONDS`), and leave this one running.

        It is watched for `command.timeout` seconds: the result is its exit code, or None if it still runs.
        Its output is dropped, since it may hold secrets.
        """
        ...
