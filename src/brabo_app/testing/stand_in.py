"""The part of the provider port that a stand-in has no use for."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

from brabo_core.ports.llm import Capabilities, Chat, ChatSetup, ModelInfo


class StandIn(ABC):
    def __init__(self, name: str, capabilities: Capabilities, info: ModelInfo) -> None:
        self.name = name
        self.capabilities = capabilities
        self.model_id = info.id
        self._info = info

    @abstractmethod
    def chat(self, setup: ChatSetup) -> Chat: ...

    async def describe(self, model: str) -> ModelInfo:
        return self._info

    async def check(self, model: str) -> None:  # noqa: B027
        """It is always there."""

    async def models(self) -> Sequence[ModelInfo]:
        return [self._info]

    async def reconcile(self, generation: str) -> int | None:
        return None

    async def aclose(self) -> None:  # noqa: B027
        """It holds nothing."""
