"""The board: agents, tasks, spend, and what waits for the person."""

import time
from collections.abc import Sequence
from typing import Literal

from brabo_app.views.cost import Spend, spend
from brabo_app.views.inbox import Waiting, WaitingKind, inbox
from brabo_app.work.places import Places
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.dependencies import REPORT_FOLDER
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.due import Work, WorkKind, due, is_done, next_wake
from brabo_core.flow.progress import STAGES, stage
from brabo_core.flow.state import ProjectState
from brabo_core.values import frozen

Outcome = Literal["done", "waiting", "failed", "unfinished"]
_SYSTEM_WORK = {
    WorkKind.REPOSITORY: "opening the repository",
    WorkKind.SANDBOX: "starting the sandbox",
    WorkKind.PUBLISH: "opening the pull request of",
    WorkKind.MERGE: "merging",
    WorkKind.APP: "restarting the app",
}


@frozen
class AgentView:
    name: str
    activity: str


@frozen
class TaskView:
    id: str
    title: str
    story: str
    module: str
    status: TaskStatus
    gate: Gate | None
    blocked: bool
    branch: str
    pull_request: int | None
    corrections: int


@frozen
class Status:
    project: str
    folder: str
    brief: str
    model: str
    stage: str
    outcome: Outcome
    """`unfinished` while there is work that needs nobody but a run."""
    busy: bool
    """Whether any work is due."""
    agents: Sequence[AgentView]
    """Those with work due."""
    tasks: Sequence[TaskView]
    inbox: Sequence[Waiting]
    spend: Spend
    commands: str
    """The project's setup and test commands, a line each."""
    permissions_file: str
    closed: str
    """Why the session is; empty while it is open."""
    sandbox_outdated: Sequence[str]
    """What the sandbox was created with and the latest image decision has otherwise."""


def status(state: ProjectState, places: Places) -> Status:
    assert state.session
    waiting, work = inbox(state), due(state, now := time.time())
    return Status(
        places.project,
        str(places.folder),
        state.session.brief,
        state.run.model if state.run else "",
        stage(state),
        _outcome(state, waiting),
        bool(work) or next_wake(state, now) is not None,
        _agents(state, work),
        [task_view(task) for task in state.tasks.values() if task.direct or task.story in state.backlog.stories],
        waiting,
        spend(state.ledger.total),
        _commands(state),
        str(places.permissions),
        state.session.closed,
        state.site.drift(state.architecture.image),
    )


def _outcome(state: ProjectState, waiting: Sequence[Waiting]) -> Outcome:
    if waiting:
        return "failed" if any(item.kind is WaitingKind.FAILURE for item in waiting) else "waiting"
    return "done" if is_done(state) and not state.folder_behind else "unfinished"


def _commands(state: ProjectState) -> str:
    """As a person would run them: the report's folder is one that only Brabo's own runs have."""
    if not (commands := state.execution.commands):
        return ""
    folder = f"mkdir -p {REPORT_FOLDER}" if REPORT_FOLDER in commands.test else ""
    return "\n".join(filter(None, [commands.setup, folder, commands.test]))


def task_view(task: Task) -> TaskView:
    return TaskView(
        task.id,
        task.title,
        task.story,
        task.module,
        task.status,
        task.gate,
        task.blocked is not None,
        task.branch,
        task.pull_request or None,
        task.corrections,
    )


def _agents(state: ProjectState, work: Sequence[Work]) -> list[AgentView]:
    views, planned = [], bool(state.session and state.session.planned)
    for kind, subject in work:
        if kind is WorkKind.TURN:
            activity = f"working on the {STAGES[subject]}" if subject in STAGES and not planned else "working"
            views.append(AgentView(subject, activity))
        elif kind is WorkKind.THREAT_MODEL:
            views.append(AgentView("appsec", f"modelling the threats to {subject}"))
        elif kind is WorkKind.DEVELOP:
            task = state.tasks[subject]
            views.append(AgentView(task.developer, f"{'correcting' if task.round > 1 else 'writing'} {subject}"))
        elif kind is WorkKind.QA:
            views.append(AgentView("qa", f"{'judging' if state.tasks[subject].suite else 'testing'} {subject}"))
        elif kind is WorkKind.SECOPS:
            views.append(AgentView("secops", f"scanning {subject}"))
        elif kind in _SYSTEM_WORK:
            views.append(AgentView("system", f"{_SYSTEM_WORK[kind]} {subject}".strip()))
    paused = (task for task in state.under_way.values() if task.blocked and task.blocked.resume_at)
    views += [AgentView(kind, "analysing") for kind, _ in work if kind in (WorkKind.PSYCHOLOGIST, WorkKind.ANAMNESIS)]
    return [*views, *(AgentView(task.developer, f"waiting to resume {task.id}") for task in paused)]
