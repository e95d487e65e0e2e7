"""The log as people and other programs read it."""

from collections.abc import AsyncIterator, Collection
from typing import Any

from attrs import frozen

from brabo_app.log.codec import Codec, to_plain
from brabo_core.events import Event
from brabo_core.ports.store import Store

_PAGE = 2000


@frozen
class LogEntry:
    position: int
    """Its place in the whole log, which is the cursor to read on from."""
    session: str
    seq: int
    """1, 2, 3… within the session."""
    thread: str
    actor: str
    at: float
    event: Event

    def to_json(self) -> dict[str, Any]:
        envelope = {name: getattr(self, name) for name in ("session", "seq", "position", "thread", "actor", "at")}
        return {"type": self.event.type, **envelope, "data": to_plain(self.event)}


async def read_entries(
    store: Store,
    stream: str,
    codec: Codec,
    *,
    after: int = 0,
    types: Collection[str] | None = None,
    follow: bool = False,
) -> AsyncIterator[LogEntry]:
    """Every entry once and in order. Each reader has its own cursor, so a slow one holds nobody up."""
    while True:
        head = await store.head(stream)
        page = await store.read(stream, after=after, until=head, types=types, limit=_PAGE)
        for r in page:
            yield LogEntry(r.position, r.session, r.seq, r.thread, r.actor, r.at, codec.decode(r))
        after = page[-1].position if len(page) == _PAGE else max(head, after)
        if after >= head:
            if not follow:
                return
            await store.wait(stream, after=after)
