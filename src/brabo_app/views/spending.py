"""Spend over time, for a chart."""

from collections.abc import Mapping, Sequence
from operator import add

from brabo_app.log.project import CODEC, ProjectLog
from brabo_app.views.folds import Folded, ViewFold
from brabo_app.views.history import check_limit
from brabo_core.policy.ledger import CostReconciled
from brabo_core.ports.store import Record
from brabo_core.turn.events import ModelCalled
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


class Spending:
    def __init__(self, log: ProjectLog) -> None:
        self._fold = ViewFold(log, "spending.1", (ModelCalled, CostReconciled), _apply)

    async def series(self, points: int) -> SpendSeries:
        check_limit(points)
        if not (minutes := (await self._fold.current()).get("minutes")):
            return SpendSeries(60, [])
        first, last = min(minutes)[0], max(minutes)[0]
        step = _step(first, last, points)
        steps: dict[int, dict[str, list[list[int]]]] = {n: {} for n in range(first // step, last // step + 1)}
        for (minute, agent), counts in minutes.items():
            steps[minute // step].setdefault(agent, []).append(counts)
        return SpendSeries(60 * step, [_point(60 * step * n, agents) for n, agents in steps.items()])


def _step(first: int, last: int, points: int) -> int:
    doubled = (_MINUTES_A_STEP[-1] << times for times in range(1, 64))
    return next(step for step in (*_MINUTES_A_STEP, *doubled) if last // step - first // step < points)


def _point(at: int, agents: Mapping[str, list[list[int]]]) -> SpendPoint:
    sums = {agent: list(map(sum, zip(*rows, strict=True))) for agent, rows in agents.items()}
    calls, tokens, unpriced, cost = map(sum, zip([0] * 4, *sums.values(), strict=True))
    return SpendPoint(at, calls, tokens, unpriced, cost, {agent: counts[-1] for agent, counts in sums.items()})


def _apply(folded: Folded, record: Record) -> None:
    """By minute and agent: calls, tokens, unpriced tokens and cost. A true cost goes to the minute of its call."""
    minutes, estimates = folded.setdefault("minutes", {}), folded.setdefault("estimates", {})
    event = CODEC.decode(record)
    if isinstance(event, ModelCalled):
        key, usage = (int(record.at // 60), record.actor), event.usage
        unpriced = usage.tokens if usage.cost_micros is None else 0
        change = (1, usage.tokens, unpriced, usage.cost_micros or 0)
        if event.generation and usage.estimated:
            estimates[event.generation] = key, unpriced, usage.cost_micros or 0
    elif isinstance(event, CostReconciled) and event.cost_micros is not None and event.generation in estimates:
        key, unpriced, guessed = estimates.pop(event.generation)
        change = (0, 0, -unpriced, event.cost_micros - guessed)
    else:
        return
    minutes[key] = list(map(add, minutes.get(key, (0, 0, 0, 0)), change))
