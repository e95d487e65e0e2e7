"""Cost in integer micro-dollars."""

import math
from decimal import ROUND_HALF_UP, Decimal

from brabo_core.values import frozen

MILLION = 1_000_000


@frozen
class Usage:
    """Token counts of one call or of many. The last three are parts of the totals; None means unreported."""

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int | None = None
    cache_write_tokens: int | None = None
    reasoning_tokens: int | None = None
    cost_micros: int | None = None
    estimated: bool = False

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            _sum_known(self.cached_tokens, other.cached_tokens),
            _sum_known(self.cache_write_tokens, other.cache_write_tokens),
            _sum_known(self.reasoning_tokens, other.reasoning_tokens),
            _sum_known(self.cost_micros, other.cost_micros),
            self.estimated or other.estimated,
        )

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens


@frozen
class Tier:
    """The rates of a whole call whose input is over `above` tokens."""

    above: int
    input: int
    output: int
    cache_read: int | None = None
    cache_write: int | None = None


@frozen
class Price:
    """Micro-dollars per million tokens. Cache reads and writes with no price of their own cost as input."""

    input: int
    output: int
    cache_read: int | None = None
    cache_write: int | None = None
    tiers: tuple[Tier, ...] = ()
    """By rising threshold."""

    @classmethod
    def usd(
        cls, input: float, output: float, cache_read: float | None = None, cache_write: float | None = None
    ) -> "Price":
        """From dollars per million tokens, as vendors list them."""
        if not all(0 <= rate < math.inf for rate in (input, output, cache_read or 0, cache_write or 0)):
            raise ValueError("Each rate of a price must be a number of dollars, 0 or more.")
        read, write = (None if rate is None else to_micros(rate) for rate in (cache_read, cache_write))
        return cls(to_micros(input), to_micros(output), read, write)

    def at(self, input_tokens: int) -> "Price":
        """The rates that a call of this size pays, with no tiers."""
        if not self.tiers:
            return self
        rates = self._reached(input_tokens)[-1]
        return Price(rates.input, rates.output, rates.cache_read, rates.cache_write)

    def cost(self, usage: Usage) -> int:
        """Rounded up, so that many small calls are never free."""
        rates = self.at(usage.input_tokens)
        read, written = usage.cached_tokens or 0, usage.cache_write_tokens or 0
        total = (
            max(usage.input_tokens - read - written, 0) * rates.input
            + read * (rates.input if rates.cache_read is None else rates.cache_read)
            + written * (rates.input if rates.cache_write is None else rates.cache_write)
            + usage.output_tokens * rates.output
        )
        return -(-total // MILLION)

    def worst_case(self, input_tokens: int, output_tokens: int) -> int:
        """The most that a call within these sizes can cost, in whichever tier it ends."""
        total = max(
            input_tokens * max(rates.input, rates.cache_write or 0) + output_tokens * rates.output
            for rates in self._reached(input_tokens)
        )
        return -(-total // MILLION)

    def _reached(self, input_tokens: int) -> "list[Price | Tier]":
        return [self, *(tier for tier in self.tiers if input_tokens > tier.above)]


def to_micros(dollars: float | Decimal) -> int:
    return int((Decimal(str(dollars)) * MILLION).to_integral_value(ROUND_HALF_UP))


def format_usd(micros: int) -> str:
    if micros % 10_000 == 0 or micros >= MILLION:
        digits = 2
    elif micros >= 100:
        digits = 4
    else:
        digits = 6
    return f"${micros / MILLION:.{digits}f}"


def _sum_known(a: int | None, b: int | None) -> int | None:
    return None if a is None and b is None else (a or 0) + (b or 0)
