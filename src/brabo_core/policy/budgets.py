"""Caps on spend. A call's worst case is set against each of them before it is sent."""

from collections.abc import Mapping

from attrs import field

from brabo_core.agents import area_of
from brabo_core.models.cost import MILLION, Price, format_usd
from brabo_core.values import frozen

DEFAULT_TASK_BUDGET = 500_000
FIRST_TASK_MULTIPLIER = 2
TOKENS_PER_MICRO = 4
"""With no known price a default cap counts tokens: $0.50 stands for 2 million."""
AREAS = ("planning", "dev", "qa")


@frozen
class Budgets:
    """What the person set, in micro-dollars."""

    project: int | None = None
    session: int | None = None
    task: int | None = None
    areas: Mapping[str, int] = field(factory=dict)

    @property
    def any_set(self) -> bool:
        return bool(self.project or self.session or self.task or self.areas)


@frozen
class Spender:
    session: str
    agent: str
    task: str = ""

    @property
    def area(self) -> str:
        return area_of(self.agent)

    @property
    def task_scope(self) -> str:
        """A task's developer and its QA each have their own."""
        return f"{self.task} {self.area}"

    @property
    def scopes(self) -> tuple[str, ...]:
        task = (self.task_scope,) if self.task else ()
        return ("project", f"session {self.session}", f"area {self.area}", *task)


@frozen
class Cap:
    scope: str
    micros: int


def worst_case(price: Price | None, input_tokens: int, output_tokens: int) -> int:
    if price is None:
        return (input_tokens + output_tokens) // TOKENS_PER_MICRO
    return price.worst_case(input_tokens, output_tokens)


def next_cap(cap: Cap, spent: int, worst: int, *, priced: bool) -> tuple[int, str]:
    """What to ask for when a call does not fit, and why: twice as much, and room for two such calls at least."""
    limit, used, cost = (format_cap(each, priced=priced) for each in (cap.micros, spent, worst))
    why = f"The {cap.scope} budget is {limit}; {used} is spent, and the next call could take {cost}."
    return max(2 * cap.micros, spent + 2 * worst), why


def format_cap(micros: int, *, priced: bool) -> str:
    return format_usd(micros) if priced else _in_tokens(micros * TOKENS_PER_MICRO)


def _in_tokens(tokens: int) -> str:
    return f"{tokens / MILLION:.3g} million tokens" if MILLION <= tokens < 999 * MILLION else f"{tokens:,} tokens"
