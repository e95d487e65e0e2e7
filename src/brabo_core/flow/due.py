"""What should happen next. Starting, recovering and running are all this one function."""

from collections.abc import Iterator
from enum import StrEnum
from typing import NamedTuple

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.autopilot import left_to_autopilot
from brabo_core.flow.changes import needs_preparing
from brabo_core.flow.claiming import awaited_threat_models, due_claims
from brabo_core.flow.gates import review_thread
from brabo_core.flow.notices import next_notice
from brabo_core.flow.stages import Standing, next_agent, open_offers, standings
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import appsec_thread, developer_thread
from brabo_core.knowledge.learning import ANAMNESIS, PSYCHOLOGIST
from brabo_core.policy.actions import ActionKind

MAX_PARALLEL_THREAT_MODELS = 4
_STARTING = (ActionKind.NETWORK, ActionKind.CONTAINER_START)


class WorkKind(StrEnum):
    AUTOPILOT = "autopilot"
    REPOSITORY = "repository"
    PREPARE = "prepare"
    TURN = "turn"
    HANDOFF = "handoff"
    NOTIFY = "notify"
    SANDBOX = "sandbox"
    CLAIM = "claim"
    DEVELOP = "develop"
    RESUME = "resume"
    HALT = "halt"
    PUBLISH = "publish"
    QA = "qa"
    SECOPS = "secops"
    COMMENT = "comment"
    MERGE = "merge"
    CLEAR = "clear"
    ADVANCE = "advance"
    APP = "app"
    RECONCILE = "reconcile"
    THREAT_MODEL = "threat_model"
    DOCS = "docs"
    INDEX = "index"
    PSYCHOLOGIST = "psychologist"
    ANAMNESIS = "anamnesis"
    WATCH = "watch"
    """Never listed by `due`: nothing in the log says that a git host has news."""


class Work(NamedTuple):
    kind: WorkKind
    subject: str = ""


_NEEDS_NO_FILES = (WorkKind.AUTOPILOT, WorkKind.RECONCILE, WorkKind.NOTIFY)
_IN_A_CLOSED_SESSION = (
    WorkKind.HALT, WorkKind.COMMENT, WorkKind.MERGE, WorkKind.CLEAR, WorkKind.ADVANCE, WorkKind.RECONCILE,
    WorkKind.PSYCHOLOGIST,
)  # fmt: skip


def due(state: ProjectState, now: float) -> list[Work]:
    """Work stays due while it runs, so a crash leaves it due and no wake-up can be lost."""
    found = [*_planning(state), *_delivery(state, now), *_knowledge(state, now)]
    if state.ledger.to_reconcile(now):
        found.append(Work(WorkKind.RECONCILE))
    if state.session and state.session.closed:
        found = [work for work in found if work.kind in _IN_A_CLOSED_SESSION]
    if state.awaits_runner:
        found = [work for work in found if work.kind in _NEEDS_NO_FILES]
    return [work for work in found if not state.failure_of(*work)]


def is_done(state: ProjectState) -> bool:
    return (
        bool(state.session and (state.session.direct or "dev-lead" in state.session.active))
        and not any(task.unfinished for task in state.tasks.values())
        and not any(proposal.unfinished for proposal in state.proposals.all.values())
        and not awaited_threat_models(state)
        and not open_offers(state)
        and all(each is Standing.COMPLETE for each in standings(state).values())
    )


def next_wake(state: ProjectState, now: float) -> float | None:
    """When work that is only waiting for the clock comes due. A run stays for it."""
    times = [state.site.app_due_at, *(task.blocked.resume_at for task in state.under_way.values() if task.blocked)]
    later = [at for at in times if at > now and {WorkKind.APP, WorkKind.RESUME} & {w.kind for w in due(state, at)}]
    return min(later, default=None)


def interventions(state: ProjectState, work: Work) -> int:
    """When this changes, the person has taken the work from whoever is doing it."""
    closings = state.closings if work.kind not in _IN_A_CLOSED_SESSION else 0
    if work.kind is WorkKind.TURN:
        return closings + state.thread_of(work.subject).stops
    stops = state.site.stops if work.kind in (WorkKind.DEVELOP, WorkKind.QA) else 0
    task = state.tasks.get(work.subject)
    return closings + stops + (task.interventions if task else 0)


