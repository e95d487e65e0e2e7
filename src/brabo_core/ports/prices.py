"""A catalogue of what models cost."""

from typing import Protocol

from brabo_core.ports.llm import ModelInfo


class PriceSource(Protocol):
    def __call__(self, provider: str, model: str, /) -> ModelInfo | None:
        """The model's price and context window, with no network; None if it is not listed."""
        ...
