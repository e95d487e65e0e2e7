"""An event loop in a thread of its own, for callers that have none."""

import asyncio
import os
import threading
import weakref
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import AbstractAsyncContextManager, ExitStack
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from anyio.from_thread import BlockingPortal

T = TypeVar("T")
_Started = Future[tuple["BlockingPortal", Callable[[], object]]]


class BackgroundLoop:
    """One loop for every calling thread, so that they share connections and session locks.

    Only `stop` waits for the thread. A finaliser must not: it may run in that very thread, or at exit, when the
    thread no longer runs.
    """

    def __init__(self) -> None:
        self._starting = threading.Lock()
        self._entered = ExitStack()
        self._process: int | None = None

    def enter(self, context: AbstractAsyncContextManager[object]) -> None:
        """Keep the context open until `stop`."""
        try:
            self._entered.enter_context(self._start().wrap_async_context_manager(context))
        except BaseException:
            self.stop()  # no `__exit__` will follow
            raise

    def call(self, function: Callable[[], Awaitable[T]]) -> T:
        future = self._start().start_task_soon(function)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C, the run must not go on unseen

    def stop(self) -> None:
        with self._starting:
            running, self._process = self._process == os.getpid(), None
            if not running:
                return
            entered, ask_to_stop, thread = self._entered.pop_all(), self._ask_to_stop, self._thread
        try:
            entered.close()
        finally:
            ask_to_stop()
            thread.join()

    def _start(self) -> "BlockingPortal":
        with self._starting:
            if self._process != os.getpid():  # a fork leaves the thread behind
                started = _Started()
                self._thread = threading.Thread(target=asyncio.run, args=(_serve(started),), name="brabo", daemon=True)
                self._thread.start()
                self._portal, ask_to_stop = started.result()
                self._ask_to_stop, self._process = weakref.finalize(self, ask_to_stop), os.getpid()
                self._ask_to_stop.atexit = False
            return self._portal


async def _serve(started: _Started) -> None:
    from anyio.from_thread import BlockingPortal

    loop, stopping = asyncio.get_running_loop(), asyncio.Event()
    async with BlockingPortal() as portal:
        started.set_result((portal, lambda: loop.call_soon_threadsafe(stopping.set)))
        await stopping.wait()
