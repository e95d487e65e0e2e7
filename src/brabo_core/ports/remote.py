"""Projects whose files are on a person's machine, reached through the runner that dials in from there.

With no runner, a call raises `InfraError("runner_offline", …)`. If the connection is lost under it, it raises
`InfraError("runner_disconnected", …)`: it may have taken effect, and is never sent again. A call that needs a
capability which the runner lacks raises `Refusal("missing_capability", …)`.
"""

from collections.abc import Awaitable, Callable, MutableMapping
from pathlib import Path
from typing import Any, Protocol

from attrs import field

from brabo_core.ports.broker import Broker, BrokerCapabilities
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost
from brabo_core.ports.repository import Repository
from brabo_core.ports.runner import Runner
from brabo_core.sandbox.capabilities import Capability
from brabo_core.values import frozen


@frozen
class RunnerInfo:
    """True of one connection. The next may say otherwise."""

    capabilities: frozenset[Capability]
    folder: str
    """The project's folder on the runner's machine. To show, never to open."""
    broker: BrokerCapabilities | None
    """None when its person chose to run commands with no sandbox."""
    remote_git_host: bool = False
    ticket: str = field(default="", repr=False, eq=False)
    """The one that `Admit` returned for this connection, which tells whose it is."""

    @property
    def sandboxed(self) -> bool:
        return self.broker is not None


@frozen
class Mirrored:
    destination: str
    copied: int
    unchanged: int
    skipped: int
    """Symlinks and nested repositories."""
    refused: tuple[str, ...] = ()
    """Why each file that could not be copied was not, such as a symlink that leads out of the destination."""


class Terminal(Protocol):
    """The person's shell in the project's folder, in no sandbox. It ends with the connection that opened it."""

    async def read(self) -> bytes:
        """Wait for output. Empty once the shell has ended. A cancelled read loses nothing."""
        ...

    async def write(self, data: bytes) -> None: ...

    async def resize(self, columns: int, rows: int) -> None: ...

    async def close(self) -> None:
        """Hang up. Harmless when it has ended."""
        ...


class RunnerLink(Protocol):
    """One project's ports, served by whichever runner is connected at the time of each call.

    Files may be rooted at the project's folder or at a place in its work folder; commands run only in such a
    place. A place is `NAME`, `trees/NAME`, `checkouts/NAME` or `homes/NAME`. A sandbox's folders are places.
    Any other path raises `InfraError("outside_runner", …)`.
    """

    @property
    def info(self) -> RunnerInfo | None:
        """None while no runner is connected."""
        ...

    @property
    def repository(self) -> Repository: ...

    @property
    def git_host(self) -> GitHost:
        """While no runner is connected it counts as remote, which is the careful answer."""
        ...

    @property
    def files(self) -> Files: ...

    @property
    def broker(self) -> Broker:
        """Raises `InfraError("no_sandbox", …)` unless `info.sandboxed`. It can add to what the runner hides."""
        ...

    @property
    def runner(self) -> Runner:
        """Raises `Refusal("sandbox_required", …)` if `info.sandboxed`."""
        ...

    async def open_terminal(self, columns: int = 80, rows: int = 24) -> Terminal: ...

    async def create_workspace(self, path: Path) -> str:
        """Create the project's folder or a place if it is missing, and return its path on the runner's machine."""
        ...

    async def mirror(self) -> Mirrored:
        """Copy the folder's tracked and unignored files to the mirror, deleting nothing there.

        Refusal: `mirror_refused`, for a destination that the runner's person did not grant.
        """
        ...


Admit = Callable[[str, str], Awaitable[str]]
"""Given a project and a ticket, spend it and return a fresh one for the runner's next join, or raise `Refusal`."""
OnJoin = Callable[[str, RunnerInfo], Awaitable[None]]
"""May use the project's link. It is cancelled if the runner leaves, and drops the connection if it raises."""
OnLeave = Callable[[str], Awaitable[None]]
"""Ends before the project's next `OnJoin` begins."""
MirrorOf = Callable[[str], Awaitable[str]]
"""The project's mirror on the runner's machine, which makes that capability required. Empty for none."""

AsgiMessage = MutableMapping[str, Any]
AsgiReceive = Callable[[], Awaitable[AsgiMessage]]
AsgiSend = Callable[[AsgiMessage], Awaitable[None]]
AsgiApp = Callable[[AsgiMessage, AsgiReceive, AsgiSend], Awaitable[None]]


class RunnerHub(Protocol):
    """At most one runner a project. The endpoint and the links must be used on one event loop."""

    def endpoint(self, admit: Admit, on_join: OnJoin, on_leave: OnLeave, mirror_of: MirrorOf | None = None) -> AsgiApp:
        """The WebSocket application that runners dial, at whatever path it is mounted."""
        ...

    def link(self, project: str, folder: Path, work: Path) -> RunnerLink:
        """The paths are the host's names for the project's folder and for the parent of its `trees`.

        They need not exist on the host.
        """
        ...

    def info(self, project: str) -> RunnerInfo | None: ...

    async def disconnect(self, project: str) -> None:
        """Drop the project's runner, if any. It dials again, and `admit` decides."""
        ...
