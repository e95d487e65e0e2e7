"""What each planning agent owes before the next one starts. Code checks it; the agent's word does not count."""

from brabo_core.delivery.tasks import TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.planning.ids import listed
from brabo_core.planning.proposals import ProposalStatus


def has_kickoff(agent: str) -> bool:
    """An agent that owes nothing, such as Staff, waits for a message."""
    return agent in _OBLIGATIONS


def owed_by(agent: str, state: ProjectState) -> list[str]:
    own = _OBLIGATIONS[agent](state) if agent in _OBLIGATIONS else {}
    returned = (each for each in state.proposals.all.values() if each.status is ProposalStatus.RETURNED)
    again = [f"a new version of {each.id} {each.title!r}" for each in returned if each.author == agent]
    return [what for what, missing in own.items() if missing] + again


def _creative(state: ProjectState) -> dict[str, object]:
    """A later brief may be wholly technical, and then a decision is all that it takes."""
    assert state.session
    earlier = state.session.earlier_rules
    said_something = state.backlog.rules_recorded > earlier or (earlier and state.session.decided)
    return {"a business rule from the brief": not (state.backlog.rules and said_something)}


def _po(state: ProjectState) -> dict[str, object]:
    stories, with_tasks = state.backlog.stories, {task.story for task in state.tasks.values()}
    uncovered, empty = state.uncovered, [id for id in stories if id not in with_tasks]
    lacking = [f"{id} ({', '.join(story.lacks)})" for id, story in stories.items() if not story.ready and story.lacks]
    return {
        f"a story for {listed(uncovered)}": uncovered,
        f"a task for {listed(empty)}": empty,
        f"the rest of {listed(lacking)}": lacking,
    }


def _ux_designer(state: ProjectState) -> dict[str, object]:
    return {"the prototype": not (state.session and state.session.prototyped)}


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


def _infra(state: ProjectState) -> dict[str, object]:
    return {"the infra pull request": not (state.session and state.session.infra_proposed)}


def _dev_lead(state: ProjectState) -> dict[str, object]:
    planned = {each.task_id for each in state.plan.assignments} if state.plan else set()
    unplanned = [
        id
        for id, task in state.tasks.items()
        if task.status is TaskStatus.TODO
        and not task.direct
        and not (id in planned and task.module in state.architecture.modules)
    ]
    return {f"an approved plan for {listed(unplanned)}": unplanned}


_OBLIGATIONS = {
    "creative": _creative,
    "po": _po,
    "ux-designer": _ux_designer,
    "architect": _architect,
    "infra": _infra,
    "dev-lead": _dev_lead,
}
