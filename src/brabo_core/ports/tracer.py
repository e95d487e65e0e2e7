"""Watching turns from outside, for a tracing system."""

from contextlib import AbstractContextManager
from typing import Protocol

from brabo_core.events import Event
from brabo_core.ports.llm import ChatSetup
from brabo_core.turn.messages import ToolCall


class Span(Protocol):
    def record(self, event: Event) -> None:
        """Take what matters from an event that happened within the span."""
        ...


class Tracer(Protocol):
    """Spans nest as the blocks do, and a tool's own spans fall under its call's."""

    def turn(self, agent: str, session: str, provider: str, model: str) -> AbstractContextManager[Span]:
        """Records `TurnEnded` or `TurnPaused`."""
        ...

    def model_call(self, provider: str, setup: ChatSetup) -> AbstractContextManager[Span]:
        """One attempt. Records `ModelCalled`, then `Replied` if it was a step that succeeded."""
        ...

    def tool_call(self, call: ToolCall) -> AbstractContextManager[Span]:
        """Records `ToolAnswered`."""
        ...
