import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_core.errors import Code
from brabo_core.models.cost import Price, Usage, format_usd, to_micros
from brabo_core.models.reasoning import Reasoning, decide_reasoning
from brabo_core.ports.llm import ProviderError
from brabo_core.turn.failures import RepeatedFailures, Repetition
from brabo_core.turn.retries import retry_delay


@pytest.mark.rule("RN-741", "RN-782")
def test_a_reasoning_model_gets_headroom_and_is_not_asked_to_reason():
    assert decide_reasoning("po", model_reasons=True) == Reasoning(8192, off=False, budget=None)
    assert decide_reasoning("po", model_reasons=True, visible_tokens=1000) == Reasoning(5096)
    assert decide_reasoning("po", model_reasons=False) == Reasoning(4096)


@pytest.mark.rule("RN-783")
def test_module_developers_do_not_reason_but_their_lead_may():
    assert decide_reasoning("dev-api", model_reasons=True) == Reasoning(8192, off=True)
    assert decide_reasoning("dev-lead", model_reasons=True) == Reasoning(8192)
    assert decide_reasoning("dev-api", model_reasons=False) == Reasoning(4096)


@pytest.mark.rule("RN-838")
def test_of_the_gates_only_qa_automation_does_not_reason():
    gates = ["qa-automation", "qa-strategy", "qa-performance-security", "appsec"]
    assert [gate for gate in gates if decide_reasoning(gate, model_reasons=True).off] == ["qa-automation"]


@pytest.mark.rule("RN-914")
def test_a_curated_budget_is_sent_and_added_to_the_cap():
    reasoning = decide_reasoning("po", model_reasons=True, curated_budget=2048)
    assert reasoning == Reasoning(6144, budget=2048)
    assert (reasoning.exceeded_by(8192), reasoning.exceeded_by(8193)) == (False, True)
    assert decide_reasoning("dev-api", model_reasons=True, curated_budget=2048) == Reasoning(8192, off=True)
    assert decide_reasoning("po", model_reasons=False, curated_budget=2048) == Reasoning(4096)


def test_cache_reads_and_writes_are_priced_apart():
    usage = Usage(10_000, 1000, cached_tokens=6000, cache_write_tokens=3000)
    assert Price.usd(3, 15, 0.3, 3.75).cost(usage) == 3000 + 1800 + 11_250 + 15_000
    assert Price.usd(3, 15).cost(usage) == 30_000 + 15_000
    assert Price.usd(3, 15, cache_read=0).cost(usage) == 12_000 + 15_000


def test_a_small_call_is_never_free():
    assert Price.usd(0.01, 0.01).cost(Usage(1, 0)) == 1
    assert Price.usd(0, 0).cost(Usage(1000, 1000)) == 0


def test_dollars_convert_exactly():
    assert [to_micros(each) for each in (0.29, 1.005, 1e-06)] == [290_000, 1_005_000, 1]
    assert [format_usd(each) for each in (0, 30, 1234, 500_000)] == ["$0.00", "$0.000030", "$0.0012", "$0.50"]


def test_unreported_counts_stay_unknown_in_a_sum():
    total = Usage(1, 2, cached_tokens=1) + Usage(3, 4, estimated=True)
    assert total == Usage(4, 6, cached_tokens=1, estimated=True)


@settings(derandomize=True, database=None, deadline=None)
@given(*[st.tuples(*[st.integers(0, 10**7)] * 4)] * 2)
def test_no_call_costs_more_than_was_reserved(counts, rates):
    plain, read, written, output = counts
    price = Price(rates[0], rates[1], min(rates[0], rates[2]), rates[3])
    usage = Usage(plain + read + written, output, read, written)
    assert price.cost(usage) <= price.worst_case(usage.input_tokens, output)


def test_retries_wait_as_the_server_asks_within_reason():
    def delays(code, **options):
        return [retry_delay(ProviderError(code, "no", **options), attempt) for attempt in range(3)]

    assert delays(Code.UPSTREAM) == [1, 3, None]
    assert delays(Code.RATE_LIMIT, retry_after=7) == [7, 7, None]
    assert delays(Code.RATE_LIMIT, retry_after=61) == delays(Code.AUTH) == [None] * 3


def test_red_fix_red_is_not_a_repetition():
    failures = RepeatedFailures()
    for _ in range(3):
        assert failures.record("terminal", '{"command": "pytest"}', exited=True) is Repetition.FIRST
        failures.wrote()
    assert [failures.record("terminal", "{}", exited=True) for _ in range(3)] == list(Repetition)


@pytest.mark.parametrize("rate", [-1, float("nan"), float("inf")])
def test_a_price_that_would_defeat_a_budget_is_refused(rate):
    with pytest.raises(ValueError, match="0 or more"):
        Price.usd(1, 1, cache_read=rate)
