"""9Router, a gateway to the person's own subscriptions, which reports no prices."""

import re
from collections.abc import Mapping

from attrs import evolve

from brabo_adapters.llm import chat_completions, quirks
from brabo_core.ports.llm import ModelInfo


def known(model: str, environ: Mapping[str, str]) -> ModelInfo:
    """A subscription's model is not free: `cc/claude-haiku-4-5-20251001` costs what its maker asks."""
    name = re.sub(r"-\d{8}$", "", model.rpartition("/")[2])
    if name.startswith("claude-"):
        name = name.replace(".", "-")
    return ModelInfo(model, price=quirks.PUBLIC_PRICES.get(name))


DIALECT = evolve(chat_completions.DIALECT, known=known)
