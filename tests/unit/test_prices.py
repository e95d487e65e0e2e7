"""Figures are asserted only for models whose list price is settled, so that a new snapshot still passes."""

import json
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from brabo_adapters.prices import LISTED, SNAPSHOT, look_up
from brabo_app import Agent, TurnFailed
from brabo_app.testing import ModelServer, Say
from brabo_core.models.cost import Price, Tier, Usage

HAIKU = Price.usd(1, 5, 0.1, 1.25)
TIERED = Price(1_000_000, 5_000_000, 100_000, 1_250_000, (Tier(1000, 2_000_000, 8_000_000, 200_000, 2_500_000),))


@pytest.mark.parametrize("name", ["claude-haiku-4-5", "claude-haiku-4-5-20251001", "Claude-Haiku-4-5"])
def test_a_model_has_its_four_rates_and_its_window(name):
    info = look_up("anthropic", name)
    assert (info.id, info.price, info.context_window) == (name, HAIKU, 200_000)


def test_a_dated_model_keeps_a_price_of_its_own():
    assert look_up("openai", "gpt-4o").price == Price.usd(2.5, 10, 1.25)
    assert look_up("openai", "gpt-4o-2024-05-13").price == Price.usd(5, 15)


@pytest.mark.parametrize(
    ("provider", "name"),
    [
        ("anthropic", "claude-haiku-4-55"),
        ("anthropic", "claude-haiku-4-5-turbo"),
        ("anthropic", "claude-haiku"),
        ("anthropic", "gpt-4o"),
        ("openai", "gpt-4o-2031-01-01"),
        ("openai", "ft:gpt-4o:acme::1"),
        ("openrouter", "openai/gpt-4o:online"),
        ("openai-compatible", "gpt-4o"),
        ("9router", "gpt-4o"),
        ("a-plugin", "gpt-4o"),
        ("ollama", "qwen3:8b"),
    ],
)
def test_a_name_that_only_resembles_a_listed_one_has_no_price(provider, name):
    assert look_up(provider, name) is None


@pytest.mark.parametrize("provider", LISTED)
def test_every_entry_reads_and_only_a_free_variant_costs_nothing(provider):
    listed = [look_up(provider, name) for name in json.loads(SNAPSHOT.read_bytes())["providers"][provider]]
    priced = [info for info in listed if info.price]
    assert len(priced) > 20
    assert [info.id for info in priced if info.price.cost(Usage(1, 1)) <= 0 and "free" not in info.id] == []


def test_the_snapshot_credits_its_sources():
    snapshot = json.loads(SNAPSHOT.read_bytes())
    assert snapshot["date"]
    assert [bool(each["version"]) and "Copyright" in each["licence"] for each in snapshot["sources"]] == [True, True]


def test_past_a_threshold_the_whole_call_costs_the_higher_rates():
    assert TIERED.cost(Usage(1000, 10)) == 1000 + 50
    assert TIERED.cost(Usage(1001, 10)) == 2002 + 80
    assert (TIERED.at(1000), TIERED.at(1001)) == (HAIKU, Price.usd(2, 8, 0.2, 2.5))


@given(st.integers(0, 3000), st.integers(0, 3000), st.integers(0, 500), st.integers(0, 3000))
def test_a_reservation_covers_any_call_within_it(input_tokens, margin, output_tokens, written):
    usage = Usage(input_tokens, output_tokens, cache_write_tokens=min(written, input_tokens))
    assert TIERED.cost(usage) <= TIERED.worst_case(input_tokens + margin, output_tokens)


def test_an_agent_is_charged_and_capped_by_the_tier_that_it_reaches():
    price, long = look_up("openai", "gpt-6-luna").price, "word " * 240_000
    with ModelServer(lambda _: Say("Done.")) as server:
        options = {"base_url": server.url, "api_key": "test", "store": "memory://"}
        with Agent("openai:gpt-6-luna", **options) as agent:
            result = agent.run_sync(long)
            rows = [e.event for e in agent.sync(agent.log, result.session) if e.event.type == "model.called"]
        tier = price.tiers[-1]
        assert rows[0].price == Price(tier.input, tier.output, tier.cache_read, tier.cache_write)
        assert rows[0].usage.cost_micros == rows[0].price.cost(result.usage)
        at_base_rates = Price(price.input, price.output, None, price.cache_write).worst_case(len(long), 20_000)
        capped = Agent("openai:gpt-6-luna", budget_usd=at_base_rates / 1e6, **options)
        with capped, pytest.raises(TurnFailed) as failure:
            capped.run_sync(long)
    assert (failure.value.code, len(server.requests)) == ("budget", 1)


def test_an_unlisted_provider_does_not_open_the_snapshot():
    script = "import brabo_adapters.prices as p; p.SNAPSHOT = None; assert not p.look_up('openai-compatible', 'm')"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
