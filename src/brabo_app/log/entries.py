"""The log as people and other programs read it."""

import json
from collections.abc import AsyncIterator, Collection
from typing import Any

from brabo_app.log.codec import Codec, to_json
from brabo_core.events import Event
from brabo_core.ports.store import Store
from brabo_core.values import frozen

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
        plain: dict[str, Any] = json.loads(self.to_line())
        return plain

    def to_line(self) -> str:
        """`to_json`, as one line of text."""
        return to_json(self.enveloped)

    @property
    def enveloped(self) -> dict[str, object]:
        members = {"type": self.event.type, **vars(self)}
        members["data"] = members.pop("event")
        return members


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
