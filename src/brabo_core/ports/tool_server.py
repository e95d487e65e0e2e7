"""A server of tools, such as an MCP server."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from attrs import field

from brabo_core.values import frozen


@frozen
class ServerCommand:
    """A server that is started as a child process. Its arguments may hold secrets too."""

    program: str
    arguments: tuple[str, ...] = field(repr=False)
    env: Mapping[str, str] = field(repr=False)
    cwd: str | None = None


@frozen
class ServerUrl:
    """A server that is already running."""

    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)


@frozen
class ServedTool:
    name: str
    description: str
    parameters: Mapping[str, Any]
    read_only: bool
    """The server's own word."""


@frozen
class ServedResult:
    text: str
    failed: bool


class ToolServer(Protocol):
    """An open connection. Its errors are `InfraError`, with no header, variable or argument in them."""

    @property
    def tools(self) -> Sequence[ServedTool]: ...

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> ServedResult: ...