def _planning(state: ProjectState) -> Iterator[Work]:
    current = standings(state)
    if left_to_autopilot(state):
        yield Work(WorkKind.AUTOPILOT)
    # For a brief, the folder is touched only once the key and the model have proved good.
    if not state.trunk and (state.model_answered or state.tasks):
        yield Work(WorkKind.REPOSITORY)
    if state.trunk and needs_preparing(state):
        yield Work(WorkKind.PREPARE)
    yield from (Work(WorkKind.TURN, agent) for agent, each in current.items() if each is Standing.DUE)
    awaited = [story for story in awaited_threat_models(state) if not _held_up(appsec_thread(story), state)]
    yield from (Work(WorkKind.THREAT_MODEL, story) for story in awaited[:MAX_PARALLEL_THREAT_MODELS])
    projected = state.projected.artifacts if state.projected else 0
    if state.trunk and state.sessions_planned and state.artifacts > projected:
        yield Work(WorkKind.DOCS)
    to = next_agent(state, current)
    # What is frozen at the start must be final, so Infra's election comes first.
    settled = to != "infra" and all(current.get(each) in (None, Standing.COMPLETE) for each in ("architect", "infra"))
    if settled and state.site.needs_starting(state.architecture.image):
        if not any(action.effect.kind in _STARTING for action in state.actions.pending.values()):
            yield Work(WorkKind.SANDBOX)
    elif to and state.trunk and (to != "po" or (state.run and state.run.auto)):
        yield Work(WorkKind.HANDOFF, to)


def _delivery(state: ProjectState, now: float) -> Iterator[Work]:
    if can_claim := bool(due_claims(state)):
        yield Work(WorkKind.CLAIM)
    if next_notice(state, can_claim=can_claim):
        yield Work(WorkKind.NOTIFY)
    if state.folder_behind and not state.folder_refusal:
        yield Work(WorkKind.ADVANCE)
    asking = _asking(state)
    if 0 < state.site.app_due_at <= now and state.site.running and "app" not in asking:
        yield Work(WorkKind.APP)
    room = {WorkKind.DEVELOP: state.parallelism.developers, WorkKind.QA: state.parallelism.reviews}
    # Those at work keep their places under the caps.
    for task in sorted(state.under_way.values(), key=lambda task: task.id not in state.recovery.in_flight):
        if task.unposted:
            yield Work(WorkKind.COMMENT, task.id)
        if task.id not in asking and (kind := _next_for(task, state, now)):
            room[kind] = room.get(kind, len(state.under_way)) - 1
            if room[kind] >= 0 and not state.failure_of(kind, task.id):
                yield Work(kind, task.id)
            else:
                room[kind] += 1


def _knowledge(state: ProjectState, now: float) -> Iterator[Work]:
    # The index is first built by the first search, so a project that never searches never pays for one.
    if state.searches.hits and state.searches.indexed_merges < state.merges:
        yield Work(WorkKind.INDEX)
    if not (state.run and state.session and (state.run.psychologist or state.run.anamnesis)):
        return
    if any(action.effect.kind is ActionKind.RAISE_BUDGET for action in state.actions.pending.values()):
        return
    unread, unfinished = (PSYCHOLOGIST, state.session.id) not in state.learning.paid, state.learning.unfinished
    if state.run.psychologist and (state.session.closed or is_done(state)) and (unread or PSYCHOLOGIST in unfinished):
        yield Work(WorkKind.PSYCHOLOGIST)
    if state.run.anamnesis and (state.learning.next_to_profile(now) or ANAMNESIS in unfinished):
        yield Work(WorkKind.ANAMNESIS)


def _asking(state: ProjectState) -> set[str]:
    return {action.effect.task or action.proposal.key for action in state.actions.pending.values()}


def _next_for(task: Task, state: ProjectState, now: float) -> WorkKind | None:
    if not task.unfinished:
        return None if task.unposted and not state.failure_of(WorkKind.COMMENT, task.id) else WorkKind.CLEAR
    if task.blocked:
        return WorkKind.RESUME if 0 < task.blocked.resume_at <= now else None
    if task.status is TaskStatus.IN_PROGRESS:
        return _next_for_developer(task, state)
    if task.gate is Gate.QA:
        parked = task.parked_on and task.parked_on not in state.questions.answers
        waits = parked or not state.site.running or _held_up(review_thread(task, state), state)
        return None if waits else WorkKind.QA
    if task.gate is Gate.SECOPS:
        return WorkKind.SECOPS
    return WorkKind.MERGE if task.merging else None


def _next_for_developer(task: Task, state: ProjectState) -> WorkKind | None:
    if task.reported:
        return WorkKind.PUBLISH
    if task.set_aside or task.module in state.execution.tripped:
        return None
    if state.session and state.session.closed:
        return WorkKind.HALT
    can_run = state.site.running or (state.run and state.run.no_model_developer)
    return WorkKind.DEVELOP if can_run and not (task.briefed and _held_up(developer_thread(task), state)) else None


def _held_up(name: str, state: ProjectState) -> bool:
    thread = state.thread(name)
    return thread.stuck or thread.waits_for in state.actions.pending
