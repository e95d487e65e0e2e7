"""Calls to the Engine API. Each has its own connection, so nothing is left to close."""

import json
import re
from collections.abc import AsyncIterator, Collection, Mapping
from contextlib import asynccontextmanager
from functools import cached_property
from typing import Any

import anyio
import httpx

from brabo_adapters.brokers.docker.address import Address, find_address
from brabo_core.errors import InfraError
from brabo_core.text import shorten

Json = dict[str, Any]

CONTROL_SECONDS = 30.0
PING_SECONDS = 5.0
_OLDEST_API, _NEWEST_API = 41, 47
"""Minor versions of API 1. The oldest is Docker 20.10's."""


class Engine:
    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._prefix: str | None = None

    @cached_property
    def _address(self) -> Address:
        return find_address(self._env)

    async def negotiate(self, seconds: float = CONTROL_SECONDS) -> str:
        """The path under which both sides speak the same version."""
        with anyio.move_on_after(seconds):
            async with self._send("GET", "/_ping", seconds=seconds) as response:
                self._prefix = self._agree(response)
                return self._prefix
        raise self._silent(seconds)

    async def call(
        self, method: str, path: str, body: Json | None = None, *, unless: Collection[int] = (), **query: str
    ) -> Any:
        """The decoded answer, or None if its status is in `unless`."""
        with anyio.move_on_after(CONTROL_SECONDS):
            async with self.stream(method, path, body, unless=unless, query=query) as response:
                if response.status_code in unless:
                    return None
                try:
                    return json.loads(await response.aread() or b"{}")
                except ValueError:
                    raise self._not_docker() from None
        raise self._silent(CONTROL_SECONDS)

    @asynccontextmanager
    async def stream(
        self,
        method: str,
        path: str,
        body: Json | None = None,
        *,
        unless: Collection[int] = (),
        query: Mapping[str, str] | None = None,
        headers: Mapping[str, str] | None = None,
        seconds: float = CONTROL_SECONDS,
    ) -> AsyncIterator[httpx.Response]:
        """`seconds` limits each silence, not the whole."""
        path = (self._prefix or await self.negotiate()) + path
        async with self._send(method, path, seconds=seconds, json=body, params=query, headers=headers) as response:
            if response.is_error and response.status_code not in unless:
                await response.aread()
                raise InfraError("sandbox_failed", f"Docker refused: {_reason(response)}.")
            yield response

    @asynccontextmanager
    async def _send(self, method: str, path: str, *, seconds: float, **options: Any) -> AsyncIterator[httpx.Response]:
        address = self._address
        # With no TLS there is nothing to verify, and loading the system's authorities is slow.
        transport = httpx.AsyncHTTPTransport(uds=address.socket, verify=address.tls or False)
        try:
            async with (
                httpx.AsyncClient(transport=transport, timeout=seconds, trust_env=False) as client,
                client.stream(method, address.url + path, **options) as response,
            ):
                yield response
        except httpx.TimeoutException as error:
            raise self._silent(seconds) from error
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            denied = "Permission denied" in str(error)
            fix = "Join the group docker, or use rootless Docker" if denied else "Start Docker, or set DOCKER_HOST"
            cause = str(error).rstrip(".") or "the connection was lost"
            message = f"Docker does not answer at {address.shown} ({cause}). {fix}."
            raise InfraError("docker_unreachable", message) from error

    def _agree(self, ping: httpx.Response) -> str:
        version = re.fullmatch(r"1\.(\d{1,4})", ping.headers.get("api-version", ""))
        if version is None:
            raise self._not_docker()
        if int(version[1]) < _OLDEST_API:
            raise InfraError("sandbox_failed", f"Docker's API {version[0]} is too old: install Docker 20.10 or later.")
        if ping.headers.get("ostype", "linux") != "linux":
            raise InfraError("sandbox_failed", "This Docker runs no Linux containers: switch it to them.")
        return f"/v1.{min(int(version[1]), _NEWEST_API)}"

    def _not_docker(self) -> InfraError:
        return InfraError("docker_unreachable", f"What answers at {self._address.shown} is not Docker's Engine API.")

    def _silent(self, seconds: float) -> InfraError:
        return InfraError("docker_unreachable", f"Docker at {self._address.shown} gave no answer in {seconds:g} s.")


def one_line(text: str) -> str:
    return shorten(" ".join(text.split()), 400).rstrip(".") or "it gave no reason"


def _reason(response: httpx.Response) -> str:
    try:
        return one_line(str(response.json()["message"]))
    except (ValueError, LookupError, TypeError):
        return one_line(f"{response.status_code} {response.text}")
