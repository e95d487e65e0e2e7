import pytest

from brabo_core.events import Stamp
from brabo_core.models.cost import Usage
from brabo_core.policy.budgets import Spender
from brabo_core.policy.ledger import CostReconciled, Ledger
from brabo_core.turn.events import ModelCalled


@pytest.fixture
def ledger():
    ledger = Ledger()
    aborted = ModelCalled("hub:model", Usage(10, 10, cost_micros=100, estimated=True), generation="gen-1")
    ledger.charge(Spender("s1", "dev-api", "T1"), aborted, at=0)
    return ledger


@pytest.mark.rule("RN-915")
def test_the_true_cost_replaces_an_estimate_once_in_every_budget(ledger):
    for _ in range(2):
        ledger.apply(CostReconciled("gen-1", 250), Stamp("s1", at=10))
    assert ledger.spent == dict.fromkeys(["project", "session s1", "area dev", "T1 dev"], 250)
    assert not ledger.to_reconcile(10**9)
    assert [(row.calls, row.usage) for row in ledger.by_model.values()] == [(1, Usage(10, 10, cost_micros=250))]


@pytest.mark.rule("RN-915")
def test_an_unknown_cost_is_asked_for_less_and_less_often_for_a_day(ledger):
    asked = []
    while ledger.estimates:
        asked.append(ledger.estimates["gen-1"].ask_at)
        ledger.apply(CostReconciled("gen-1", None), Stamp("s1", at=asked[-1]))
    assert asked[:3] == [10, 20, 40] and asked[-2] < 24 * 3600 <= asked[-1]
    assert ledger.spent["project"] == 100
