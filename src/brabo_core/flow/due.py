"""What should happen next. Starting, recovering and running are all this one function."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from brabo_core.delivery.claims import claims
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import TaskClaimed
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.stages import Standing, next_agent, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import developer_thread, qa_thread
from brabo_core.policy.actions import ActionKind

MAX_PARALLEL_REVIEWS = 4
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


class Work(NamedTuple):
    kind: WorkKind
    subject: str = ""


def due(state: ProjectState, now: float) -> list[Work]:
    """Work stays due while it runs, so a crash leaves it due and no wake-up can be lost."""
    found = [*_planning(state), *_delivery(state)]
    if state.ledger.to_reconcile(now):
        found.append(Work(WorkKind.RECONCILE))
    return [work for work in found if f"{work.kind} {work.subject}" not in state.failures]


def due_claims(state: ProjectState) -> list[TaskClaimed]:
    if not (state.plan and state.sandbox and state.trunk):
        return []
    order = [each.task_id for each in state.plan.assignments]
    return claims(state.tasks, order, state.architecture.modules)


def autopilot_has_work(state: ProjectState) -> bool:
    if not (state.run and state.run.auto):
        return False
    return any(action.proposal.autopilot for action in state.actions.pending.values()) or any(
        question.suggestion for question in state.questions.open()
    )


def _planning(state: ProjectState) -> Iterator[Work]:
    current = standings(state)
    if autopilot_has_work(state):
        yield Work(WorkKind.AUTOPILOT)
    # The folder is touched only once the key and the model have proved good.
    if state.model_answered and not state.trunk:
        yield Work(WorkKind.REPOSITORY)
    yield from (Work(WorkKind.TURN, agent) for agent, each in current.items() if each is Standing.DUE)
    image = state.architecture.image
    outdated = image and (not state.sandbox or state.sandbox.image_version != image.version)
    if outdated and current.get("architect") is Standing.COMPLETE:
        if not any(action.effect.kind in _STARTING for action in state.actions.pending.values()):
            yield Work(WorkKind.SANDBOX)
    elif (to := next_agent(current)) and state.trunk and (to != "po" or (state.run and state.run.auto)):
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
        return None if _held_up(qa_thread(task), state) else WorkKind.QA
    if task.gate is Gate.SECOPS:
        return WorkKind.SECOPS
    return WorkKind.MERGE if task.merging else None


def _held_up(name: str, state: ProjectState) -> bool:
    thread = state.thread(name)
    return thread.stuck or thread.waits_for in state.actions.pending
