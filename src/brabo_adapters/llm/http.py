"""Requests to one server, on httpcore, the transport beneath httpx.

A pool scans all its connections at every request, which is what makes one client slow at 200 runs. Here a
request takes the connection that was used last, or opens one, so it costs the same at any concurrency and
never queues.
"""

from collections.abc import AsyncGenerator, Callable, Mapping
from contextlib import aclosing, suppress
from typing import Any, cast
from urllib.parse import SplitResult, urlencode

import anyio
import httpcore

from brabo_adapters import fastjson
from brabo_adapters.llm.address import is_this_machine, proxy_for, tls_for
from brabo_adapters.llm.failures import Failures
from brabo_core.errors import Code
from brabo_core.ports.llm import Endpoint, ProviderError

CONNECT_SECONDS = 15.0
KEEP_ALIVE_SECONDS = 60.0
DRAIN_SECONDS = 0.5
MAX_DOCUMENT_BYTES = 64 * 2**20
_MAX_ERROR_BYTES = 2**16
# It promises keep-alive and closes after every stream, which a quick next call would race.
_HANGS_UP_UNANNOUNCED = (b"Server", b"llama.cpp")
_FAILED = (httpcore.TimeoutException, httpcore.NetworkError, httpcore.ProtocolError, httpcore.ProxyError, OSError)

Connection = httpcore.AsyncConnectionInterface
Consume = Callable[[bytes], bool]
"""Takes the next bytes of a body, and returns True once it has all that it wants."""


class _Stale(Exception):
    """The server had closed an idle connection unnoticed. Only a GET is safe to send again."""


class Http:
    def __init__(self, url: SplitResult, headers: Mapping[str, str], endpoint: Endpoint, failures: Failures) -> None:
        self.failures = failures
        self.on_this_machine = is_this_machine(url)
        self._base = url
        self._stall = stall = endpoint.stall_timeout
        self._extensions = {"timeout": {"connect": CONNECT_SECONDS, "read": stall, "write": stall}}
        usual = {"host": url.netloc, "user-agent": "brabo", "accept-encoding": "identity"}
        self._headers = [(name.encode(), value.encode()) for name, value in {**usual, **headers}.items()]
        self._connector = httpcore.AsyncConnectionPool(
            ssl_context=tls_for(url, endpoint.environ),
            proxy=proxy_for(url, endpoint.environ),
            keepalive_expiry=KEEP_ALIVE_SECONDS,
        )
        self._idle: list[Connection] = []
        self._closed = False

    def url(self, path: str, query: Mapping[str, str] | None = None) -> httpcore.URL:
        base = self._base
        search = "&".join(filter(None, (base.query, urlencode(query or {}))))
        target = base.path.rstrip("/") + path + (search and f"?{search}")
        return httpcore.URL(scheme=base.scheme, host=base.hostname or "", port=base.port, target=target)

    async def json(self, path: str, query: Mapping[str, str] | None = None, post: object = None) -> Any:
        """One JSON document. A body that is not JSON raises ValueError."""
        document = _Collector(MAX_DOCUMENT_BYTES)
        await self.send(self.url(path, query), None if post is None else fastjson.dumps(post), document)
        return fastjson.loads(bytes(document.data))

    async def send(self, url: httpcore.URL, body: bytes | None, consume: Consume) -> None:
        """POST `body`, or GET when there is none. Whatever `consume` raises passes through."""
        request = self._request(url, body)
        if pooled := await self._idle_connection():
            with suppress(_Stale):
                await self._exchange(pooled, request, consume, repeatable=body is None)
                return
        await self._exchange(self._connector.create_connection(url.origin), request, consume)

    async def aclose(self) -> None:
        self._closed = True
        with anyio.CancelScope(shield=True):
            while self._idle:
                await self._idle.pop().aclose()

    async def _exchange(
        self, connection: Connection, request: httpcore.Request, consume: Consume, repeatable: bool = False
    ) -> None:
        try:
            try:
                response = await connection.handle_async_request(request)
            except _FAILED as error:
                if repeatable and not isinstance(error, httpcore.TimeoutException):
                    raise _Stale from None
                raise self._failure(error) from None
            refusal = None
            if response.status == 200:
                await self._read(response, consume)
            else:
                refusal = await self._refusal(response)
            await response.aclose()
            if _HANGS_UP_UNANNOUNCED in response.headers:
                await connection.aclose()
            if refusal:
                raise refusal
        finally:
            if connection.is_idle() and not connection.is_closed() and not self._closed:
                self._idle.append(connection)
            else:
                with anyio.CancelScope(shield=True):
                    await connection.aclose()

    async def _idle_connection(self) -> Connection | None:
        while self._idle:
            connection = self._idle.pop()
            if not connection.has_expired():
                return connection
            await connection.aclose()
        return None

    def _request(self, url: httpcore.URL, body: bytes | None) -> httpcore.Request:
        if body is None:
            return httpcore.Request(b"GET", url, headers=self._headers, extensions=self._extensions)
        headers = [
            *self._headers,
            (b"content-type", b"application/json"),
            (b"content-length", b"%d" % len(body)),
        ]
        return httpcore.Request(b"POST", url, headers=headers, content=body, extensions=self._extensions)

    async def _read(self, response: httpcore.Response, consume: Consume) -> None:
        body = cast("AsyncGenerator[bytes, None]", aiter(cast("Any", response.stream)))
        async with aclosing(body):
            satisfied = False
            while not satisfied:  # not `async for`: an OSError from `consume` is not the server's
                try:
                    chunk = await anext(body)
                except StopAsyncIteration:
                    return
                except _FAILED as error:
                    raise self._failure(error) from None
                satisfied = consume(chunk)
            # Only a connection whose body was read to its end can be used again.
            try:
                with anyio.move_on_after(DRAIN_SECONDS):
                    async for _ in body:
                        pass
            except _FAILED:
                return

    async def _refusal(self, response: httpcore.Response) -> ProviderError:
        body = _Collector(_MAX_ERROR_BYTES)
        try:
            await self._read(response, body)
        except ProviderError:
            body(b" [the rest did not arrive]")
        headers = {name.decode().lower(): value.decode(errors="replace") for name, value in response.headers}
        return self.failures.of_response(response.status, headers, bytes(body.data))

    def _failure(self, error: Exception) -> ProviderError:
        where = f"at {self._base.netloc}"
        if isinstance(error, httpcore.ConnectTimeout):
            return self.failures.error(Code.CONNECTION, f"{where} did not accept a connection in time.")
        if isinstance(error, httpcore.TimeoutException):
            return self.failures.error(Code.TIMEOUT, f"{where} sent nothing for {self._stall:g} seconds.")
        unreached = isinstance(error, httpcore.ConnectError | httpcore.ProxyError)
        what = "cannot be reached" if unreached else "broke the connection"
        return self.failures.error(Code.CONNECTION, f"{where} {what}: {str(error) or type(error).__name__}")


class _Collector:
    def __init__(self, limit: int) -> None:
        self.data = bytearray()
        self._limit = limit

    def __call__(self, chunk: bytes) -> bool:
        if len(self.data) < self._limit:
            self.data += chunk
        return len(self.data) >= self._limit
