"""Where due work runs."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager
from typing import NamedTuple, Protocol


class Job(NamedTuple):
    """A job is its own key: it names what to work on, and the handler reads the rest from the log."""

    project: str
    kind: str
    subject: str = ""


Handler = Callable[[Job], Awaitable[None]]


class Queue(Protocol):
    @property
    def shared(self) -> bool:
        """Whether jobs outlive this process, for workers in others. A dead worker's job is then run again."""
        ...

    async def submit(self, job: Job, *, delay: float = 0) -> None:
        """Have the job run at least once after this call, and after `delay` seconds.

        Different jobs run concurrently; equal jobs never do. Equal jobs that wait become one, due at the
        earliest of their times. A job submitted before any worker starts waits for one.
        """
        ...

    def working(self, handler: Handler) -> AbstractAsyncContextManager[None]:
        """Run jobs while the block is open. Leaving it cancels the running ones and waits for them.

        Handlers record their own failures: an exception from one ends the block, which raises it.
        """
        ...

    async def aclose(self) -> None: ...
