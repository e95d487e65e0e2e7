"""Rewrite the price snapshot from the installed releases of its two sources.

pip install --upgrade genai-prices
pip install --upgrade --no-deps litellm    # only its price file is read, for DeepInfra
python scripts/update_prices.py
"""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from decimal import Decimal
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from genai_prices.data import providers

from brabo_adapters.prices import LISTED, SNAPSHOT, any_date
from brabo_core.models.cost import MILLION, to_micros

NOW = datetime.now(UTC)
SOURCES = {"genai-prices": "https://github.com/pydantic/genai-prices", "litellm": "https://github.com/BerriAI/litellm"}
ENTRY = (
    "[context window, rates, tier...]. Rates are [input, output, cache read, cache write] in micro-dollars per "
    "million tokens, and are left out when unknown. A tier is a threshold of input tokens, then its rates."
)
RATES = ("input_mtok", "output_mtok", "cache_read_mtok", "cache_write_mtok")
NOT_EXPRESSIBLE = ("requests_kcount", "output_reasoning_mtok")
UNLISTED_DATES = ("20991231", "2099-12-31")

Entries = dict[str, list[Any]]


def from_genai_prices(provider_id: str) -> Entries:
    """The source also matches by prefix, which would give a new model an old one's price. Only names are kept."""
    provider = next(provider for provider in providers if provider.id == provider_id)
    entries: Entries = {}
    for model in provider.models:
        entry = [model.context_window, *rates_of(model)]
        for name in sorted({name.lower() for name in (model.id, *names_in(model.match))}):
            if provider.find_model(name) is model and entry != [None]:
                entries[name] = entry
                dates = [date for date in UNLISTED_DATES if provider.find_model(f"{name}-{date}") is model]
                entries |= {f"{name}-{any_date(date)}": entry for date in dates}
    return entries


def names_in(clause: Any) -> Iterator[str]:
    for option in getattr(clause, "or_", ()):
        yield from names_in(option)
    if name := getattr(clause, "equals", None) or getattr(clause, "starts_with", None):
        yield name


def rates_of(model: Any) -> list[list[int | None]]:
    prices = {name: rate for name, rate in vars(model.get_prices(NOW)).items() if rate is not None}
    if not prices and model.id.endswith(":free"):
        return [[0, 0, None, None]]
    if "embed" in model.id:  # it writes nothing
        prices.setdefault("output_mtok", Decimal(0))
    rates = [prices.get(name) for name in RATES]
    if None in rates[:2] or prices.keys() & NOT_EXPRESSIBLE:
        return []
    thresholds = sorted({tier.start for rate in rates for tier in getattr(rate, "tiers", ())})
    base = [rate_past(-1, rate) for rate in rates]
    return [base, *([threshold, *(rate_past(threshold, rate) for rate in rates)] for threshold in thresholds)]


def rate_past(threshold: int, rate: Any) -> int | None:
    if hasattr(rate, "tiers"):
        rate = [rate.base, *(tier.price for tier in rate.tiers if tier.start <= threshold)][-1]
    return None if rate is None else to_micros(rate)


def from_litellm(provider: str) -> Entries:
    path = distribution("litellm").locate_file("litellm/model_prices_and_context_window_backup.json")
    fields = ("input_cost_per_token", "output_cost_per_token", "cache_read_input_token_cost")
    entries: Entries = {}
    for name, model in json.loads(Path(str(path)).read_bytes(), parse_float=Decimal).items():
        if model.get("litellm_provider") == provider and model.get("mode") == "chat":
            entry = entries[name.removeprefix(f"{provider}/").lower()] = [model.get("max_input_tokens")]
            if set(fields[:2]) <= {field for field in model if "cost" in field} <= set(fields):
                entry.append([*(to_micros(model[f] * MILLION) if f in model else None for f in fields), None])
    return entries


def credit(package: str, url: str) -> dict[str, str | None]:
    source = distribution(package)
    return {"name": package, "version": source.version, "url": url, "licence": source.read_text("licenses/LICENSE")}


def main() -> None:
    """One model a line, so that an update reads as a diff."""
    head = {"date": f"{NOW:%Y-%m-%d}", "sources": [credit(*source) for source in SOURCES.items()], "entry": ENTRY}
    sections = []
    for provider in LISTED:
        entries = (from_litellm if provider == "deepinfra" else from_genai_prices)(provider)
        lines = (f"{json.dumps(name)}:{json.dumps(entries[name], separators=(',', ':'))}" for name in sorted(entries))
        sections.append(f'"{provider}": {{\n' + ",\n".join(lines) + "\n}")
    opening = json.dumps(head, indent=1).removesuffix("\n}")
    SNAPSHOT.write_text(f'{opening},\n"providers": {{\n' + ",\n".join(sections) + "\n}}\n")


if __name__ == "__main__":
    main()
