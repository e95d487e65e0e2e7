"""A view's own fold over a few kinds of event, caught up when it is asked for and never refolded."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import anyio

from brabo_app.log import checkpoints
from brabo_app.log.entries import LogEntry
from brabo_app.log.project import CHECKPOINT_EVERY, ProjectLog
from brabo_core.events import Event
from brabo_core.ports.store import StoreError

Folded = dict[Any, Any]
"""Plain containers and the core's classes, which is all that a checkpoint may hold."""


class ViewFold:
    """Change `name` when the shape of what is folded changes, and older checkpoints are left unread."""

    def __init__(
        self, log: ProjectLog, name: str, events: Iterable[type[Event]], apply: Callable[[Folded, LogEntry], None]
    ) -> None:
        self._log = log
        self._key = f"{log.journal.stream}/{name}"
        self._types = {event.type for event in events}
        self._apply = apply
        self._folded: Folded = {}
        self._position = self._saved = 0
        self._lock = anyio.Lock(fast_acquire=True)

    async def current(self) -> Folded:
        store, head = self._log.store, self._log.journal.position
        async with self._lock:
            data = None if self._position else await store.load_checkpoint(self._key)
            if restored := data and checkpoints.restore(data, dict):
                self._folded, self._position = restored
                self._saved = self._position
            if self._position < head:
                async for entry in self._log.entries(after=self._position, types=self._types, follow=False):
                    self._apply(self._folded, entry)
                    self._position = entry.position
                self._position = max(self._position, head)
            if self._position - self._saved >= CHECKPOINT_EVERY:
                with suppress(StoreError):  # a full or read-only store can still be read
                    await store.save_checkpoint(self._key, checkpoints.save(self._folded, self._position))
                self._saved = self._position
        return self._folded
