"""What has been spent, by whom, and how much room each cap has left."""

from operator import add
from typing import Any, ClassVar

from attrs import asdict, evolve, field

from brabo_core.events import Event, Stamp
from brabo_core.models.cost import Usage
from brabo_core.policy.budgets import (
    DEFAULT_TASK_BUDGET,
    FIRST_TASK_MULTIPLIER,
    TOKENS_PER_MICRO,
    Budgets,
    Cap,
    Spender,
)
from brabo_core.turn.events import ModelCalled
from brabo_core.values import define, frozen

NOTICE_PERCENTAGES = (70, 90, 100)
RECONCILE_AFTER_SECONDS = 10
RECONCILE_WITHIN_SECONDS = 24 * 3600


@frozen
class BudgetRaised(Event):
    type: ClassVar = "budget.raised"
    scope: str
    micros: int


@frozen
class BudgetKept(Event):
    type: ClassVar = "budget.kept"
    scope: str
    action: str


@frozen
class BudgetNotice(Event):
    type: ClassVar = "budget.notice"
    scope: str
    percentage: int
    cap: int


@frozen
class CostReconciled(Event):
    """The provider's true cost of a call that was estimated; None when it could not tell yet."""

    type: ClassVar = "model.cost_reconciled"
    generation: str
    cost_micros: int | None


@frozen
class Estimate:
    """A call whose true cost the provider may tell later."""

    spender: Spender
    call: ModelCalled
    at: float
    ask_at: float


@frozen
class Tally:
    usage: Usage = field(factory=Usage)
    calls: int = 0
    estimated_calls: int = 0
    unpriced_tokens: int = 0

    def plus(self, usage: Usage, calls: int) -> "Tally":
        estimated = self.estimated_calls + calls * usage.estimated
        total = evolve(self.usage + (usage if calls > 0 else _negated(usage)), estimated=estimated > 0)
        return Tally(total, self.calls + calls, estimated, self.unpriced_tokens + calls * _unpriced(usage))


@define
class Ledger:
    total: Tally = field(factory=Tally)
    by_agent: dict[str, Tally] = field(factory=dict)
    by_task: dict[str, Tally] = field(factory=dict)
    by_model: dict[str, Tally] = field(factory=dict)
    by_minute: dict[tuple[int, str], tuple[int, ...]] = field(factory=dict)
    """For each minute and agent: calls, tokens, unpriced tokens and cost. Plain, since there are thousands."""
    spent: dict[str, int] = field(factory=dict)
    """By scope, with tokens of no known price counted at `TOKENS_PER_MICRO`."""
    raised: dict[str, int] = field(factory=dict)
    kept: dict[str, str] = field(factory=dict)
    """The scopes that the person has declined to raise, each with the action that asked."""
    noticed: dict[str, BudgetNotice] = field(factory=dict)
    estimates: dict[str, Estimate] = field(factory=dict)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case BudgetRaised():
                self.raised[event.scope] = event.micros
            case BudgetKept():
                self.kept[event.scope] = event.action
            case BudgetNotice():
                self.noticed[event.scope] = event
            case CostReconciled():
                self._reconcile(event, stamp.at)

    def charge(self, spender: Spender, call: ModelCalled, at: float) -> None:
        self._add(spender, call.model, at, call.usage)
        if call.generation and call.usage.estimated:
            self.estimates[call.generation] = Estimate(spender, call, at, at + RECONCILE_AFTER_SECONDS)

    def to_reconcile(self, now: float) -> list[Estimate]:
        return [estimate for estimate in self.estimates.values() if estimate.ask_at <= now]

    def _reconcile(self, event: CostReconciled, now: float) -> None:
        """The true cost replaces the estimate once, in the budgets too. Until then each wait is twice the last."""
        if (estimate := self.estimates.pop(event.generation, None)) is None:
            return
        if event.cost_micros is not None:
            guessed = estimate.call.usage
            true = evolve(guessed, cost_micros=event.cost_micros, estimated=False)
            for usage, calls in ((guessed, -1), (true, 1)):
                self._add(estimate.spender, estimate.call.model, estimate.at, usage, calls)
        elif (age := now - estimate.at) < RECONCILE_WITHIN_SECONDS:
            self.estimates[event.generation] = evolve(estimate, ask_at=now + age)

    def _add(self, spender: Spender, model: str, at: float, usage: Usage, calls: int = 1) -> None:
        """With -1, the call is taken back out."""
        self.total, unpriced = self.total.plus(usage, calls), _unpriced(usage)
        for tallies, name in ((self.by_agent, spender.agent), (self.by_task, spender.task), (self.by_model, model)):
            if name:
                tallies[name] = (tallies.get(name) or Tally()).plus(usage, calls)
        minute = int(at // 60), spender.agent
        change = (calls * count for count in (1, usage.tokens, unpriced, usage.cost_micros or 0))
        self.by_minute[minute] = tuple(map(add, self.by_minute.get(minute, (0, 0, 0, 0)), change))
        for scope in spender.scopes:
            self.spent[scope] = self.spent.get(scope, 0) + calls * (usage.cost_micros or unpriced // TOKENS_PER_MICRO)

    def caps(self, budgets: Budgets, spender: Spender, *, first_of_module: bool = False) -> list[Cap]:
        doubled = first_of_module and spender.area == "dev"
        task = (budgets.task or DEFAULT_TASK_BUDGET) * (FIRST_TASK_MULTIPLIER if doubled else 1)
        limits = (budgets.project, budgets.session, budgets.areas.get(spender.area), task)
        return [
            Cap(scope, max(limit, self.raised.get(scope, 0)))
            for scope, limit in zip(spender.scopes, limits, strict=False)
            if limit
        ]

    def room(self, cap: Cap) -> int:
        return cap.micros - self.spent.get(cap.scope, 0)

    def notices(self, caps: list[Cap], reached: Cap | None = None) -> list[Event]:
        """Each once for a cap. It counts as used up when the next call no longer fits."""
        due: list[Event] = []
        for cap in caps:
            used = 100 if cap == reached else self.spent.get(cap.scope, 0) * 100 // cap.micros
            last = self.noticed.get(cap.scope)
            told = last.percentage if last and last.cap == cap.micros else 0
            due += [BudgetNotice(cap.scope, each, cap.micros) for each in NOTICE_PERCENTAGES if told < each <= used]
        return due


def _unpriced(usage: Usage) -> int:
    return usage.tokens if usage.cost_micros is None else 0


def _negated(usage: Usage) -> Usage:
    counts: dict[str, Any] = {name: -count for name, count in asdict(usage).items() if type(count) is int}
    return evolve(usage, **counts)


LEDGER_EVENTS = (BudgetRaised, BudgetKept, BudgetNotice, CostReconciled)
