"""What each planning agent owes before the next one starts. Code checks it; the agent's word does not count."""

from brabo_core.delivery.tasks import TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.planning.ids import listed


def owed_by(agent: str, state: ProjectState) -> list[str]:
    return [what for what, missing in _OBLIGATIONS[agent](state).items() if missing]


def _creative(state: ProjectState) -> dict[str, object]:
    earlier = state.session.earlier_rules if state.session else 0
    return {"a business rule from the brief": len(state.backlog.rules) == earlier}


def _po(state: ProjectState) -> dict[str, object]:
    uncovered, with_tasks = state.backlog.uncovered, {task.story for task in state.tasks.values()}
    empty = [id for id in state.backlog.stories if id not in with_tasks]
    return {f"a story for {listed(uncovered)}": uncovered, f"a task for {listed(empty)}": empty}


def _architect(state: ProjectState) -> dict[str, object]:
    architecture, open_stories = state.architecture, {task.story for task in state.tasks.values() if task.unfinished}
    unplaced = [id for id, story in state.backlog.stories.items() if id in open_stories and not story.modules]
    relied_on = {name for module in architecture.modules.values() for name in module.depends_on}
    uncontracted = sorted(relied_on - architecture.contracts.keys())
    return {
        "the module map": not architecture.modules,
        f"the modules of {listed(unplaced)}": unplaced,
        f"the contracts of {listed(uncontracted) or 'the modules'}": uncontracted or not architecture.contracts,
        "the image decision": not architecture.image,
    }


def _dev_lead(state: ProjectState) -> dict[str, object]:
    modules = state.architecture.modules
    unplanned = [
        id for id, task in state.tasks.items() if task.status is TaskStatus.TODO and task.module not in modules
    ]
    return {f"an approved plan for {listed(unplanned)}": unplanned}


_OBLIGATIONS = {"creative": _creative, "po": _po, "architect": _architect, "dev-lead": _dev_lead}
