"""Where the module map's boxes and arrows go: each box stands to the left of what it depends on."""

import itertools
from collections.abc import Sequence
from graphlib import TopologicalSorter
from typing import NamedTuple

from brabo_core.planning.architecture import Module
from brabo_core.planning.c4 import Outsider

WIDTH, HEIGHT = 200, 64
_COLUMN, _GAP, _LANE, _MARGIN = WIDTH + 72, 20, 4, 8

Key = str | int | tuple["Key", "Key"]
"""A module's name, an outsider's index, or an arrow on its way through a column."""


class Box(NamedTuple):
    x: int
    y: int
    name: str
    detail: str
    outside: bool


class Drawing(NamedTuple):
    width: int
    height: int
    boxes: list[Box]
    arrows: list[str]
    """SVG paths."""


def draw(modules: Sequence[Module], outsiders: Sequence[Outsider] = ()) -> Drawing:
    labels: dict[Key, tuple[str, str]] = {module.name: (module.name, module.stack) for module in modules}
    labels |= {index: (each.name, each.relation) for index, each in enumerate(outsiders)}
    wanted: list[tuple[Key, Key]] = [(module.name, other) for module in modules for other in module.depends_on]
    wanted += [(index, each.module) for index, each in enumerate(outsiders)]
    edges = [edge for edge in dict.fromkeys(wanted) if edge[1] in labels]
    depth = _depths(list(labels), edges)
    columns: list[list[Key]] = [[] for _ in range(max(depth.values(), default=0) + 1)]
    for key in labels:
        columns[depth[key]].append(key)
    for edge in edges:  # an arrow has a lane of its own in each column that it crosses, so it passes behind no box
        for column in columns[depth[edge[0]] + 1 : depth[edge[1]]]:
            column.append(edge)
    heights = [sum(_height(key) + _GAP for key in column) - _GAP for column in columns]
    middles: dict[tuple[int, Key], int] = {}
    for number, column in enumerate(columns):
        y = _MARGIN + (max(heights) - heights[number]) // 2
        for key in column:
            middles[number, key] = y + _height(key) // 2
            y += _height(key) + _GAP
    boxes = [
        Box(_left(depth[key]), middles[depth[key], key] - HEIGHT // 2, *label, isinstance(key, int))
        for key, label in labels.items()
    ]
    arrows = [_arrow(edge, depth, middles) for edge in edges]
    return Drawing(_left(len(columns) - 1) + WIDTH + _MARGIN, max(heights) + 2 * _MARGIN, boxes, arrows)


def _depths(keys: Sequence[Key], edges: Sequence[tuple[Key, Key]]) -> dict[Key, int]:
    users: dict[Key, list[Key]] = {key: [] for key in keys}
    for user, used in edges:
        users[used].append(user)
    depth: dict[Key, int] = {}
    for key in TopologicalSorter(users).static_order():
        depth[key] = max((depth[user] + 1 for user in users[key]), default=0)
    return depth


def _arrow(edge: tuple[Key, Key], depth: dict[Key, int], middles: dict[tuple[int, Key], int]) -> str:
    first, last = depth[edge[0]], depth[edge[1]]
    stops = [(first, edge[0]), *((number, edge) for number in range(first + 1, last)), (last, edge[1])]
    parts: list[str] = []
    for here, there in itertools.pairwise(stops):
        start, end, y, to = _left(here[0]) + WIDTH, _left(there[0]), middles[here], middles[there]
        bend = (start + end) // 2
        parts.append(f"{'L' if parts else 'M'}{start} {y} C{bend} {y} {bend} {to} {end} {to}")
    return " ".join(parts)


def _left(column: int) -> int:
    return _MARGIN + column * _COLUMN


def _height(key: Key) -> int:
    return _LANE if isinstance(key, tuple) else HEIGHT
