"""An MCP server's tools as an agent's own."""

import functools
import os
import re
import zlib
from collections import Counter
from collections.abc import AsyncIterator, Callable, Collection, Mapping, Sequence
from contextlib import asynccontextmanager
from pathlib import PurePath
from typing import Any, Self, TypedDict, Unpack
from urllib.parse import urlsplit

from attrs import field, frozen

from brabo_app.registry import connect_mcp
from brabo_app.tools.tool import Tool, ToolOutput
from brabo_core.errors import Refusal
from brabo_core.ports.tool_server import ServedTool, ServerCommand, ServerUrl, ToolServer
from brabo_core.text import shorten
from brabo_core.turn.events import Outcome

NeedsApproval = bool | Collection[str] | Callable[[str, Mapping[str, Any]], bool]
ToolFilter = Collection[str] | Callable[[str], bool] | None
_LONGEST_NAME = 64
_HEADER = re.compile(r"[\w!#$%&'*+.^`|~-]+:([!-~]+( +[!-~]+)*)?", re.ASCII)


class McpOptions(TypedDict, total=False):
    needs_approval: NeedsApproval
    tools: ToolFilter
    prefix: str
    start_timeout: float


@frozen(eq=False)
class McpServer:
    """Made by `stdio` or `http`, and connected while its agent is open. Options name tools as the server does."""

    name: str
    _address: ServerCommand | ServerUrl = field(repr=False)
    needs_approval: NeedsApproval = field(default=False, kw_only=True)
    """For every tool, for those named, or when a function of the tool's name and arguments says so."""
    tools: ToolFilter = field(default=None, kw_only=True)
    """Only those named, or those for whose name a function says so."""
    prefix: str = field(default="", kw_only=True)
    """Put before each name that the model sees."""
    start_timeout: float = field(default=60.0, kw_only=True)
    """Seconds in which it must have started and listed its tools."""

    def __attrs_post_init__(self) -> None:
        if isinstance(self.needs_approval, str) or isinstance(self.tools, str):
            raise TypeError("needs_approval and tools take a set of names, not one string.")
        if not isinstance(self.needs_approval, bool | Collection) and not callable(self.needs_approval):
            raise TypeError("needs_approval takes True, False, a set of names or a function.")

    @classmethod
    def stdio(
        cls,
        program: str | os.PathLike[str],
        *arguments: str | os.PathLike[str],
        env: Mapping[str, str] | None = None,
        cwd: str | os.PathLike[str] | None = None,
        **options: Unpack[McpOptions],
    ) -> Self:
        """A child process, with no shell. Beyond `env` it gets only HOME, LOGNAME, PATH, SHELL, TERM and USER."""
        for variable, value in (env := dict(env or {})).items():
            if not isinstance(value, str):
                raise TypeError(f"env[{variable!r}] must be a string, not {type(value).__name__}.")
        folder = None if cwd is None else os.fspath(cwd)
        command = ServerCommand(os.fspath(program), tuple(os.fspath(each) for each in arguments), env, folder)
        return cls(PurePath(program).name, command, **options)

    @classmethod
    def http(cls, url: str, *, headers: Mapping[str, str] | None = None, **options: Unpack[McpOptions]) -> Self:
        """A server on the Streamable HTTP transport."""
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or "@" in parts.netloc:
            raise ValueError("An MCP server's URL looks like https://host/mcp, with any credentials in headers.")
        for header, value in (headers := dict(headers or {})).items():
            if not isinstance(value, str) or not _HEADER.fullmatch(f"{header}:{value}"):
                raise ValueError(f"The header {header!r} must be ASCII text, with no line break or outer space.")
        return cls(parts.netloc, ServerUrl(url, headers), **options)

    @asynccontextmanager
    async def connect(self) -> AsyncIterator[Sequence[Tool]]:
        async with connect_mcp(self.name, self._address, self.start_timeout) as server:
            self._check_names([tool.name for tool in server.tools])
            offered = [tool for tool in server.tools if self._offers(tool.name)]
            names = _names_for_models([self.prefix + tool.name for tool in offered])
            yield [self._tool(name, tool, server) for name, tool in zip(names, offered, strict=True)]

    def _check_names(self, served: Sequence[str]) -> None:
        """A misspelt name would otherwise let a call through unasked."""
        for option, names in (("needs_approval", self.needs_approval), ("tools", self.tools)):
            if isinstance(names, Collection) and (unknown := set(names).difference(served)):
                raise Refusal(
                    "unknown_tool",
                    f"{option} names {min(unknown)!r}, which the MCP server {self.name} does not have. "
                    f"It has: {shorten(', '.join(served), 1000)}.",
                )

    def _offers(self, name: str) -> bool:
        return self.tools(name) if callable(self.tools) else self.tools is None or name in self.tools

    def _tool(self, name: str, served: ServedTool, server: ToolServer) -> Tool:
        async def call(**arguments: Any) -> ToolOutput:
            result = await server.call(served.name, arguments)
            return ToolOutput(result.text, Outcome.FAILED if result.failed else Outcome.DONE)

        asks = self._approval(served.name)
        return Tool(name, served.description, served.parameters, call, read_only=served.read_only, needs_approval=asks)

    def _approval(self, name: str) -> bool | Callable[[Mapping[str, Any]], bool]:
        rule = self.needs_approval
        if callable(rule):
            return functools.partial(rule, name)
        return rule if isinstance(rule, bool) else name in rule


def _names_for_models(names: Sequence[str]) -> list[str]:
    """Distinct names that every provider accepts, whatever the order in which the server lists them."""
    plain = [re.sub(r"[^A-Za-z0-9_-]", "_", name) for name in names]
    uses = Counter(plain)

    def for_models(name: str, short: str) -> str:
        if 0 < len(short) <= _LONGEST_NAME and (short == name or uses[short] == 1):
            return short
        return f"{short[: _LONGEST_NAME - 9]}_{zlib.crc32(name.encode()):08x}"

    return list(map(for_models, names, plain))
