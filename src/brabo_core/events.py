"""What every event in the log has in common."""

from typing import ClassVar, NamedTuple


class Event:
    """Subclasses are `@frozen`. Their `type` and fields are a stored format: add, never rename."""

    type: ClassVar[str]


class Stamp(NamedTuple):
    """Where, by whom and when an event was written."""

    session: str
    thread: str = ""
    actor: str = "system"
    at: float = 0.0
