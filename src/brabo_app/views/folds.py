"""A view's own fold over a few kinds of event, caught up when it is asked for and never refolded."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import Any

import anyio

from brabo_app.log import checkpoints
from brabo_app.log.project import CHECKPOINT_EVERY, ProjectLog
from brabo_core.events import Event
from brabo_core.ports.store import Record, StoreError

_PAGE = 500  # the host's other requests are served between pages

Folded = dict[Any, Any]
"""Plain containers and the core's classes, which is all that a checkpoint may hold."""


class ViewFold:
    """`apply` decodes only the records that it must look into.

    Change `name` when the shape of what is folded changes, and older checkpoints are left unread.
    """

    def __init__(
        self, log: ProjectLog, name: str, events: Iterable[type[Event]], apply: Callable[[Folded, Record], None]
    ) -> None:
        self._log = log
        self._key = f"{log.journal.stream}/{name}"
        self._types = {event.type for event in events}
        self._apply = apply
        self._folded: Folded = {}
        self._position = self._saved = 0
        self._lock = anyio.Lock(fast_acquire=True)

    async def current(self) -> Folded:
        store, stream, head = self._log.store, self._log.journal.stream, self._log.journal.position
        async with self._lock:
            data = None if self._position else await store.load_checkpoint(self._key)
            if restored := data and checkpoints.restore(data, dict):
                self._folded, self._position = restored
                self._saved = self._position
            while self._position < head:
                page = await store.read(stream, after=self._position, until=head, types=self._types, limit=_PAGE)
                for record in page:
                    self._apply(self._folded, record)
                    self._position = record.position
                if len(page) < _PAGE:
                    self._position = head
            if self._position - self._saved >= CHECKPOINT_EVERY:
                with suppress(StoreError):  # a full or read-only store can still be read
                    await store.save_checkpoint(self._key, checkpoints.save(self._folded, self._position))
                self._saved = self._position
        return self._folded
