"""The names by which a setting or a rule picks out agents."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from brabo_core.agents import area_of, is_module_developer
from brabo_core.policy.budgets import AREAS

_SYSTEM = "system"


def names_of(agent: str) -> tuple[str, ...]:
    """Its own, its role's and its area's, the closest first. What the system does itself is in no area."""
    if agent in ("", _SYSTEM):
        return (agent,)
    return agent, *["developer"] * is_module_developer(agent), area_of(agent)


def is_a_name(key: str, roles: Collection[str]) -> bool:
    """Modules are named later, by the Architect, so any `dev-MODULE` may come to be."""
    return key in roles or key in AREAS or re.fullmatch(r"dev-[a-z][a-z0-9_-]*", key) is not None


def picks(key: str, agent: str) -> bool:
    """A glob is matched against the agent's own name alone."""
    return fnmatchcase(agent, key) or key in names_of(agent)


def could_pick(key: str, roles: Collection[str]) -> bool:
    """Whether a name or a glob fits a role, an area, or a developer that there may come to be."""
    filled = re.sub(r"[*?]|\[.+?\]", "x", key)
    developer = f"dev-{filled}" if key.startswith("*") else filled
    return is_a_name(developer, roles) or any(fnmatchcase(agent, key) for agent in (*roles, _SYSTEM))
