"""The Architect's and Infra's changes to the design, which reach into the backlog and the plan."""

from collections.abc import Mapping, Sequence

from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import Module, ProjectImage, check_image
from brabo_core.planning.backlog import StoryModulesAssigned
from brabo_core.planning.ids import checked_text, listed
from brabo_core.planning.infra import ModuleRouting, Route
from brabo_core.policy.actions import ActionDecided, ActionKind


def replace_module_map(state: ProjectState, modules: Sequence[Module]) -> list[Event]:
    """A story loses a module that is removed; one left with none is a draft again."""
    recorded, kept = state.architecture.create_map(modules), {module.name for module in modules}
    if busy := sorted({task.module for task in state.under_way.values() if not task.direct} - kept):
        raise Refusal("module_in_use", f"{listed(busy)} has a task under way and must stay in the map.")
    moved = [
        StoryModulesAssigned(story.id, tuple(name for name in story.modules if name in kept))
        for story in state.backlog.stories.values()
        if not kept.issuperset(story.modules)
    ]
    return [recorded, *moved]


def assign_modules(state: ProjectState, stories: Mapping[str, Sequence[str]]) -> list[Event]:
    if not stories or not all(stories.values()):
        raise Refusal("invalid_assignment", "Give each story at least one module.")
    return [
        StoryModulesAssigned(
            state.backlog.story(story).id,
            tuple(state.architecture.module(name).name for name in dict.fromkeys(modules)),
        )
        for story, modules in stories.items()
    ]


def route_modules(state: ProjectState, routes: Sequence[Route], notes: str) -> ModuleRouting:
    names = [state.architecture.module(route.module).name for route in routes]
    if not names or len(set(names)) < len(names):
        raise Refusal("invalid_routing", "Route at least one module, and each once.")
    for route in routes:
        check_image(route.image)
    return ModuleRouting(tuple(routes), checked_text(notes, "notes"))


def elect_image(state: ProjectState, image: str, rationale: str) -> ProjectImage:
    """Infra chooses among the Architect's candidates, and inherits its network."""
    decided, routing = state.architecture.image, state.infra.routing
    assert decided
    candidates = list(dict.fromkeys([*(route.image for route in (routing.routes if routing else ())), decided.image]))
    if image not in candidates:
        raise Refusal("not_a_candidate", f"Elect one of the Architect's images: {listed(candidates)}.")
    return state.architecture.choose_image(image, decided.network, rationale)


def void_plan(state: ProjectState) -> list[Event]:
    """A plan that waits was made for an architecture that is no longer there, so it goes back to the Dev Lead."""
    why = "The Architect has changed the design. Read it, create any task that it needs, and propose again."
    waiting = (id for id, action in state.actions.pending.items() if action.effect.kind is ActionKind.EXECUTION_PLAN)
    return [ActionDecided(id, False, "system", why) for id in waiting]
