"""Jev, the router that narrows a step's tools: when it is asked, and what the menu always keeps."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import ClassVar

from brabo_core.agents import is_module_developer
from brabo_core.events import Event
from brabo_core.values import frozen

_DEVELOPER_FLOOR = ("report_done", "report_blocked")
_CORRECTION_FLOOR = ("write_file", "edit_file", "terminal")
_FLOORS = {
    "po": ("create_story", "create_task", "declare_open_question"),
    "architect": (
        "create_module_map",
        "assign_story_modules",
        "choose_project_image",
        "route_modules_to_infra",
        "declare_module_contracts",
        "propose_adr",
        "create_c4_diagram",
        "emit_insight",
        "declare_open_question",
        "list_proposed_adrs",
        "read_backlog",
    ),
    "qa-automation": ("emit_qa_verdict",),
    "qa-performance-security": ("emit_performance_security_verdict",),
    "qa-strategy": ("emit_test_plan",),
    "appsec": ("emit_threat_model",),
}


class RouterMode(StrEnum):
    AUTO = "auto"
    """Narrow only while no prompt cache or signed thinking is in effect: a changed menu would void them."""
    ON = "on"
    OFF = "off"


@frozen
class RouterDecided(Event):
    type: ClassVar = "tool_router.decided"
    pick: str = ""
    menu: tuple[str, ...] = ()
    """Empty when the whole catalogue was sent."""
    fallback: str = ""
    """Why it was: `no_tool`, `unknown_tool`, `nothing_to_drop`, or the code of the router's failure."""


def menu_floor(agent: str, *, correcting: bool = False) -> tuple[str, ...]:
    """The tools that an agent needs to meet its obligations."""
    if is_module_developer(agent):
        return _DEVELOPER_FLOOR + (_CORRECTION_FLOOR if correcting else ())
    return _FLOORS.get(agent, ())


def with_floor(menu: Collection[str], floor: Collection[str], catalogue: Sequence[str]) -> tuple[str, ...]:
    """The menu with the floor put back, in the catalogue's order and never beyond it."""
    return tuple(tool for tool in catalogue if tool in menu or tool in floor)


def should_consult(mode: RouterMode, *, tools: int, previous: str, prefix_matters: bool) -> bool:
    """With no previous tool the whole catalogue is sent whatever Jev says, so it is not paid for."""
    if mode is RouterMode.OFF or tools < 2 or not previous:
        return False
    return mode is RouterMode.ON or not prefix_matters


def decide_menu(pick: str | None, previous: str, floor: Collection[str], catalogue: Sequence[str]) -> RouterDecided:
    if pick is None:
        return RouterDecided(fallback="no_tool")
    if pick not in catalogue:
        return RouterDecided(pick, fallback="unknown_tool")
    menu = with_floor((pick, previous), floor, catalogue)
    return RouterDecided(pick, menu) if len(menu) < len(catalogue) else RouterDecided(pick, fallback="nothing_to_drop")


def narrowing_notice(menu: Sequence[str], catalogue_size: int) -> str:
    return (
        f"This step offers {len(menu)} of your {catalogue_size} tools: {', '.join(menu)}. The others come back in "
        "later steps, so do not conclude that you lack one, and do not end the turn to wait for it."
    )


def repeats_with_catalogue(*, called: bool, truncated: bool, text_delivered: bool) -> bool:
    """Whether a reply to a narrowed menu is asked for once more with every tool."""
    return not (called or truncated or text_delivered)
