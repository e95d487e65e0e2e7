"""A host on a real WebSocket server, and a runner that dials it."""

import secrets
import socket
from contextlib import asynccontextmanager, suppress

import anyio
import pytest
import uvicorn

from brabo_adapters.remote.grounds import Grounds
from brabo_adapters.remote.hub import WebSocketHub
from brabo_adapters.remote.serving import serve
from brabo_adapters.runners.local import LocalRunner
from brabo_core.errors import BraboError, Refusal

PROJECT = "app"


async def until(condition):
    with anyio.fail_after(20):
        while not condition():
            await anyio.sleep(0.005)


async def fails(code, call, kind=BraboError):
    with pytest.raises(kind) as caught, anyio.fail_after(20):
        await call
    assert caught.value.code == code, caught.value.message
    return caught.value.message


@asynccontextmanager
async def background(function, *arguments):
    """A task beside the block, whose own failures stay out of an exception group."""
    failure = None
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(function, *arguments)
        try:
            yield
        except (Exception, pytest.fail.Exception) as error:
            failure = error
        tasks.cancel_scope.cancel()
    if failure:
        raise failure


@asynccontextmanager
async def listening(app, **tls):
    """Gives the port. The server keeps its default limits."""
    config = uvicorn.Config(app, lifespan="off", log_config=None, interface="asgi3", timeout_graceful_shutdown=5, **tls)
    config.load()
    server = uvicorn.Server(config)
    server.lifespan = config.lifespan_class(config)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await server.startup([listener])
        try:
            yield listener.getsockname()[1]
        finally:
            with anyio.CancelScope(shield=True):
                await server.shutdown()


class Host:
    """The paths under `nominal` are the host's, and never exist. Those of `grounds` are the runner's."""

    def __init__(self, root, ping_seconds=10.0):
        self.hub = WebSocketHub(ping_seconds)
        self.grounds = Grounds.at(PROJECT, root / "person" / "app", root / "person" / "brabo")
        self.nominal = root / "host"
        self.folder, self.work = self.nominal / "folder", self.nominal / "work"
        self.link = self.hub.link(PROJECT, self.folder, self.work)
        self.tickets, self.events, self.statuses = set(), [], []
        self.mirror = ""
        self.port = None

    @property
    def url(self):
        return f"ws://127.0.0.1:{self.port}/runner"

    def ticket(self, project=PROJECT):
        self.tickets.add((project, ticket := secrets.token_hex(8)))
        return ticket

    async def admit(self, project, ticket):
        if (project, ticket) not in self.tickets:
            raise Refusal("invalid_ticket", "That ticket is spent or unknown.")
        self.tickets.remove((project, ticket))
        return self.ticket(project)

    async def on_join(self, project, info):
        self.events.append("join")

    async def on_leave(self, project):
        self.events.append("leave")

    async def mirror_of(self, project):
        return self.mirror

    def endpoint(self):
        return self.hub.endpoint(self.admit, self.on_join, self.on_leave, self.mirror_of)

    @asynccontextmanager
    async def listening(self):
        async with listening(self.endpoint()) as self.port:
            yield self

    async def serve(self, url=None, ticket=None, **options):
        options = options if "broker" in options else {"runner": LocalRunner(), **options}
        arguments = (url or self.url, PROJECT, ticket or self.ticket(), self.grounds.folder, self.grounds.home)
        await serve(*arguments, on_status=self.statuses.append, **options)

    @asynccontextmanager
    async def joined(self, **options):
        async with background(lambda: self.serve(**options)):
            await until(lambda: self.link.info)
            yield self.link
        await until(lambda: not self.link.info)


class Network:
    """A relay on loopback, whose connections can be cut or left to hang."""

    def __init__(self, port):
        self._port = port
        self._connections = []
        self._frozen = []

    @asynccontextmanager
    async def relaying(self):
        listener = await anyio.create_tcp_listener(local_host="127.0.0.1")
        self.url = f"ws://127.0.0.1:{listener.extra(anyio.abc.SocketAttribute.local_port)}"
        async with listener, background(listener.serve, self._relay):
            yield self

    def cut(self):
        for scope in self._connections:
            scope.cancel()

    def freeze(self):
        """Neither end is told, as when a laptop sleeps."""
        self._frozen += self._connections

    async def _relay(self, near):
        async with near, await anyio.connect_tcp("127.0.0.1", self._port) as far, anyio.create_task_group() as tasks:
            self._connections.append(tasks.cancel_scope)
            tasks.start_soon(self._pump, near, far, tasks.cancel_scope)
            tasks.start_soon(self._pump, far, near, tasks.cancel_scope)

    async def _pump(self, source, target, scope):
        with suppress(anyio.BrokenResourceError):
            async for data in source:
                if scope not in self._frozen:
                    await target.send(data)
        if scope not in self._frozen:
            scope.cancel()
