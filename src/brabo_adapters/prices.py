"""List prices and context windows, from the snapshot that `scripts/update_prices.py` writes."""

import functools
import json
import re
from pathlib import Path
from typing import Any

from attrs import frozen

from brabo_core.models.cost import Price, Usage
from brabo_core.ports.llm import ModelInfo

SNAPSHOT = Path(__file__).with_name("prices.json")
LISTED = ("anthropic", "deepinfra", "openai", "openrouter", "together")
_DATE = re.compile(r"(?<=-)20\d\d-?\d\d-?\d\d$")


@frozen
class TieredPrice(Price):
    """Once a call's input passes a tier's threshold, all its tokens cost that tier's rates."""

    tiers: tuple[tuple[int, Price], ...] = ()
    """By rising threshold."""

    def cost(self, usage: Usage) -> int:
        return self._reached(usage.input_tokens)[-1].cost(usage)

    def worst_case(self, input_tokens: int, output_tokens: int) -> int:
        return max(price.worst_case(input_tokens, output_tokens) for price in self._reached(input_tokens))

    def _reached(self, input_tokens: int) -> list[Price]:
        base = Price(self.input, self.output, self.cache_read, self.cache_write)
        return [base, *(price for threshold, price in self.tiers if input_tokens > threshold)]


def look_up(provider: str, model: str) -> ModelInfo | None:
    """By whole name, in any case. A dated name that is not listed matches only where all dates cost the same."""
    name = model.lower()
    if provider == "ollama":
        return None if name.endswith((":cloud", "-cloud")) else ModelInfo(model, price=Price(0, 0))
    if provider not in LISTED:
        return None
    models = _snapshot()[provider]
    entry = models.get(name) or models.get(_DATE.sub(lambda date: any_date(date[0]), name))
    return None if entry is None else ModelInfo(model, entry[0], price=_price(*entry[1:]))


def any_date(date: str) -> str:
    """How the snapshot spells every date of this shape."""
    return re.sub(r"\d", "#", date)


def _price(rates: list[int] | None = None, *tiers: list[int]) -> Price | None:
    if rates is None:
        return None
    if not tiers:
        return Price(*rates)
    input, output, cache_read, cache_write = rates
    return TieredPrice(input, output, cache_read, cache_write, tuple((tier[0], Price(*tier[1:])) for tier in tiers))


@functools.cache
def _snapshot() -> Any:
    return json.loads(SNAPSHOT.read_bytes())["providers"]
