"""The append-only log. A store keeps bytes and knows nothing of what they mean."""

from collections.abc import Collection, Sequence
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol

from brabo_core.errors import InfraError, Refusal


class NewRecord(NamedTuple):
    type: str
    session: str
    thread: str
    """The conversation that the event belongs to, or empty."""
    actor: str
    at: float
    data: bytes


class Record(NamedTuple):
    position: int
    """1, 2, 3… within the stream, with no gap."""
    seq: int
    """1, 2, 3… within the session, with no gap."""
    type: str
    session: str
    thread: str
    actor: str
    at: float
    data: bytes


class StoreError(InfraError):
    """Codes: `store_unavailable`, `store_full`, `store_read_only`, `store_corrupt`, `store_too_new`, `lock_lost`."""


class Conflict(Exception):
    """Someone else appended first. Nothing was written."""


class Busy(Refusal):
    """The name is held by another task or process."""


class Store(Protocol):
    async def append(self, stream: str, records: Sequence[NewRecord], *, expected: int) -> None:
        """Write all the records durably, or none; raise `Conflict` unless the stream's head is `expected`.

        Once begun it is not interrupted: a cancelled caller still learns the outcome.
        """
        ...

    async def read(
        self,
        stream: str,
        *,
        after: int = 0,
        until: int | None = None,
        types: Collection[str] | None = None,
        thread: str | None = None,
        limit: int | None = None,
    ) -> Sequence[Record]:
        """The matching records with `after < position <= until`, in order."""
        ...

    async def head(self, stream: str) -> int:
        """The position of the last record; 0 for a stream that has none."""
        ...

    async def wait(self, stream: str, *, after: int) -> None:
        """Return once the head is past `after`, whichever process moved it."""
        ...

    def hold(self, name: str, *, wait: bool = True) -> AbstractAsyncContextManager[None]:
        """An exclusive lock across tasks and processes, which a dead process loses.

        With `wait=False`, raise `Busy` rather than wait. A store may take the lock from a holder that has gone
        silent; every append from within that holder's block, even an empty or conflicting one, raises `lock_lost`.
        """
        ...

    async def load_checkpoint(self, stream: str) -> bytes | None: ...

    async def save_checkpoint(self, stream: str, data: bytes) -> None:
        """Replace the stream's checkpoint. It is disposable, so it need not be durable."""
        ...

    async def streams(self, prefix: str = "") -> Sequence[str]:
        """The names of those that have records, sorted."""
        ...

    async def load_private(self, name: str) -> bytes | None: ...

    async def save_private(self, name: str, data: bytes | None) -> None:
        """Durably keep what a person may have erased, which the log cannot hold. None erases it."""
        ...

    async def aclose(self) -> None: ...
