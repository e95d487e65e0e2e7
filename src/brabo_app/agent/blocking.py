"""An event loop in a thread of its own, for callers that have none."""

import os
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
        self._portal: BlockingPortal | None = None
        self._process = 0

    def enter(self, context: AbstractAsyncContextManager[object]) -> None:
        """Keep the context open until `stop`."""
        entered = self._start().wrap_async_context_manager(context)
        self._stack.enter_context(entered)

    def call(self, function: Callable[[], Awaitable[T]]) -> T:
        future = self._start().start_task_soon(function)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the run must not go on unseen

    def stop(self) -> None:
        with self._starting:
            if self._portal:
                self._portal = None
                self._when_dropped.detach()
                self._stack.close()

    def _start(self) -> "BlockingPortal":
        from anyio.from_thread import start_blocking_portal

        with self._starting:
            if self._portal is None or self._process != os.getpid():  # a fork leaves the thread behind
                self._stack, self._process = ExitStack(), os.getpid()
                self._portal = self._stack.enter_context(start_blocking_portal())
                self._when_dropped = weakref.finalize(self, _close_elsewhere, self._stack)
                self._when_dropped.atexit = False
            return self._portal


def _close_elsewhere(stack: ExitStack) -> None:
    """The last reference may go in the loop's own thread, which cannot wait for itself."""
    threading.Thread(target=stack.close, daemon=True).start()
