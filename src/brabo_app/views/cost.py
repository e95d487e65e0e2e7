"""Spend, by agent, task and model."""

from collections.abc import Mapping

from brabo_core.flow.state import ProjectState
from brabo_core.models.cost import Usage, format_usd
from brabo_core.policy.ledger import Tally
from brabo_core.values import frozen


@frozen
class Spend:
    calls: int
    usage: Usage
    unpriced_tokens: int
    """Tokens of models with no known price, which `usage.cost_micros` leaves out."""
    cache_share: float | None
    """The part of the input that was served from a cache; None when no provider reported it."""

    @property
    def cost(self) -> str:
        if not self.unpriced_tokens:
            return "~" * self.usage.estimated + format_usd(self.usage.cost_micros or 0)
        return f"over {format_usd(self.usage.cost_micros)}" if self.usage.cost_micros else "no price known"


@frozen
class CostReport:
    total: Spend
    by_agent: Mapping[str, Spend]
    by_task: Mapping[str, Spend]
    by_model: Mapping[str, Spend]


def spend(tally: Tally) -> Spend:
    usage = tally.usage
    share = None if usage.cached_tokens is None else usage.cached_tokens / max(usage.input_tokens, 1)
    return Spend(tally.calls, usage, tally.unpriced_tokens, share)


def cost_report(state: ProjectState) -> CostReport:
    ledger = state.ledger
    groups = (ledger.by_agent, ledger.by_task, ledger.by_model)
    return CostReport(spend(ledger.total), *({name: spend(each) for name, each in group.items()} for group in groups))
