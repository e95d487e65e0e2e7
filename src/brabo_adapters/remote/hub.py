"""The runners that are connected to this host."""

from functools import partial
from pathlib import Path

from brabo_adapters.remote.connection import Connection
from brabo_adapters.remote.endpoint import Endpoint
from brabo_adapters.remote.link import Link
from brabo_adapters.remote.roots import Roots
from brabo_core.ports.remote import Admit, AsgiApp, MirrorOf, OnJoin, OnLeave, RunnerInfo, RunnerLink

PING_SECONDS = 10.0


class WebSocketHub:
    def __init__(self, ping_seconds: float = PING_SECONDS) -> None:
        self._ping_seconds = ping_seconds
        self._connections: dict[str, Connection] = {}

    def endpoint(self, admit: Admit, on_join: OnJoin, on_leave: OnLeave, mirror_of: MirrorOf | None = None) -> AsgiApp:
        return Endpoint(self._connections, self._ping_seconds, admit, on_join, on_leave, mirror_of)

    def link(self, project: str, folder: Path, work: Path) -> RunnerLink:
        return Link(project, Roots(folder, work), partial(self._connection, project))

    def info(self, project: str) -> RunnerInfo | None:
        connection = self._connection(project)
        return connection.info if connection else None

    async def disconnect(self, project: str) -> None:
        if connection := self._connection(project):
            connection.channel.close()
            await connection.left.wait()

    def _connection(self, project: str) -> Connection | None:
        connection = self._connections.get(project)
        return connection if connection and connection.open else None
