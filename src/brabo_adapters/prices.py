"""List prices and context windows, from the snapshot that `scripts/update_prices.py` writes."""

import functools
import json
import re
from pathlib import Path
from typing import Any

from brabo_core.models.cost import Price, Tier
from brabo_core.ports.llm import ModelInfo

SNAPSHOT = Path(__file__).with_name("prices.json")
LISTED = ("anthropic", "deepinfra", "openai", "openrouter", "together")
_DATE = re.compile(r"(?<=-)20\d\d-?\d\d-?\d\d$")


def look_up(provider: str, model: str) -> ModelInfo | None:
    """By whole name, in any case. A dated name that is not listed matches only where all dates cost the same."""
    if provider not in LISTED:
        return None
    name, models = model.lower(), _snapshot()[provider]
    entry = models.get(name) or models.get(_DATE.sub(lambda date: any_date(date[0]), name))
    return None if entry is None else ModelInfo(model, entry[0], price=_price(*entry[1:]))


def any_date(date: str) -> str:
    """How the snapshot spells every date of this shape."""
    return re.sub(r"\d", "#", date)


def _price(rates: list[int] | None = None, *tiers: list[int]) -> Price | None:
    if rates is None:
        return None
    input, output, cache_read, cache_write = rates
    return Price(input, output, cache_read, cache_write, tuple(Tier(*tier) for tier in tiers))


@functools.cache
def _snapshot() -> Any:
    return json.loads(SNAPSHOT.read_bytes())["providers"]
