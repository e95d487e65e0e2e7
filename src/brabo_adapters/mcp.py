"""A connection to an MCP server, on the official SDK."""

import asyncio
import json
import math
import re
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager
from typing import Any, TextIO, cast
from urllib.parse import parse_qsl, urlsplit

import anyio
import httpx2
from mcp import Client, StdioServerParameters, types
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.exceptions import ConnectionClosedError

from brabo_core.errors import InfraError
from brabo_core.ports.tool_server import ServedResult, ServedTool, ServerCommand, ServerUrl
from brabo_core.text import shorten

MAX_PAGES = 1000
MAX_MESSAGE_BYTES = 64 * 2**20
_MAX_REASON_CHARACTERS = 1000
_SHORTEST_SECRET = 8  # anything shorter is also a part of ordinary words
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1")


@asynccontextmanager
async def connect(name: str, address: ServerCommand | ServerUrl, timeout: float) -> AsyncIterator["McpConnection"]:
    """The SDK's task groups live in a task of their own.

    Around the caller's code they would cancel it when the server broke, and could not be closed by another task.
    """
    connection, lifetime = McpConnection(name, address), anyio.CancelScope()
    holder = asyncio.create_task(connection.hold(lifetime))
    try:
        await connection.opened(timeout)
        yield connection
    finally:
        lifetime.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.shield(holder)


class McpConnection:
    def __init__(self, name: str, address: ServerCommand | ServerUrl) -> None:
        self.tools: Sequence[ServedTool] = ()
        self._name = name
        self._address = address
        self._client: Client | None = None
        self._broke = ""
        self._settled = anyio.Event()

    async def hold(self, lifetime: anyio.CancelScope) -> None:
        try:
            with lifetime:
                async with Client(_transport(self._address), cache=None) as client:
                    self.tools, self._client = await _list_tools(client), client
                    self._settled.set()
                    await anyio.sleep(math.inf)
        except Exception as error:
            self._broke = self._reason(error)
        finally:
            self._client = None
            self._settled.set()

    async def opened(self, timeout: float) -> None:
        with anyio.move_on_after(timeout):
            await self._settled.wait()
        if self._client is None:
            reason = self._broke or f"no list of tools within {timeout:g} s"
            raise InfraError("mcp_unavailable", f"Cannot connect to the MCP server {self._name}: {reason}.")

    async def call(self, tool: str, arguments: Mapping[str, Any]) -> ServedResult:
        if self._client is None:
            raise InfraError("mcp_unavailable", f"Not run: the MCP server {self._name} is no longer connected.")
        try:
            result = await self._client.call_tool(tool, dict(arguments))
        except Exception as error:
            effect = "The call may still have had its effect: check before you repeat it."
            message = f"The MCP server {self._name} gave no result: {self._reason(error)}. {effect}"
            raise InfraError("mcp_failed", message) from None
        text = _text_of(result)
        return ServedResult(self._hide(text) if result.is_error else text, result.is_error)

    def _reason(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ConnectionClosedError):
            if isinstance(self._address, ServerCommand):
                return "its process closed the connection; what it printed is on stderr"
            error = error.__cause__ or error
        return shorten(self._hide(str(error) or type(error).__name__).rstrip("."), _MAX_REASON_CHARACTERS)

    def _hide(self, text: str) -> str:
        for secret in sorted(_secrets(self._address), key=len, reverse=True):
            text = text.replace(secret, "[hidden]")
        return text


def _secrets(address: ServerCommand | ServerUrl) -> set[str]:
    if isinstance(address, ServerCommand):
        values = [*address.env.values()]
    else:
        values = [address.url, *address.headers.values(), *dict(parse_qsl(urlsplit(address.url).query)).values()]
    tokens = [re.sub(r"^\w+ ", "", value) for value in values]  # `Bearer x` is also quoted as `x`
    return {secret for secret in (*values, *tokens) if len(secret) >= _SHORTEST_SECRET}


@asynccontextmanager
async def _transport(address: ServerCommand | ServerUrl) -> AsyncIterator[Any]:
    if isinstance(address, ServerCommand):
        # The SDK adds HOME, LOGNAME, PATH, SHELL, TERM and USER, and nothing else of this process.
        child = StdioServerParameters(
            command=address.program, args=list(address.arguments), env=dict(address.env), cwd=address.cwd
        )
        async with stdio_client(child, cast("TextIO", sys.__stderr__)) as streams:  # a notebook's is not a file
            yield streams
        return
    remote = urlsplit(address.url).hostname not in _THIS_MACHINE
    hooks = {"response": [_name_refusal]}
    async with (
        # No timeout here: the start and each call have their own.
        httpx2.AsyncClient(headers=dict(address.headers), timeout=None, trust_env=remote, event_hooks=hooks) as http,
        streamable_http_client(
            address.url, http_client=http, max_sse_event_size=MAX_MESSAGE_BYTES, keep_open_on_network_error=True
        ) as streams,
    ):
        yield streams


async def _name_refusal(response: httpx2.Response) -> None:
    """The SDK would only say that there was an error."""
    if response.status_code in (401, 403):
        raise httpx2.RequestError(f"it refused access (HTTP {response.status_code}); check the headers")


async def _list_tools(client: Client) -> list[ServedTool]:
    listed: dict[str, ServedTool] = {}
    cursor = None
    for _ in range(MAX_PAGES):
        page = await client.list_tools(cursor=cursor)
        for tool in page.tools:
            read_only = bool(tool.annotations and tool.annotations.read_only_hint)
            parameters = {"properties": {}, **tool.input_schema}  # some providers refuse an object without
            listed[tool.name] = ServedTool(tool.name, tool.description or tool.title or "", parameters, read_only)
        if not (cursor := page.next_cursor):
            return list(listed.values())
    raise ValueError(f"its list of tools has more than {MAX_PAGES} pages")


def _text_of(result: types.CallToolResult) -> str:
    parts = [_describe(block) for block in result.content]
    has_text = any(isinstance(block, types.TextContent) for block in result.content)
    if result.structured_content is not None and not has_text:  # the protocol asks for a copy as text
        parts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(parts)


def _describe(block: types.ContentBlock) -> str:
    if isinstance(block, types.TextContent):
        return block.text
    if isinstance(block, types.ResourceLink):
        return f"[link to {block.name}: {block.uri}] {block.description or ''}".rstrip()
    if not isinstance(block, types.EmbeddedResource):
        return _not_shown(block.type, block.mime_type, block.data)
    resource = block.resource
    if isinstance(resource, types.TextResourceContents):
        return f"[resource {resource.uri}]\n{resource.text}"
    return _not_shown(f"resource {resource.uri}", resource.mime_type, resource.blob)


def _not_shown(what: str, media_type: str | None, base64: str) -> str:
    size = len(base64.rstrip("=")) * 3 // 4
    return f"[{what}: {media_type or 'binary'}, {size} bytes, not shown]"
