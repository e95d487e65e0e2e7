"""What happens to a task."""

from typing import ClassVar

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.suite import SuiteResult
from brabo_core.errors import Origin
from brabo_core.events import Event, logged


@logged
class TaskEvent(Event):
    task: str


@logged
class TaskCreated(TaskEvent):
    type: ClassVar = "backlog.task_created"
    story: str
    title: str
    description: str


@logged
class TaskUpdated(TaskEvent):
    type: ClassVar = "backlog.task_updated"
    title: str
    description: str
    question: str = ""


@logged
class TaskClaimed(TaskEvent):
    type: ClassVar = "task.claimed"
    branch: str
    first_of_module: bool = False


@logged
class TaskBriefed(TaskEvent):
    """The developer has been told of this round's work."""

    type: ClassVar = "task.briefed"


@logged
class WorkReported(TaskEvent):
    type: ClassVar = "task.reported"
    commit: str
    summary: str


@logged
class TaskAlreadyDone(TaskEvent):
    """Its branch differs from the trunk in nothing, so there is no pull request."""

    type: ClassVar = "task.already_in_trunk"
    summary: str


@logged
class PullRequestOpened(TaskEvent):
    type: ClassVar = "pr.opened"
    number: int
    commit: str
    reused: bool = False


@logged
class SuiteRan(TaskEvent):
    type: ClassVar = "pr.suite_ran"
    commit: str
    result: SuiteResult


@logged
class Verdict(TaskEvent):
    """It belongs to one commit: a new push needs a new one."""

    type: ClassVar = "pr.verdict"
    commit: str
    reviewer: str
    approved: bool
    summary: str
    items: tuple[str, ...] = ()

    def render(self) -> str:
        head = f"{self.reviewer} {'approved' if self.approved else 'requested changes'}: {self.summary}"
        return "\n".join([head, *(f"- {item}" for item in self.items)])


@logged
class GateChanged(TaskEvent):
    type: ClassVar = "pr.gate_changed"
    gate: Gate


@logged
class GateParked(TaskEvent):
    """QA waits for the person's answer, and no correction is spent. With no question, QA has heard it."""

    type: ClassVar = "pr.gate_parked"
    question: str = ""


@logged
class TaskReturned(TaskEvent):
    """Back to its developer, on the same branch."""

    type: ClassVar = "task.returned"
    request: str
    corrections: int = 0
    by_person: bool = False


@logged
class TaskBlocked(TaskEvent):
    type: ClassVar = "task.blocked"
    origin: Origin
    reason: str
    preserved: str = ""
    """The commit that holds the unfinished work."""


@logged
class TaskCancelled(TaskEvent):
    type: ClassVar = "task.cancelled"
    reason: str = ""


@logged
class MergeRequested(TaskEvent):
    type: ClassVar = "pr.merge_requested"
    commit: str


@logged
class MergeAbandoned(TaskEvent):
    type: ClassVar = "pr.merge_abandoned"
    reason: str


@logged
class TaskMerged(TaskEvent):
    type: ClassVar = "project.trunk_merged"
    commit: str


@logged
class TaskCleared(TaskEvent):
    """The worktrees of an ended task are gone, and a cancelled one's pull request is closed."""

    type: ClassVar = "task.cleared"


TASK_EVENTS = (
    TaskCreated, TaskClaimed, TaskBriefed, WorkReported, TaskAlreadyDone, PullRequestOpened, SuiteRan, Verdict,
    GateChanged, TaskReturned, TaskBlocked, TaskCancelled, MergeRequested, MergeAbandoned, TaskMerged, TaskCleared,
    TaskUpdated, GateParked,
)  # fmt: skip
