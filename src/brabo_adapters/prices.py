"""The price catalogue."""

from brabo_core.ports.llm import ModelInfo


def look_up(provider: str, model: str) -> ModelInfo | None:
    return None
