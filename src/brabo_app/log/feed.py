"""Many subscribers to one log, who share one reader and one decoding of each event.

Nothing is pushed: each subscriber has a cursor, and one that falls behind what is kept here reads the store. So a
slow one costs a page of entries and holds nobody up. Whoever is waiting reads for the rest, so there is no task to own.
"""

import itertools
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import nullcontext
from typing import Any, Self, TypeVar

import anyio
from attrs import evolve

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import ProjectLog
from brabo_app.views.history import check_position, read_page, without_reasoning
from brabo_core.values import frozen

KEPT_ENTRIES = 1000
KEPT_DELTAS = 4000
_PAGE = 250

T = TypeVar("T")


@frozen
class AgentText:
    """A piece of a reply that is being written. It is never logged: the `agent.replied` that follows has it all."""

    agent: str
    text: str
    after: int
    """The position of the entry that it follows."""


Update = LogEntry | AgentText


class Feed:
    def __init__(self, log: ProjectLog, listeners: list[Callable[[str, str], Any]]) -> None:
        self.log = log
        self.head = 0
        self.deltas_heard = 0
        self._listeners = listeners
        self._subscribers = 0
        self._entries: deque[tuple[LogEntry, LogEntry]] = deque(maxlen=KEPT_ENTRIES)
        """Each without its reasoning, then with it."""
        self._deltas: deque[AgentText] = deque(maxlen=KEPT_DELTAS)
        self._changed = anyio.Event()
        self._reader: anyio.CancelScope | None = None

    def join(self) -> None:
        if not self._subscribers:
            self.head = self.log.journal.position
            self._listeners.append(self._hear)
        self._subscribers += 1

    def leave(self) -> None:
        self._subscribers -= 1
        if not self._subscribers:
            self._listeners.remove(self._hear)
            self._entries.clear()
            self._deltas.clear()

    async def entries_after(self, position: int, *, reasoning: bool) -> list[LogEntry]:
        if (behind := self.head - position) <= len(self._entries):
            return [versions[reasoning] for versions in _last(self._entries, behind)]
        page = await read_page(self.log, position, _PAGE)
        return page if reasoning else list(map(without_reasoning, page))

    def deltas_after(self, heard: int) -> list[AgentText]:
        return _last(self._deltas, self.deltas_heard - heard)

    async def change(self) -> None:
        """Return when there may be something new."""
        if self._reader:
            await self._changed.wait()
            return
        try:
            with anyio.CancelScope() as self._reader:
                await self.log.store.wait(self.log.journal.stream, after=self.head)
            for entry in await read_page(self.log, self.head, _PAGE):
                self._entries.append((without_reasoning(entry), entry))
                self.head = entry.position
        finally:
            self._reader = None
            self._wake()

    def _hear(self, agent: str, text: str) -> None:
        self._deltas.append(AgentText(agent, text, self.log.journal.position))
        self.deltas_heard += 1
        if self._reader:
            self._reader.cancel()  # only its wait: it goes on to read, and wakes the others

    def _wake(self) -> None:
        self._changed.set()
        self._changed = anyio.Event()


class Subscription:
    """Iterate over it. Inside `async with`, it is listening from the block's first line, and ends with the block."""

    def __init__(self, opening: Callable[[], Awaitable[Feed]], after: int | None, *, reasoning: bool) -> None:
        self._opening = opening
        self._after = after
        self._reasoning = reasoning
        self._feed: Feed | None = None
        self._heard = 0
        self.position = 0
        """Of the last entry handed out, or where it began."""

    async def __aenter__(self) -> Self:
        feed = await self._opening()
        head = feed.log.journal.position
        self.position = head if self._after is None else check_position(self._after, head)
        self._feed, self._heard = feed, feed.deltas_heard
        feed.join()
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._feed:
            self._feed.leave()
        self._feed = None

    async def __aiter__(self) -> AsyncIterator[Update]:
        async with nullcontext() if self._feed else self:
            while True:
                for update in await self.batch():
                    yield update

    async def batch(self) -> Sequence[Update]:
        """All that is ready, waiting until something is. Cancelling it loses nothing."""
        if (feed := self._feed) is None:
            raise RuntimeError("Open the subscription with `async with` first.")
        while True:
            entries = await feed.entries_after(self.position, reasoning=self._reasoning)
            self.position = entries[-1].position if entries else self.position
            unheard = feed.deltas_after(self._heard)
            deltas = list(itertools.takewhile(lambda delta: delta.after <= self.position, unheard))
            self._heard = feed.deltas_heard - len(unheard) + len(deltas)
            if entries or deltas:
                return sorted([*entries, *_joined(deltas)], key=_place)
            await feed.change()


def _last(items: deque[T], count: int) -> list[T]:
    return list(itertools.islice(reversed(items), max(count, 0)))[::-1]


def _joined(deltas: Sequence[AgentText]) -> list[AgentText]:
    runs = (list(run) for _, run in itertools.groupby(deltas, lambda delta: (delta.agent, delta.after)))
    return [run[0] if len(run) == 1 else evolve(run[0], text="".join(each.text for each in run)) for run in runs]


def _place(update: Update) -> float:
    return update.position if isinstance(update, LogEntry) else update.after + 0.5
