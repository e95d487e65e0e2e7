"""How long a host is waited for, and what its failure is called, for its API and for git alike."""

import math

from anyio import sleep

from brabo_adapters.hosts.address import Access
from brabo_core.errors import InfraError

RETRY_SECONDS = (0.5, 2.0)
RATE_LIMIT_SECONDS = 120
UNSTATED_LIMIT_SECONDS = 60
SETTLE_SECONDS = (0.1, 0.2, 0.5, 1, 1, 2, 2, 4, 4, 8, 8)


class Wait:
    """One operation's allowance. Each method waits and returns True, or returns False at once."""

    def __init__(self) -> None:
        self._retries, self._looks = list(RETRY_SECONDS), list(SETTLE_SECONDS)
        self._left, self._least = float(RATE_LIMIT_SECONDS), 1.0

    async def after_failure(self) -> bool:
        return await _take(self._retries)

    async def to_settle(self) -> bool:
        """Hosts take in a push, and work out whether it can merge, in the background."""
        return await _take(self._looks)

    async def for_rate_limit(self, asked: float) -> bool:
        seconds = max(asked, self._least)
        if seconds > self._left:
            return False
        self._left, self._least = self._left - seconds, self._least * 2
        await sleep(seconds)
        return True


async def _take(pauses: list[float]) -> bool:
    if not pauses:
        return False
    await sleep(pauses.pop(0))
    return True


def failure(access: Access, status: int, detail: str) -> InfraError:
    where = access.address
    if status in (401, 403):
        return InfraError("git_host_auth", f"{where} refused the token, which must be valid and may push: {detail}")
    if status in (404, 410):
        return InfraError("git_host_not_found", f"{where} does not exist, or the token cannot see it: {detail}")
    if 300 <= status < 400:
        return InfraError("git_host_not_found", f"{where} redirects elsewhere; name the repository's present address.")
    if status == 429:
        return rate_limited(access, UNSTATED_LIMIT_SECONDS)
    return unavailable(access, detail)


def rate_limited(access: Access, seconds: float) -> InfraError:
    minutes = max(math.ceil(seconds / 60), 1)
    return InfraError("git_host_rate_limit", f"{access.address} is limiting requests; try again in {minutes} min.")


def unavailable(access: Access, detail: str) -> InfraError:
    return InfraError("git_host_unavailable", f"The request to {access.address} failed: {access.quoted(detail)}")
