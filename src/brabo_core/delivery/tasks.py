"""A task as a fold over its events."""

from enum import StrEnum
from typing import Any

from attrs import evolve, frozen

from brabo_core.delivery import events
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import TaskBlocked, TaskEvent, Verdict
from brabo_core.delivery.suite import SuiteResult


class TaskStatus(StrEnum):
    TODO = "todo"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    DONE = "done"
    CANCELLED = "cancelled"


@frozen(slots=False)  # thousands are loaded from a checkpoint, which is faster with a plain dict
class Task:
    id: str
    story: str
    title: str
    description: str
    module: str = ""
    """Given by an approved plan."""
    status: TaskStatus = TaskStatus.TODO
    branch: str = ""
    first_of_module: bool = False
    round: int = 0
    """1 at the claim, and one more each time that it goes back to the developer."""
    briefed: bool = False
    request: str = ""
    """What this round must mend."""
    reported: bool = False
    summary: str = ""
    commit: str = ""
    pull_request: int = 0
    gate: Gate | None = None
    suite: SuiteResult | None = None
    verdicts: tuple[Verdict, ...] = ()
    parked_on: str = ""
    corrections: int = 0
    blocked: TaskBlocked | None = None
    merging: bool = False
    merge_problem: str = ""
    interventions: int = 0
    """How often the person has taken it from whoever was working on it."""
    holds_module: bool = False
    """From the claim until it is cleared: its developer takes no other task."""

    @property
    def unfinished(self) -> bool:
        return self.status not in (TaskStatus.DONE, TaskStatus.CANCELLED)

    @property
    def developer(self) -> str:
        return f"dev-{self.module}"

    @property
    def awaits_merge(self) -> bool:
        return self.gate is Gate.USER and not self.merging

    def after(self, event: TaskEvent) -> "Task":
        return evolve(self, **self._changes(event))

    def _changes(self, event: TaskEvent) -> dict[str, Any]:
        out_of_review: dict[str, Any] = {"gate": None, "merging": False, "reported": False, "blocked": None}
        out_of_review |= {"merge_problem": "", "parked_on": ""}
        match event:
            case events.TaskClaimed():
                claimed = {"branch": event.branch, "first_of_module": event.first_of_module, "holds_module": True}
                return {"status": TaskStatus.IN_PROGRESS, "round": 1, **claimed}
            case events.TaskUpdated():
                return {"title": event.title, "description": event.description}
            case events.GateParked():
                return {"parked_on": event.question}
            case events.TaskBriefed():
                return {"briefed": True}
            case events.WorkReported():
                summary = f"{self.summary}\nThen: {event.summary}" if self.summary else event.summary
                return {"reported": True, "commit": event.commit, "summary": summary}
            case events.PullRequestOpened():
                unjudged = {"gate": Gate.QA, "suite": None, "verdicts": ()}
                return {"status": TaskStatus.IN_REVIEW, "pull_request": event.number, **unjudged}
            case events.SuiteRan():
                return {"suite": event.result}
            case Verdict():
                return {"verdicts": (*self.verdicts, event)}
            case events.GateChanged():
                return {"gate": event.gate}
            case events.TaskReturned():
                return out_of_review | {
                    "status": TaskStatus.IN_PROGRESS,
                    "round": self.round + 1,
                    "briefed": False,
                    "request": event.request,
                    "corrections": event.corrections,
                    "interventions": self.interventions + event.by_person,
                }
            case TaskBlocked():
                return {"blocked": event}
            case events.TaskCancelled():
                return out_of_review | {"status": TaskStatus.CANCELLED, "interventions": self.interventions + 1}
            case events.MergeRequested():
                return {"merging": True, "merge_problem": ""}
            case events.MergeAbandoned():
                return {"merging": False, "merge_problem": event.reason}
            case events.TaskMerged() | events.TaskAlreadyDone():
                return out_of_review | {"status": TaskStatus.DONE}
            case events.TaskCleared():
                return {"holds_module": False}
        return {}
