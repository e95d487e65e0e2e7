"""Everything that a host may ask of a runner. A method that is not listed here cannot be called."""

import inspect
from functools import cache
from pathlib import Path
from typing import Any, Protocol, get_type_hints

from attrs import frozen

from brabo_core.errors import Refusal
from brabo_core.ports.broker import Broker
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost
from brabo_core.ports.remote import Mirrored
from brabo_core.ports.repository import Repository
from brabo_core.ports.runner import Runner
from brabo_core.sandbox.capabilities import Capability
from brabo_core.text import shorten


class Terminals(Protocol):
    async def open(self, columns: int, rows: int) -> str: ...

    async def read(self, terminal: str, received: int) -> bytes:
        """The output after the first `received` bytes, so that a reply that was dropped comes again."""
        ...

    async def write(self, terminal: str, data: bytes) -> None: ...

    async def resize(self, terminal: str, columns: int, rows: int) -> None: ...

    async def close(self, terminal: str) -> None: ...


class Workspaces(Protocol):
    async def create(self, path: Path) -> str: ...


class Mirror(Protocol):
    async def copy(self) -> Mirrored: ...


PORTS: dict[str, tuple[type, Capability, str]] = {
    "repository": (
        Repository,
        Capability.EXEC,
        "check open sync contains_trunk work_on stage commit abort_merge check_out remove changes listing contents "
        "advance_folder",
    ),
    "git_host": (
        GitHost,
        Capability.EXEC,
        "check follow_trunk push open get list comment comments files diff merge close",
    ),
    "files": (Files, Capability.EXEC, "read write delete list search"),
    "broker": (Broker, Capability.EXEC, "problem start stop remove inspect names run restart_app"),
    "runner": (Runner, Capability.EXEC, "run"),
    "terminals": (Terminals, Capability.PTY, "open read write resize close"),
    "workspaces": (Workspaces, Capability.WORKSPACE, "create"),
    "mirror": (Mirror, Capability.MIRROR, "copy"),
}
ALLOWED = frozenset(f"{port}.{name}" for port, (_, _, names) in PORTS.items() for name in names.split())


@frozen
class Method:
    port: str
    name: str
    needs: Capability
    signature: inspect.Signature
    types: dict[str, Any]
    """Of each parameter, and of the result under "return"."""

    def __str__(self) -> str:
        return f"{self.port}.{self.name}"

    def bind(self, /, *arguments: object, **keywords: object) -> inspect.BoundArguments:
        return self.signature.bind(*arguments, **keywords)


@cache
def method(call: str) -> Method:
    if call not in ALLOWED:
        raise Refusal("unknown_call", f"The runner does not know {shorten(call, 80)!r}; update Brabo on its machine.")
    port, name = call.split(".")
    protocol, needs, _ = PORTS[port]
    function = getattr(protocol, name)
    _, *parameters = inspect.signature(function).parameters.values()
    return Method(port, name, needs, inspect.Signature(parameters), get_type_hints(function))
