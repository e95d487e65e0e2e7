"""The work that lasts as long as the host does, and ends cleanly with it."""

from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager

import anyio
from anyio.abc import TaskGroup

from brabo_app.concurrency import first_failure
from brabo_core.errors import Refusal


class Lifetime:
    def __init__(self) -> None:
        self._tasks: TaskGroup | None = None
        self._requests: dict[anyio.CancelScope, anyio.Event] = {}

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        if self._tasks:
            raise RuntimeError("The application is running already.")
        with first_failure():
            async with anyio.create_task_group() as self._tasks:
                try:
                    yield
                finally:
                    self._tasks.cancel_scope.cancel()
                    self._tasks = None
                    await self._end_requests()

    def start(self, work: Callable[[], Coroutine[object, object, None]]) -> None:
        if not self._tasks:
            how = "the host enters `async with app.running():` in its lifespan"
            raise Refusal("not_serving", f"The application cannot keep a run going until {how}.")
        self._tasks.start_soon(work)

    @contextmanager
    def until_shutdown(self) -> Iterator[None]:
        """For a request that may take long. Shutdown stops it as Ctrl-C would, and waits for it to record that."""
        ended = anyio.Event()
        try:
            with anyio.CancelScope() as scope:
                self._requests[scope] = ended
                yield
        finally:
            del self._requests[scope]
            ended.set()
        if scope.cancelled_caught:
            raise shutting_down()

    async def _end_requests(self) -> None:
        for scope in self._requests:
            scope.cancel()
        with anyio.CancelScope(shield=True):
            for ended in list(self._requests.values()):
                await ended.wait()


def shutting_down() -> Refusal:
    return Refusal("not_serving", "The server is shutting down; what was recorded stays.")
