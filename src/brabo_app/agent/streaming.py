"""A run as a stream of typed events."""

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable, Sequence
from typing import Any

import anyio

from brabo_app.agent.options import TurnOptions
from brabo_app.agent.result import ReasoningDelta, Result, TextDelta
from brabo_core.events import Event
from brabo_core.turn.events import Replied, ToolAnswered
from brabo_core.turn.messages import ToolCall, ToolResult

StreamEvent = TextDelta | ReasoningDelta | ToolCall | ToolResult | Result[Any]


class Feed:
    """Unbounded, so that a slow reader never slows the run; the reply's own limit bounds it."""

    def __init__(self, options: TurnOptions) -> None:
        if options.get("on_text") or options.get("on_reasoning"):
            raise TypeError("A stream takes no on_text or on_reasoning; they arrive as TextDelta and ReasoningDelta.")
        self._queue: asyncio.Queue[StreamEvent | None] = asyncio.Queue()

    def on_text(self, text: str) -> None:
        self._queue.put_nowait(TextDelta(text))

    def on_reasoning(self, text: str) -> None:
        self._queue.put_nowait(ReasoningDelta(text))

    def on_events(self, events: Sequence[Event]) -> None:
        for event in events:
            if isinstance(event, Replied):
                for call in event.calls:
                    self._queue.put_nowait(call)
            elif isinstance(event, ToolAnswered):
                self._queue.put_nowait(ToolResult(event.call, event.tool, event.text, event.outcome.ok))

    async def of(self, run: Callable[[], Awaitable[Result[Any]]]) -> AsyncGenerator[StreamEvent, None]:
        # A bare task, because a generator cannot yield from inside a task group.
        task = asyncio.ensure_future(run())
        task.add_done_callback(lambda _: self._queue.put_nowait(None))
        try:
            while (event := await self._queue.get()) is not None:
                yield event
            yield task.result()
        finally:
            task.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.gather(task, return_exceptions=True)
