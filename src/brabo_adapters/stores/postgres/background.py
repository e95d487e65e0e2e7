"""The event loop on which every connection lives.

So a store serves any of its host's loops, and its locks are renewed while those are busy or blocked.
"""

import asyncio
import os
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar

from brabo_adapters.stores.unstoppable import Unstoppable, outcome_of

T = TypeVar("T")

_starting = threading.Lock()
_tasks: set[asyncio.Task[Any]] = set()
"""A loop holds its tasks only weakly."""


@cache
def _loop_of(process: int) -> asyncio.AbstractEventLoop:
    loop = asyncio.SelectorEventLoop()
    threading.Thread(target=loop.run_forever, name="brabo-postgres", daemon=True).start()
    return loop


def _loop() -> asyncio.AbstractEventLoop:
    with _starting:
        return _loop_of(os.getpid())


async def call(work: Coroutine[Any, Any, T]) -> T:
    """A caller that is cancelled leaves at once, and the work is cancelled behind it."""
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, _loop()))


async def finish(work: Coroutine[Any, Any, T]) -> T:
    """Return the outcome even to a cancelled caller."""
    future: asyncio.Future[T] = Unstoppable()
    _loop().call_soon_threadsafe(spawn, _answer(work, future))
    return await outcome_of(future)


def spawn(work: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
    task = asyncio.create_task(work)
    _tasks.add(task)
    task.add_done_callback(_tasks.discard)
    return task


async def _answer(work: Coroutine[Any, Any, T], future: asyncio.Future[T]) -> None:
    with suppress(RuntimeError):  # the caller's loop has closed, and nobody is listening
        try:
            result = await work
        except Exception as error:
            future.get_loop().call_soon_threadsafe(future.set_exception, error)
        else:
            future.get_loop().call_soon_threadsafe(future.set_result, result)
