"""Which tasks may be claimed now, and what in the planning holds the others back."""

from brabo_core.delivery.claims import claims
from brabo_core.delivery.events import TaskClaimed
from brabo_core.flow.stages import Standing, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import appsec_thread

_DECIDE_WHAT = ("creative", "po")


def due_claims(state: ProjectState) -> list[TaskClaimed]:
    no_model = bool(state.run and state.run.no_model_developer)  # it runs no command
    if not (state.execution.commands and state.trunk and (state.site.running or no_model)):
        return []
    order = [each.task_id for each in state.plan.assignments] if state.plan else []
    # Its developer must see the security requirements that QA will hold it to.
    modelling = [story for story in awaited_threat_models(state) if not state.thread(appsec_thread(story)).stuck]
    modules, limit = state.architecture.modules, state.parallelism.developers
    doubted = [id for asker in _DECIDE_WHAT for question in state.questions.open(asker) for id in question.affects]
    claimed = claims(state.tasks, order, modules, [*modelling, *doubted], state.execution.tripped, limit)
    return [] if claimed and _requirements_are_changing(state) else claimed


def _requirements_are_changing(state: ProjectState) -> bool:
    """A story cannot be corrected once its task has started, so none starts until a change has reached the backlog."""
    current = standings(state)
    return "po" in current and (bool(state.uncovered) or Standing.DUE in map(current.get, _DECIDE_WHAT))


def awaited_threat_models(state: ProjectState) -> list[str]:
    models = state.documents.threat_models
    return [story for story, model in models.items() if model is None and story in state.backlog.stories]
