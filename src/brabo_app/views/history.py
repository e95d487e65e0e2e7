"""The log by pages, as a screen may show it."""

from collections.abc import Collection, Sequence

from attrs import evolve

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import CODEC, EVENT_TYPES, ProjectLog
from brabo_core.errors import Refusal
from brabo_core.ports.store import Record
from brabo_core.text import shorten
from brabo_core.turn.events import Replied, TurnStarted
from brabo_core.turn.mailbox import MessageQueued
from brabo_core.turn.messages import Attachment
from brabo_core.values import frozen

MAX_PAGE = 1000


@frozen
class History:
    entries: Sequence[LogEntry]
    after: int
    """The cursor to read on from."""
    more: bool


async def history(log: ProjectLog, after: int, limit: int, types: Collection[str], *, reasoning: bool) -> History:
    head = log.journal.position
    if unknown := set(types) - EVENT_TYPES:
        raise Refusal("unknown_event_type", f"No event is named {shorten(min(unknown), 60)!r}.")
    page = await read_page(log, check_position(after, head), check_limit(limit), set(types) or None, head)
    cursor = page[-1].position if len(page) == limit else head
    return History(page if reasoning else list(map(without_reasoning, page)), cursor, cursor < head)


async def read_page(
    log: ProjectLog, after: int, limit: int, types: Collection[str] | None = None, until: int | None = None
) -> list[LogEntry]:
    records = await log.store.read(log.journal.stream, after=after, until=until, types=types, limit=limit)
    return list(map(light_entry, records))


def light_entry(record: Record) -> LogEntry:
    """Attachments keep their names and lose their bytes, which may be megabytes."""
    event = CODEC.decode(record)
    if isinstance(event, MessageQueued | TurnStarted) and event.attachments:
        event = evolve(event, attachments=tuple(evolve(each, data=b"") for each in event.attachments))
    return LogEntry(record.position, record.session, record.seq, record.thread, record.actor, record.at, event)


def without_reasoning(entry: LogEntry) -> LogEntry:
    if isinstance(entry.event, Replied) and entry.event.reasoning:
        return evolve(entry, event=evolve(entry.event, reasoning=""))
    return entry


async def attachment(log: ProjectLog, position: int, index: int) -> Attachment:
    if 0 < position <= log.journal.position:
        event = CODEC.decode((await log.store.read(log.journal.stream, after=position - 1, limit=1))[0])
        if isinstance(event, MessageQueued | TurnStarted) and 0 <= index < len(event.attachments):
            return event.attachments[index]
    raise Refusal("unknown_attachment", f"The event at {position} has no attachment {index}.")


def check_position(position: int, head: int) -> int:
    if not 0 <= position <= head:
        raise Refusal("invalid_cursor", f"The log goes from 0 to {head}; {position} is not a place in it.")
    return position


def check_limit(limit: int) -> int:
    if not 0 < limit <= MAX_PAGE:
        raise Refusal("invalid_limit", f"Ask for 1 to {MAX_PAGE} at a time; not {limit}.")
    return limit
