"""Waiting for a write that another thread has begun, whose outcome even a cancelled caller must learn."""

import asyncio
from typing import Any, TypeVar

import anyio

T = TypeVar("T")


class Unstoppable(asyncio.Future[Any]):
    """A task that is cancelled while it awaits this hears of it only once the future is done."""

    def cancel(self, msg: object = None) -> bool:
        return False


async def outcome_of(future: asyncio.Future[T]) -> T:
    with anyio.CancelScope(shield=True):
        try:
            return await future
        except asyncio.CancelledError as cancelled:
            # `Task.cancel()` passes through a shield and is delivered once, so it is kept for the next await.
            future.get_loop().call_soon(_cancel_again, asyncio.current_task(), *cancelled.args[:1])
    return future.result()


def _cancel_again(task: asyncio.Task[Any] | None, message: object = None) -> None:
    # A timeout whose block has ended meanwhile has withdrawn its request.
    if task is not None and task.cancelling():
        task.uncancel()
        task.cancel(message)
