"""What OpenRouter adds to chat completions: costs, cache marks, sticky sessions and control of reasoning."""

from collections.abc import Mapping
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from attrs import evolve

from brabo_adapters.llm import chat_completions, quirks
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import count, string
from brabo_adapters.llm.writing import Json
from brabo_core.models.cost import MILLION, Price, Tier, Usage, to_micros
from brabo_core.ports.llm import ChatSetup, ModelInfo

_RATES = ("prompt", "completion", "input_cache_read", "input_cache_write")


class AlwaysReasons(ModelInfo):
    """A model that refuses a request to switch its reasoning off."""


class Reader(chat_completions.Reader):
    def usage_of(self, usage: Json) -> Usage:
        return evolve(super().usage_of(usage), cost_micros=_cost(usage, "cost"))


def _cost(report: Json, field: str) -> int | None:
    """With the person's own upstream key, the figure is only OpenRouter's fee, not what the call cost."""
    dollars = report.get(field)
    return None if dollars is None or report.get("is_byok") or dollars < 0 else to_micros(dollars)


async def fetch_cost(http: Http, generation: str) -> int | None:
    return _cost((await http.json("/generation", {"id": generation}))["data"], "total_cost")


def reasoning_fields(setup: ChatSetup, info: ModelInfo) -> Json:
    if not setup.reasoning.off:
        return {"reasoning": {"max_tokens": setup.reasoning.budget}}
    return {} if isinstance(info, AlwaysReasons) else {"reasoning": {"enabled": False}}


def known(model: str, environ: Mapping[str, str]) -> ModelInfo:
    budget = quirks.REASONING_BUDGETS.get(model)
    return ModelInfo(model, reasons=budget is not None, reasoning_budget=budget)


async def look_up(http: Http, info: ModelInfo) -> ModelInfo:
    """A routing suffix such as `:nitro` is not listed; a variant such as `:free` is."""
    listed = {entry.id: entry for entry in await catalogue(http)}
    return evolve(listed.get(info.id) or listed.get(info.id.partition(":")[0], info), id=info.id)


async def catalogue(http: Http) -> list[ModelInfo]:
    entries: dict[str, Json] = {}
    query: dict[str, str] = {}
    while True:
        page, before = await http.json("/models", query), len(entries)
        entries.update((string(entry["id"]), entry) for entry in page["data"])
        link = (page.get("links") or {}).get("next")
        if not link or len(entries) == before:
            return [_model(entry) for entry in entries.values()]
        query = dict(parse_qsl(urlsplit(link).query))  # only the query, so that the key stays on this host


def _model(entry: Json) -> ModelInfo:
    kind = AlwaysReasons if (entry.get("reasoning") or {}).get("mandatory") else ModelInfo
    return kind(
        entry["id"],
        count(entry.get("context_length")),
        "reasoning" in (entry.get("supported_parameters") or ()),
        quirks.REASONING_BUDGETS.get(entry["id"]),
        _price(entry.get("pricing") or {}),
    )


def _price(pricing: Json) -> Price | None:
    """An override applies past a prompt size, at certain hours, or both. Every hour counts as the dearest."""
    prompt, completion, read, write = (_dearest([pricing], name) for name in _RATES)
    if prompt is None or completion is None:
        return None
    overrides = [(count(each.get("min_prompt_tokens")) or 0, each) for each in pricing.get("overrides") or ()]
    tiers = []
    for above in sorted({start for start, _ in overrides}):
        offers = [pricing, *(each for start, each in overrides if start <= above)]
        rates = [_dearest(offers, name) for name in _RATES]
        tiers.append(Tier(above, rates[0] or prompt, rates[1] or completion, *rates[2:]))
    return Price(prompt, completion, read, write, tuple(tiers))


def _dearest(offers: list[Json], name: str) -> int | None:
    """From dollars a token. A router that picks the model lists -1, which means unknown."""
    rate = max((Decimal(offer[name]) for offer in offers if offer.get(name) not in (None, "")), default=Decimal(-1))
    return None if rate < 0 else to_micros(rate * MILLION)


DIALECT = evolve(
    chat_completions.DIALECT,
    reader=Reader,
    key_path="/key",
    known=known,
    look_up=look_up,
    catalogue=catalogue,
    cache_marks=lambda model: 1 if model.lstrip("~").startswith("anthropic/") else 0,  # the rest need no mark
    session_fields=lambda key: {"session_id": key[:256]},
    reasoning_fields=reasoning_fields,
    fetch_cost=fetch_cost,
)
