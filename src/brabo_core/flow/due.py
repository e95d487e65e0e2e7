"""What should happen next. Starting, recovering and running are all this one function."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from brabo_core.delivery.claims import claims
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import TaskClaimed
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.autopilot import left_to_autopilot
from brabo_core.flow.stages import Standing, next_agent, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import appsec_thread, developer_thread, qa_thread
from brabo_core.policy.actions import ActionKind

MAX_PARALLEL_REVIEWS = 4
MAX_PARALLEL_THREAT_MODELS = 4
_STARTING = (ActionKind.NETWORK, ActionKind.CONTAINER_START)


class WorkKind(StrEnum):
    AUTOPILOT = "autopilot"
    REPOSITORY = "repository"
    TURN = "turn"
    HANDOFF = "handoff"
    SANDBOX = "sandbox"
    CLAIM = "claim"
    DEVELOP = "develop"
    PUBLISH = "publish"
    QA = "qa"
    SECOPS = "secops"
    MERGE = "merge"
    CLEAR = "clear"
    ADVANCE = "advance"
    RECONCILE = "reconcile"
    THREAT_MODEL = "threat_model"
    DOCS = "docs"


class Work(NamedTuple):
    kind: WorkKind
    subject: str = ""


def due(state: ProjectState, now: float) -> list[Work]:
    """Work stays due while it runs, so a crash leaves it due and no wake-up can be lost."""
    found = [*_planning(state), *_delivery(state)]
    if state.ledger.to_reconcile(now):
        found.append(Work(WorkKind.RECONCILE))
    return [work for work in found if not state.failure_of(*work)]


def interventions(state: ProjectState, work: Work) -> int:
    """When this changes, the person has taken the work from whoever is doing it."""
    if work.kind is WorkKind.TURN:
        return state.thread_of(work.subject).stops
    return state.tasks[work.subject].interventions if work.subject in state.tasks else 0


def due_claims(state: ProjectState) -> list[TaskClaimed]:
    if not (state.plan and state.sandbox and state.trunk):
        return []
    order = [each.task_id for each in state.plan.assignments]
    # Its developer must see the security requirements that QA will hold it to.
    modelling = [story for story in awaited_threat_models(state) if not state.thread(appsec_thread(story)).stuck]
    return claims(state.tasks, order, state.architecture.modules, modelling)


def awaited_threat_models(state: ProjectState) -> list[str]:
    models = state.documents.threat_models
    return [story for story, model in models.items() if model is None and story in state.backlog.stories]


def _planning(state: ProjectState) -> Iterator[Work]:
    current = standings(state)
    if left_to_autopilot(state):
        yield Work(WorkKind.AUTOPILOT)
    # The folder is touched only once the key and the model have proved good.
    if state.model_answered and not state.trunk:
        yield Work(WorkKind.REPOSITORY)
    yield from (Work(WorkKind.TURN, agent) for agent, each in current.items() if each is Standing.DUE)
    awaited = [story for story in awaited_threat_models(state) if not _held_up(appsec_thread(story), state)]
    yield from (Work(WorkKind.THREAT_MODEL, story) for story in awaited[:MAX_PARALLEL_THREAT_MODELS])
    if state.trunk and state.artifacts > (state.projected.artifacts if state.projected else 0):
        yield Work(WorkKind.DOCS)
    image = state.architecture.image
    outdated = image and (not state.sandbox or state.sandbox.image_version != image.version)
    if outdated and current.get("architect") is Standing.COMPLETE:
        if not any(action.effect.kind in _STARTING for action in state.actions.pending.values()):
            yield Work(WorkKind.SANDBOX)
    elif (to := next_agent(state, current)) and state.trunk and (to != "po" or (state.run and state.run.auto)):
        yield Work(WorkKind.HANDOFF, to)


def _delivery(state: ProjectState) -> Iterator[Work]:
    if due_claims(state):
        yield Work(WorkKind.CLAIM)
    if state.folder_behind and not state.folder_refusal:
        yield Work(WorkKind.ADVANCE)
    asking = {action.effect.task for action in state.actions.pending.values()}
    reviews = 0
    for task in state.tasks.values():
        if task.holds_module and task.id not in asking and (kind := _next_for(task, state)):
            reviews += kind is WorkKind.QA
            if kind is not WorkKind.QA or reviews <= MAX_PARALLEL_REVIEWS:
                yield Work(kind, task.id)


def _next_for(task: Task, state: ProjectState) -> WorkKind | None:
    if not task.unfinished:
        return WorkKind.CLEAR
    if task.blocked:
        return None
    if task.status is TaskStatus.IN_PROGRESS:
        if task.reported:
            return WorkKind.PUBLISH
        return None if task.briefed and _held_up(developer_thread(task), state) else WorkKind.DEVELOP
    if task.gate is Gate.QA:
        parked = task.parked_on and task.parked_on not in state.questions.answers
        return None if parked or _held_up(qa_thread(task), state) else WorkKind.QA
    if task.gate is Gate.SECOPS:
        return WorkKind.SECOPS
    return WorkKind.MERGE if task.merging else None


def _held_up(name: str, state: ProjectState) -> bool:
    thread = state.thread(name)
    return thread.stuck or thread.waits_for in state.actions.pending
