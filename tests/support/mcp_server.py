"""A real MCP server on the official SDK. Run as a script it serves stdio, or HTTP on the socket that it is handed."""

import base64
import json
import os
import socket
import sys

import anyio
import uvicorn
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server
from mcp.shared.exceptions import MCPError

TOKEN = "token-0123456789"
PAGE = 4
READ_ONLY = ("add", "meet")
NAMES = (*READ_ONLY, "note", "notes", "refuse", "reject", "media", "structured", "large", "process", "die", "sleep")
AWKWARD = ("files.read", "files/read", "files_read", "só", "x" * 70 + "a", "x" * 70 + "b")
SCHEMAS = {"add": {"properties": {"a": {"type": "integer"}, "b": {"type": "integer"}}, "required": ["a", "b"]}}


def text(value, **fields):
    return types.CallToolResult(content=[types.TextContent(text=str(value))], **fields)


def media():
    data = base64.b64encode(b"12345").decode()
    return [
        types.TextContent(text="A chart"),
        types.ImageContent(data=data, mime_type="image/png"),
        types.AudioContent(data=data, mime_type="audio/wav"),
        types.ResourceLink(name="report", uri="file:///report.csv"),
        types.EmbeddedResource(resource=types.TextResourceContents(uri="file:///a.txt", text="inside")),
        types.EmbeddedResource(resource=types.BlobResourceContents(uri="file:///a.bin", blob=data)),
    ]


def build():
    notes, met = [], anyio.Event()

    async def list_tools(_, params):
        start, names = int((params and params.cursor) or 0), NAMES + AWKWARD
        tools = [
            types.Tool(
                name=name,
                description=f"Does {name}.",
                input_schema={"type": "object", **SCHEMAS.get(name, {})},
                annotations=types.ToolAnnotations(read_only_hint=name in READ_ONLY),
            )
            for name in names[start : start + PAGE]
        ]
        return types.ListToolsResult(tools=tools, next_cursor=str(start + PAGE) if start + PAGE < len(names) else None)

    async def call_tool(_, params):
        given = params.arguments or {}
        match params.name:
            case "add":
                return text(given["a"] + given["b"])
            case "meet":
                if given["second"]:
                    met.set()
                await met.wait()
                return text("met")
            case "note":
                notes.append(given["text"])
                return text("noted")
            case "notes":
                return text(json.dumps(notes))
            case "refuse":
                return text(f"Quota used up for {TOKEN}", is_error=True)
            case "reject":
                raise MCPError(types.INVALID_PARAMS, f"Not for {TOKEN}")
            case "media":
                return types.CallToolResult(content=media())
            case "structured":
                return types.CallToolResult(content=[], structured_content={"total": 3})
            case "large":
                return text("x" * 3_000_000)
            case "process":
                return text(json.dumps({"pid": os.getpid(), "cwd": os.path.realpath("."), "env": dict(os.environ)}))
            case "die":
                os._exit(1)
            case "sleep":
                await anyio.sleep_forever()
        return text(f"ran {params.name}")

    return Server("test", on_list_tools=list_tools, on_call_tool=call_tool)


def guarded(app):
    async def guard(scope, receive, send):
        if scope["type"] != "http" or (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]:
            return await app(scope, receive, send)
        await send({"type": "http.response.start", "status": 401, "headers": []})
        return await send({"type": "http.response.body", "body": repr(scope["headers"]).encode()})

    return guard


async def main():
    server = build()
    if len(sys.argv) > 1:
        config = uvicorn.Config(guarded(server.streamable_http_app()), log_level="critical")
        await uvicorn.Server(config).serve([socket.socket(fileno=int(sys.argv[1]))])
    else:
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    anyio.run(main)
