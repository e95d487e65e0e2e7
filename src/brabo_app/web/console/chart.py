"""Spend over time as stacked bars, each measured as a share of the chart's height."""

import math
from collections import Counter
from typing import NamedTuple

from brabo_app.views.spending import SpendPoint, SpendSeries
from brabo_core.models.cost import format_usd

COLOURS = 8
"""The agents that spent most have one each; the last is for all the rest."""
_FEWEST_SLOTS = 12
_TICKS = 4


class Piece(NamedTuple):
    colour: int
    top: float
    height: float


class Bar(NamedTuple):
    at: int
    total: str
    pieces: list[Piece]


class Chart(NamedTuple):
    priced: bool
    """With no price known for any call, it counts tokens."""
    slots: int
    bars: list[Bar]
    ticks: list[str]
    """From the top down."""
    legend: dict[str, int]


def chart(series: SpendSeries) -> Chart:
    priced = any(point.cost_micros for point in series.points)
    label = format_usd if priced else str
    totals: Counter[str] = Counter()
    for point in series.points:
        totals.update(point.cost_by_agent if priced else {})
    legend = {agent: min(rank, COLOURS - 1) for rank, (agent, _) in enumerate(totals.most_common())}

    def amounts(point: SpendPoint) -> list[tuple[int, int]]:
        by_agent = sorted((legend[agent], cost) for agent, cost in point.cost_by_agent.items() if agent in legend)
        return by_agent if priced else [(0, point.tokens)]

    stacks = {point.at: amounts(point) for point in series.points}
    step = _round_up(max((sum(amount for _, amount in stack) for stack in stacks.values()), default=0) / _TICKS)
    bars = []
    for at, stack in stacks.items():
        pieces, total = [], 0
        for colour, amount in stack:
            total += amount
            pieces.append(Piece(colour, 100 - 100 * total / (step * _TICKS), 100 * amount / (step * _TICKS)))
        bars.append(Bar(at, label(total), pieces))
    ticks = [label(step * tick) for tick in range(_TICKS, -1, -1)]
    return Chart(priced, max(len(bars), _FEWEST_SLOTS), bars, ticks, legend)


def _round_up(value: float) -> int:
    magnitude: int = 10 ** int(math.log10(max(value, 1)))
    return next(magnitude * factor for factor in (1, 2, 3, 5, 10) if magnitude * factor >= value)
