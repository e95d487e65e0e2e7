"""The first frame each way: plain JSON, so that any two versions can still tell each other why not."""

from typing import Any

from attrs import field, frozen

from brabo_core.ports.broker import BrokerCapabilities

PROTOCOL = 1
MAX_JOIN_BYTES = 2**16
JOIN_SECONDS = 60.0


@frozen
class Join:
    protocol: int
    project: str
    ticket: str = field(repr=False)
    folder: str
    broker: BrokerCapabilities | None
    remote_git_host: bool
    capabilities: Any = None


@frozen
class Welcome:
    ticket: str = field(repr=False)
    """For the next join."""
    capabilities: tuple[str, ...]
    ping_seconds: float
    mirror: str = ""
