"""An event loop in a thread of its own, for callers that have none."""

import threading
import weakref
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")


class BackgroundLoop:
    """One loop for every calling thread, so that they share connections and session locks."""

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._stack = ExitStack()
        self._portal: BlockingPortal | None = None
        weakref.finalize(self, self._stack.close).atexit = False

    def start(self, within: AbstractAsyncContextManager[object] | None = None) -> "BlockingPortal":
        from anyio.from_thread import start_blocking_portal

        with self._starting:
            if self._portal is None:
                with ExitStack() as stack:
                    portal = stack.enter_context(start_blocking_portal())
                    if within:
                        stack.enter_context(portal.wrap_async_context_manager(within))
                    self._stack.push(stack.pop_all())
                self._portal = portal
            return self._portal

    def call(self, function: Callable[[], Awaitable[T]]) -> T:
        future = self.start().start_task_soon(function)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the run must not go on unseen

    def stop(self) -> None:
        with self._starting:
            self._portal = None
            self._stack.close()
