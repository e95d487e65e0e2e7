"""9Router, a gateway to the person's own subscriptions, which reports no prices."""

from collections.abc import Mapping

from attrs import evolve

from brabo_adapters import prices
from brabo_adapters.llm import chat_completions
from brabo_core.ports.llm import ModelInfo


def known(model: str, environ: Mapping[str, str]) -> ModelInfo:
    """A subscription's model is not free: `cc/claude-haiku-4-5-20251001` costs what its maker asks."""
    name = model.rpartition("/")[2]
    listed = prices.look_up("anthropic", name) or prices.look_up("openai", name)
    return ModelInfo(model, price=listed.price if listed else None)


DIALECT = evolve(chat_completions.DIALECT, known=known)
