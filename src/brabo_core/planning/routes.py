"""HTTP routes as stories, tasks and contracts mention them."""

import re
from collections.abc import Iterable

from brabo_core.planning.architecture import Contract
from brabo_core.planning.backlog import Story

_ROUTE = re.compile(r"\b(GET|POST|PUT|PATCH|DELETE|HEAD|OPTIONS)[ `]+(/[\w\-./:{}<>$]*)")
_PARAMETER = re.compile(r"(?<=/)(?::[^/]+|\$?\{[^/]*\}|<[^/]*>|\d+(?=/|$))")


def routes_in(*texts: str) -> list[str]:
    """`GET /links/:id/?x=1` and `GET /links/{code}` are one route."""
    found = (route for text in texts for route in _ROUTE.findall(text))
    paths = ((method, _PARAMETER.sub("{}", path.rstrip(".:")).rstrip("/") or "/") for method, path in found)
    return list(dict.fromkeys(f"{method} {path}" for method, path in paths))


def route_owners(contracts: Iterable[Contract]) -> dict[str, list[str]]:
    owners: dict[str, list[str]] = {}
    for contract in contracts:
        for route in routes_in(*(item.signature for item in contract.exposes)):
            owners.setdefault(route, []).append(contract.module)
    return owners


def undeclared_routes(stories: Iterable[Story], contracts: Iterable[Contract]) -> list[str]:
    declared = route_owners(contracts)
    return [
        f"{story.id}: {route}"
        for story in stories
        for route in routes_in(story.title, story.description, *story.requirements, *story.definition_of_done)
        if route not in declared
    ]
