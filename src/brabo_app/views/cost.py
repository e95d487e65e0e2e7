"""Spend, by agent, task and model."""

from collections.abc import Callable, Iterable, Mapping

from attrs import frozen

from brabo_core.flow.state import ProjectState
from brabo_core.models.cost import Usage, format_usd
from brabo_core.policy.ledger import SpendRow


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


def total(rows: Iterable[SpendRow]) -> Spend:
    rows = list(rows)
    usage = sum((row.usage for row in rows), Usage())
    share = None if usage.cached_tokens is None else usage.cached_tokens / max(usage.input_tokens, 1)
    return Spend(sum(row.calls for row in rows), usage, sum(row.unpriced_tokens for row in rows), share)


def cost_report(state: ProjectState) -> CostReport:
    rows = state.ledger.rows.values()

    def by(key: Callable[[SpendRow], str]) -> dict[str, Spend]:
        groups: dict[str, list[SpendRow]] = {}
        for row in rows:
            groups.setdefault(key(row), []).append(row)
        return {name: total(group) for name, group in groups.items() if name}

    return CostReport(total(rows), by(lambda r: r.spender.agent), by(lambda r: r.spender.task), by(lambda r: r.model))
