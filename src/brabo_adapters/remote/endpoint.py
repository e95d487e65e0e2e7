"""The ASGI application that a runner dials."""

import logging
from contextlib import suppress

import anyio
from attrs import frozen

from brabo_adapters import fastjson
from brabo_adapters.remote.channel import Channel, Closed, parse
from brabo_adapters.remote.codec import Codec, encode_error
from brabo_adapters.remote.connection import Connection
from brabo_adapters.remote.handshake import JOIN_SECONDS, MAX_JOIN_BYTES, PROTOCOL, Join, Welcome
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.remote import Admit, AsgiMessage, AsgiReceive, AsgiSend, MirrorOf, OnJoin, OnLeave, RunnerInfo
from brabo_core.sandbox.capabilities import negotiate

_log = logging.getLogger("brabo.runner")
_MAX_FOLDER_CHARACTERS = 4096


@frozen
class _AsgiSocket:
    _receive: AsgiReceive
    _send: AsgiSend

    async def accept(self) -> None:
        await self._receive()
        await self._tell({"type": "websocket.accept"})

    async def send(self, frame: bytes) -> None:
        await self._tell({"type": "websocket.send", "bytes": frame})

    async def receive(self) -> bytes:
        event = await self._receive()
        if event["type"] != "websocket.receive":
            raise Closed
        frame: bytes = event.get("bytes") or (event.get("text") or "").encode()
        return frame

    async def close(self) -> None:
        with suppress(Closed), anyio.move_on_after(1):
            await self._tell({"type": "websocket.close"})

    async def _tell(self, event: AsgiMessage) -> None:
        try:
            await self._send(event)
        except (OSError, RuntimeError) as error:  # servers raise one or the other once the peer has gone
            raise Closed from error


@frozen(eq=False)
class Endpoint:
    _connections: dict[str, Connection]
    _ping_seconds: float
    _admit: Admit
    _on_join: OnJoin
    _on_leave: OnLeave
    _mirror_of: MirrorOf | None

    async def __call__(self, scope: AsgiMessage, receive: AsgiReceive, send: AsgiSend) -> None:
        if scope["type"] == "http":
            await send({"type": "http.response.start", "status": 426, "headers": [(b"upgrade", b"websocket")]})
            await send({"type": "http.response.body", "body": b"This address is for `brabo runner`.\n"})
        elif scope["type"] == "websocket":
            socket = _AsgiSocket(receive, send)
            with suppress(Closed):
                await socket.accept()
                await self._attend(socket)
            await socket.close()

    async def _attend(self, socket: _AsgiSocket) -> None:
        try:
            join = await _read_join(socket)
            ticket = await self._admit(join.project, join.ticket)
            mirror = await self._mirror_of(join.project) if self._mirror_of else ""
            granted = negotiate(join.capabilities, mirrored=bool(mirror))
            await self._vacancy(join.project)
        except Refusal as refusal:
            await socket.send(fastjson.dumps({"refused": encode_error(refusal)}))
            return
        info = RunnerInfo(granted, join.folder, join.broker, join.remote_git_host, ticket)
        connection = self._connections[join.project] = Connection(Channel(socket, self._ping_seconds), info)
        welcome = Welcome(ticket, tuple(sorted(granted)), self._ping_seconds, mirror)
        try:
            try:
                await socket.send(fastjson.dumps({"welcome": Codec().encode(welcome, Welcome)}))
            except Closed:
                connection.channel.close()
            await self._serve(join.project, connection)
        finally:
            connection.end()
            del self._connections[join.project]
            connection.left.set()

    async def _vacancy(self, project: str) -> None:
        """A runner that lost its network comes back before its old connection has timed out, so that is asked."""
        while first := self._connections.get(project):
            if first.open and await first.channel.answers():
                raise Refusal("runner_already_connected", f"{project} already has a runner; stop that one first.")
            first.channel.close()
            await first.left.wait()

    async def _serve(self, project: str, connection: Connection) -> None:
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._announce, project, connection)
                await connection.run()
                tasks.cancel_scope.cancel()
        finally:
            with anyio.CancelScope(shield=True):
                await self._on_leave(project)

    async def _announce(self, project: str, connection: Connection) -> None:
        try:
            await self._on_join(project, connection.info)
        except Exception:
            if connection.open:
                _log.exception("The runner of %s was dropped, because its join could not be handled.", project)
                connection.channel.close()


async def _read_join(socket: _AsgiSocket) -> Join:
    frame = b""
    with anyio.move_on_after(JOIN_SECONDS):
        frame = await socket.receive()
    message = parse(frame if len(frame) <= MAX_JOIN_BYTES else b"")
    if message.get("protocol") != PROTOCOL:
        raise Refusal("runner_version", f"This host speaks runner protocol {PROTOCOL}; run the same Brabo on both.")
    try:
        join: Join = Codec().decode(message, Join)
    except InfraError as error:
        raise Refusal("invalid_join", error.message) from error
    if not (join.project + join.ticket).isprintable():
        raise Refusal("invalid_join", "The project's name or the ticket holds a control character; copy it again.")
    if not (join.folder.startswith("/") and join.folder.isprintable() and len(join.folder) <= _MAX_FOLDER_CHARACTERS):
        raise Refusal("invalid_join", "The runner's folder must be an absolute path, with no control character.")
    return join
