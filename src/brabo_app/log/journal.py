"""One stream of the log, folded into a state that is caught up and never refolded."""

import time
from collections.abc import AsyncIterator, Callable, Collection, Sequence
from contextlib import asynccontextmanager, suppress
from functools import cached_property
from typing import Generic, Protocol, TypeVar

import anyio

from brabo_app.log import checkpoints
from brabo_app.log.codec import Codec, encode
from brabo_core.events import Event, Stamp
from brabo_core.ports.store import Conflict, NewRecord, Record, Store, StoreError

_PAGE = 5000
_PROMPT_SECONDS = 0.5
_MAX_CONFIRMATIONS = 3


class Fold(Protocol):
    def apply(self, event: Event, stamp: Stamp) -> None: ...


S = TypeVar("S", bound=Fold)
F = TypeVar("F", bound=Fold)


class Journal(Generic[S]):
    """With `types`, the state folds only those, and the rest of the stream is not even read."""

    def __init__(
        self, store: Store, stream: str, fold: type[S], codec: Codec, types: Collection[str] | None = None
    ) -> None:
        self.store = store
        self.stream = stream
        self.position = 0
        self.checkpointed = 0
        self._fold = fold
        self._codec = codec
        self._types = types
        self._followers: dict[str, Fold] = {}
        self._lock = anyio.Lock(fast_acquire=True)

    @cached_property
    def state(self) -> S:
        """Empty, unless `load` has first found a checkpoint."""
        return self._fold()

    async def load(self) -> None:
        if not await self.store.head(self.stream):
            return
        async with self._lock:
            data = None if self.position else await self.store.load_checkpoint(self.stream)
            if restored := data and checkpoints.restore(data, self._fold):
                self.state, self.position = restored
                self.checkpointed = self.position
            await self._catch_up()

    async def catch_up(self) -> None:
        async with self._lock:
            await self._catch_up()

    async def write(
        self, decide: Callable[[S], Sequence[Event]], session: str, thread: str = "", actor: str = "system"
    ) -> Sequence[Event]:
        """Append what `decide` makes of the state. If another writer got in first, it is asked again."""
        async with self._lock:
            while events := decide(self.state):
                at = round(time.time(), 3)
                records = [NewRecord(event.type, session, thread, actor, at, encode(event)) for event in events]
                try:
                    await self.store.append(self.stream, records, expected=self.position)
                except Conflict:
                    await self._catch_up()
                    continue
                self.position += len(events)
                stamp = Stamp(session, thread, actor, at)
                for event in events:
                    self._apply(event, stamp)
                break
        return events

    async def confirm_locks(self) -> None:
        """Raise `lock_lost` if another has taken the caller's work. An answer that comes late is asked again."""
        for _ in range(_MAX_CONFIRMATIONS):
            asked = time.monotonic()
            with suppress(Conflict):
                await self.store.append(self.stream, (), expected=self.position)
            if time.monotonic() - asked < _PROMPT_SECONDS:
                return

    @asynccontextmanager
    async def following(self, thread: str, fold: F) -> AsyncIterator[F]:
        """Fold every event of one thread, past and coming, while the block is open."""
        async with self._lock:
            await self._catch_up()
            for record in await self.store.read(self.stream, thread=thread, until=self.position):
                fold.apply(self._codec.decode(record), _stamp(record))
            self._followers[thread] = fold
        try:
            yield fold
        finally:
            del self._followers[thread]

    async def checkpoint(self) -> None:
        """It is disposable, so a store that is full or read-only can still be read without it."""
        self.checkpointed = self.position
        with suppress(StoreError):
            await self.store.save_checkpoint(self.stream, checkpoints.save(self.state, self.position))

    async def _catch_up(self) -> None:
        head, types = await self.store.head(self.stream), None if self._followers else self._types
        while self.position < head:
            page = await self.store.read(self.stream, after=self.position, until=head, types=types, limit=_PAGE)
            for record in page:
                self._apply(self._codec.decode(record), _stamp(record))
                self.position = record.position
            if len(page) < _PAGE:
                self.position = head

    def _apply(self, event: Event, stamp: Stamp) -> None:
        if self._types is None or event.type in self._types:
            self.state.apply(event, stamp)
        if follower := self._followers.get(stamp.thread):
            follower.apply(event, stamp)


def _stamp(record: Record) -> Stamp:
    return Stamp(record.session, record.thread, record.actor, record.at)
