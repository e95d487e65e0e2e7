"""Reaching the host, with the ticket never in clear on a network."""

import ipaddress
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Self
from urllib.parse import urlsplit

import anyio
from attrs import field, frozen
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException
from websockets.uri import parse_uri

from brabo_adapters.remote.channel import FRAME_BYTES, Closed, Socket
from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

_SCHEMES = {"http": "ws", "https": "wss"}
_CLOSE_SECONDS = 1


class _Connect(connect):
    def process_redirect(self, exc: Exception) -> Exception | str:
        """None is followed: the ticket goes only where the person sent it."""
        return exc


@frozen
class _ClientSocket:
    _connection: ClientConnection

    async def send(self, frame: bytes) -> None:
        try:
            await self._connection.send(frame)
        except ConnectionClosed as error:
            raise Closed from error

    async def receive(self) -> bytes:
        try:
            return await self._connection.recv(decode=False)
        except ConnectionClosed as error:
            raise Closed from error


@frozen
class Address:
    url: str = field(repr=False)
    host: str
    """What messages show, since the URL may hold a proxy's password."""

    @classmethod
    def of(cls, url: str) -> Self:
        try:
            parts = urlsplit(url)
            url = parts._replace(scheme=_SCHEMES.get(parts.scheme, parts.scheme)).geturl()
            parsed = parse_uri(url)
        except (ValueError, WebSocketException):
            raise Refusal("invalid_url", "The host's address must be a URL such as wss://HOST/runner.") from None
        if not parsed.secure and not _is_loopback(parsed.host):
            raise Refusal(
                "insecure_url", f"Anyone on the way to {parsed.host} could read and run commands; use wss://."
            )
        return cls(url, parsed.host)

    @asynccontextmanager
    async def dial(self) -> AsyncIterator[Socket]:
        try:
            connection = await _Connect(
                self.url,
                proxy=None if _is_loopback(self.host) else True,
                compression=None,
                ping_interval=None,  # the channel has its own
                max_size=2 * FRAME_BYTES,
            )
        except (OSError, EOFError, ImportError, WebSocketException) as error:
            raise self.unreachable(shorten(str(error) or type(error).__name__, 200)) from error
        try:
            yield _ClientSocket(connection)
        finally:
            with anyio.move_on_after(_CLOSE_SECONDS, shield=True):
                await connection.close()
            connection.transport.abort()

    def unreachable(self, why: str) -> InfraError:
        how = "check the address and its path, which is /api/runner for `brabo serve`"
        return InfraError("host_unreachable", f"No Brabo host answered at {self.host} ({why}); {how}.")


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
