"""The host's proxies of one project's ports."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any, cast

import anyio
from attrs import define, evolve, field

from brabo_adapters.remote.codec import Codec
from brabo_adapters.remote.connection import Connection
from brabo_adapters.remote.methods import ALLOWED, Method, Mirror, Terminals, Workspaces, method
from brabo_adapters.remote.roots import Roots
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Broker, BrokerCapabilities, SandboxSpec
from brabo_core.ports.files import Files
from brabo_core.ports.git import GitHost
from brabo_core.ports.remote import Mirrored, RunnerInfo, Terminal
from brabo_core.ports.repository import Repository
from brabo_core.ports.runner import Runner

_NO_BROKER = BrokerCapabilities(images=False, resource_limits=False)


class Link:
    def __init__(self, project: str, roots: Roots, connection: Callable[[], Connection | None]) -> None:
        self._project = project
        self._roots = roots
        self._codec = Codec(roots)
        self._connection = connection
        self.repository = cast(Repository, _Proxy(self, "repository"))
        self.git_host = cast(GitHost, _GitHostProxy(self, "git_host"))
        self.files = cast(Files, _Proxy(self, "files"))
        self.broker = cast(Broker, _BrokerProxy(self, "broker"))
        self.runner = cast(Runner, _Proxy(self, "runner"))

    @property
    def info(self) -> RunnerInfo | None:
        connection = self._connection()
        return connection.info if connection else None

    async def open_terminal(self, columns: int = 80, rows: int = 24) -> Terminal:
        terminals = cast(Terminals, _Proxy(self, "terminals"))
        return _Terminal(terminals, await terminals.open(columns, rows))

    async def create_workspace(self, path: Path) -> str:
        return await cast(Workspaces, _Proxy(self, "workspaces")).create(path)

    async def mirror(self) -> Mirrored:
        return await cast(Mirror, _Proxy(self, "mirror")).copy()

    async def call(self, called: Method, /, *arguments: object, **keywords: object) -> Any:
        given = self._portable(called.bind(*arguments, **keywords).arguments)
        if (connection := self._connection()) is None:
            fix = "start `brabo runner` on the machine that has its files"
            raise InfraError("runner_offline", f"No runner is connected for {self._project}; {fix}.")
        encoded = {name: self._codec.encode(value, called.types[name]) for name, value in given.items()}
        return self._codec.decode(await connection.call(called, encoded), called.types["return"])

    def _portable(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Without what has a meaning only on the host."""
        match arguments:
            case {"spec": SandboxSpec() as spec}:
                return arguments | {"spec": evolve(spec, hidden=tuple(filter(self._roots.holds, spec.hidden)))}
            case {"root": Path() as root, "path": str(path)} if f"{path}/".startswith(f"{root}/"):
                return arguments | {"path": "." + path.removeprefix(str(root))}
        return arguments


class _Proxy:
    def __init__(self, link: Link, port: str) -> None:
        self._link = link
        self._port = port

    def __getattr__(self, name: str) -> Callable[..., Awaitable[Any]]:
        if name.startswith("_") or (call := f"{self._port}.{name}") not in ALLOWED:
            raise AttributeError(name)
        return partial(self._link.call, method(call))


class _GitHostProxy(_Proxy):
    @property
    def remote(self) -> bool:
        info = self._link.info
        return info is None or info.remote_git_host


class _BrokerProxy(_Proxy):
    @property
    def capabilities(self) -> BrokerCapabilities:
        info = self._link.info
        return (info and info.broker) or _NO_BROKER


@define
class _Terminal:
    _terminals: Terminals
    _name: str
    _received: int = 0
    _reading: anyio.Lock = field(factory=anyio.Lock)

    async def read(self) -> bytes:
        async with self._reading:
            data = await self._terminals.read(self._name, self._received)
            self._received += len(data)
            return data

    async def write(self, data: bytes) -> None:
        await self._terminals.write(self._name, data)

    async def resize(self, columns: int, rows: int) -> None:
        await self._terminals.resize(self._name, columns, rows)

    async def close(self) -> None:
        # The runner hangs up by itself when its connection ends.
        with suppress(InfraError):
            await self._terminals.close(self._name)
