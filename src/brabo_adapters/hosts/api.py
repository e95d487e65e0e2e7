"""A host's REST API: pages, rate limits, retries and named errors."""

import json
import math
import time
from collections.abc import Collection, Mapping
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from functools import cached_property
from ssl import SSLContext
from typing import Any, NamedTuple

import anyio
import httpx

from brabo_adapters.hosts import patience
from brabo_adapters.hosts.address import Access
from brabo_core.errors import InfraError, Refusal

MAX_PAGES = 200
MAX_REPLY_BYTES = 32 * 2**20
TIMEOUT_SECONDS = 60

Json = Any


class Reply(NamedTuple):
    status: int
    headers: httpx.Headers
    body: bytes

    @property
    def json(self) -> Json:
        """None for a body that is not JSON."""
        with suppress(ValueError, RecursionError):
            return json.loads(self.body)
        return None


class Api:
    """No connection outlives a request, and no redirect or link is followed, so the token stays on its host."""

    def __init__(self, access: Access, headers: Mapping[str, str]) -> None:
        self._access = access
        self._headers = {"Accept": "application/json", "User-Agent": "brabo", **headers}

    async def call(
        self,
        method: str,
        url: str,
        body: Json = None,
        *,
        query: Mapping[str, str | int] | None = None,
        accept: Collection[int] = (),
        repeatable: bool = True,
    ) -> Reply:
        """A success or a status in `accept`. What may have arrived is sent again only if it is `repeatable`."""
        wait = patience.Wait()
        while True:
            try:
                reply = await self._send(method, url, body, query)
            except (httpx.RequestError, TimeoutError) as error:
                unsent = isinstance(error, httpx.ConnectError)
                failure = patience.unavailable(self._access, str(error) or "no answer in time")
                if not (unsent or repeatable) or not await wait.after_failure():
                    raise failure from None
                continue
            if (seconds := _asked_to_wait(reply)) is not None:
                if not await wait.for_rate_limit(seconds):
                    raise patience.rate_limited(self._access, seconds)
            elif 200 <= reply.status < 300 or reply.status in accept:
                return reply
            elif reply.status < 500 or not repeatable or not await wait.after_failure():
                raise patience.failure(self._access, reply.status, self.complaint(reply))

    async def pages(self, url: str, query: Mapping[str, str | int]) -> list[Json]:
        items: list[Json] = []
        for page in range(1, MAX_PAGES + 1):
            reply = await self.call("GET", url, query={**query, "page": page})
            items += (found := reply.json)
            if not found or not ('rel="next"' in reply.headers.get("link", "") or reply.headers.get("x-next-page")):
                return items
        raise Refusal("list_too_long", f"{self._access.address} has over {len(items):,} of them; use its own site.")

    def complaint(self, reply: Reply) -> str:
        said = reply.json if isinstance(reply.json, dict) else {}
        parts = (said.get(key) for key in ("message", "errors", "error", "error_description"))
        text = " ".join(part if isinstance(part, str) else json.dumps(part) for part in parts if part)
        return self._access.quoted(f"HTTP {reply.status} {text}")

    async def _send(self, method: str, url: str, body: Json, query: Mapping[str, str | int] | None) -> Reply:
        with anyio.fail_after(TIMEOUT_SECONDS):
            async with (
                self._client() as client,
                client.stream(method, url, json=body, params=query, headers=self._headers) as response,
            ):
                content = bytearray()
                async for chunk in response.aiter_bytes():
                    content += chunk
                    if len(content) > MAX_REPLY_BYTES:
                        raise patience.unavailable(self._access, f"its answer is over {MAX_REPLY_BYTES // 2**20} MiB")
                return Reply(response.status_code, response.headers, bytes(content))

    def _client(self) -> httpx.AsyncClient:
        try:
            return httpx.AsyncClient(verify=self._tls, timeout=None, trust_env=not self._access.address.on_this_machine)
        except (OSError, ValueError, ImportError, httpx.InvalidURL):
            raise InfraError("git_host_unavailable", "HTTPS_PROXY, ALL_PROXY or SSL_CERT_FILE is unusable.") from None

    @cached_property
    def _tls(self) -> SSLContext | bool:
        """Loading certificates takes tens of milliseconds, and plain HTTP has no use for them."""
        return self._access.address.scheme == "https" and httpx.create_ssl_context()


def _asked_to_wait(reply: Reply) -> float | None:
    """None unless it is a rate limit, which GitHub also reports as 403."""
    headers = reply.headers
    spent = "0" in (headers.get("x-ratelimit-remaining"), headers.get("ratelimit-remaining"))
    hinted = spent or "retry-after" in headers or b"rate limit" in reply.body[:2000].lower()
    if not (reply.status == 429 or (reply.status == 403 and hinted)):
        return None
    now = _date(headers.get("date", "")) or time.time()  # the server's clock, since the reset is on it
    if (seconds := _number(headers.get("retry-after", ""))) is not None:
        return seconds
    reset = _number(headers.get("x-ratelimit-reset") or headers.get("ratelimit-reset", "")) if spent else None
    until = _date(headers.get("retry-after", "")) or reset
    return until - now if until else patience.UNSTATED_LIMIT_SECONDS


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return float(text) if math.isfinite(float(text)) else None
    return None


def _date(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return mktime_tz(date) if (date := parsedate_tz(text)) else None
    return None
