"""What happens to a task."""

from typing import ClassVar

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.suite import SuiteResult
from brabo_core.errors import Origin
from brabo_core.events import Event
from brabo_core.turn.prose import Prose
from brabo_core.values import frozen


@frozen
class TaskEvent(Event):
    task: str


@frozen
class TaskCreated(TaskEvent):
    type: ClassVar = "backlog.task_created"
    story: str
    """Empty for a change that the person asked for directly."""
    title: str
    description: str


@frozen
class TaskUpdated(TaskEvent):
    type: ClassVar = "backlog.task_updated"
    title: str
    description: str
    question: str = ""


@frozen
class TaskClaimed(TaskEvent):
    type: ClassVar = "task.claimed"
    branch: str
    first_of_module: bool = False


@frozen
class TaskBriefed(TaskEvent):
    """The developer has been told of this round's work."""

    type: ClassVar = "task.briefed"
    decisions: int = 0


@frozen
class WorkPreserved(TaskEvent):
    """Its developer crashed, and goes on from this commit."""

    type: ClassVar = "task.work_preserved"
    commit: str


@frozen
class WorkReported(TaskEvent):
    type: ClassVar = "task.reported"
    commit: str
    summary: str


@frozen
class TaskAlreadyDone(TaskEvent):
    """Its branch differs from the trunk in nothing, so there is no pull request."""

    type: ClassVar = "task.already_in_trunk"
    summary: str


@frozen
class PullRequestOpened(TaskEvent):
    type: ClassVar = "pr.opened"
    number: int
    commit: str
    reused: bool = False
    url: str = ""


@frozen
class SuiteRan(TaskEvent):
    type: ClassVar = "pr.suite_ran"
    commit: str
    result: SuiteResult


@frozen
class SuiteOutdated(TaskEvent):
    """The person has changed the commands instead of waiving their result."""

    type: ClassVar = "pr.suite_outdated"


@frozen
class SuiteWaived(TaskEvent):
    """The person lets the review go on, though the suite proves nothing of this commit."""

    type: ClassVar = "pr.suite_waived"
    commit: str


@frozen
class AppProbed(TaskEvent):
    type: ClassVar = "pr.app_probed"
    commit: str
    summary: str
    problems: tuple[str, ...] = ()
    started: bool = False


@frozen
class TestPlanned(TaskEvent):
    """Once for a task. It informs the verdict, and its failure holds nothing up."""

    type: ClassVar = "pr.test_plan"
    checks: tuple[str, ...] = ()
    failure: str = ""


@frozen
class Assessed(TaskEvent):
    """The performance and security reviewer's part of QA's verdict."""

    type: ClassVar = "pr.assessed"
    commit: str
    summary: str
    items: tuple[str, ...] = ()
    dispensed: bool = False


@frozen
class VerdictPosted(TaskEvent):
    """The oldest verdict that was not yet a comment on the pull request now is."""

    type: ClassVar = "pr.verdict_posted"


@frozen
class LeadTold(TaskEvent):
    type: ClassVar = "task.lead_told"


@frozen
class Covered:
    """A business rule of the story.

    Attributes:
        evidence: The test that holds it, or the other task that it belongs to.
    """

    rule_id: str
    evidence: Prose


@frozen
class Verdict(TaskEvent):
    """It belongs to one commit: a new push needs a new one."""

    type: ClassVar = "pr.verdict"
    commit: str
    reviewer: str
    approved: bool
    summary: str
    items: tuple[str, ...] = ()
    coverage: tuple[Covered, ...] = ()

    def render(self) -> str:
        head = f"{self.reviewer} {'approved' if self.approved else 'requested changes'}: {self.summary}"
        return "\n".join([head, *(f"- {item}" for item in self.items)])


@frozen
class GateChanged(TaskEvent):
    type: ClassVar = "pr.gate_changed"
    gate: Gate


@frozen
class GateParked(TaskEvent):
    """QA waits for the person's answer, and no correction is spent. With no question, QA has heard it."""

    type: ClassVar = "pr.gate_parked"
    question: str = ""


@frozen
class TaskReturned(TaskEvent):
    """Back to its developer, on the same branch."""

    type: ClassVar = "task.returned"
    request: str
    corrections: int = 0
    by_person: bool = False
    resumed: bool = False
    """By the schedule, after a passing failure."""


@frozen
class TaskBlocked(TaskEvent):
    type: ClassVar = "task.blocked"
    origin: Origin
    reason: str
    code: str = ""
    resume_at: float = 0
    """When it goes on by itself; 0 if only the person can unblock it."""
    preserved: str = ""
    """The commit that holds the unfinished work."""
    set_aside: bool = False
    """All its work is on its branch, so its developer goes on to the module's next task."""


@frozen
class TaskCancelled(TaskEvent):
    type: ClassVar = "task.cancelled"
    reason: str = ""


@frozen
class MergeRequested(TaskEvent):
    type: ClassVar = "pr.merge_requested"
    commit: str


@frozen
class MergeAbandoned(TaskEvent):
    type: ClassVar = "pr.merge_abandoned"
    reason: str


@frozen
class TaskMerged(TaskEvent):
    type: ClassVar = "project.trunk_merged"
    commit: str
    on_host: bool = False
    """Someone merged it on the git host's own site."""


@frozen
class TaskCleared(TaskEvent):
    """The worktrees of an ended task are gone, and a cancelled one's pull request is closed."""

    type: ClassVar = "task.cleared"


TASK_EVENTS = (
    TaskCreated, TaskClaimed, TaskBriefed, WorkReported, TaskAlreadyDone, PullRequestOpened, SuiteRan, Verdict,
    GateChanged, TaskReturned, TaskBlocked, TaskCancelled, MergeRequested, MergeAbandoned, TaskMerged, TaskCleared,
    TaskUpdated, GateParked, SuiteWaived, AppProbed, TestPlanned, Assessed, VerdictPosted, LeadTold, WorkPreserved,
    SuiteOutdated,
)  # fmt: skip
