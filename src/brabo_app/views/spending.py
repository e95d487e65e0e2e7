"""Spend over time, for a chart."""

from collections.abc import Mapping, Sequence

from brabo_app.views.history import check_limit
from brabo_core.policy.ledger import Ledger
from brabo_core.values import frozen

_MINUTES_A_STEP = (1, 2, 5, 15, 30, 60, 180, 360, 720, 1440, 10080)


@frozen
class SpendPoint:
    at: int
    """When its step begins, in seconds since 1970."""
    calls: int
    tokens: int
    unpriced_tokens: int
    """Tokens of models with no known price, which the costs leave out."""
    cost_micros: int
    cost_by_agent: Mapping[str, int]


@frozen
class SpendSeries:
    step_seconds: int
    points: Sequence[SpendPoint]
    """From the first call to the last, idle steps included."""


def spend_series(ledger: Ledger, points: int) -> SpendSeries:
    """A true cost that came later counts in the minute of its call."""
    check_limit(points)
    if not (minutes := ledger.by_minute):
        return SpendSeries(60, [])
    first, last = min(minutes)[0], max(minutes)[0]
    step = _step(first, last, points)
    steps: dict[int, dict[str, list[tuple[int, ...]]]] = {n: {} for n in range(first // step, last // step + 1)}
    for (minute, agent), counts in minutes.items():
        steps[minute // step].setdefault(agent, []).append(counts)
    return SpendSeries(60 * step, [_point(60 * step * n, agents) for n, agents in steps.items()])


def _step(first: int, last: int, points: int) -> int:
    doubled = (_MINUTES_A_STEP[-1] << times for times in range(1, 64))
    return next(step for step in (*_MINUTES_A_STEP, *doubled) if last // step - first // step < points)


def _point(at: int, agents: Mapping[str, list[tuple[int, ...]]]) -> SpendPoint:
    sums = {agent: list(map(sum, zip(*rows, strict=True))) for agent, rows in agents.items()}
    calls, tokens, unpriced, cost = map(sum, zip([0] * 4, *sums.values(), strict=True))
    return SpendPoint(at, calls, tokens, unpriced, cost, {agent: counts[-1] for agent, counts in sums.items()})
