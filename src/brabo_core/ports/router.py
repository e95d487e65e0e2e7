"""A small model that guesses which tool an agent needs next."""

from collections.abc import Sequence
from typing import Protocol

from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ToolSpec
from brabo_core.values import frozen

TIMEOUT = 2.0
MAX_INSTRUCTION_CHARACTERS = 1500
RECENT_CALLS = 6
MAX_CALL_CHARACTERS = 500
MAX_INPUT_TOKENS = 8000


@frozen
class RecentCall:
    tool: str
    arguments: str
    result: str


@frozen
class Situation:
    agent: str
    instructions: str
    request: str
    recent: tuple[RecentCall, ...]


@frozen
class Pick:
    tool: str | None
    """None when no tool is needed."""
    usage: Usage


class Router(Protocol):
    @property
    def model(self) -> str:
        """The name under which its calls are metered."""
        ...

    async def pick(self, situation: Situation, tools: Sequence[ToolSpec]) -> Pick:
        """One attempt; raise `ProviderError` on any failure, an input over `MAX_INPUT_TOKENS` included."""
        ...

    async def aclose(self) -> None: ...
