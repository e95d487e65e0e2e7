"""A task as a fold over its events."""

from enum import StrEnum
from typing import Any

from attrs import evolve

from brabo_core.agents import developer_of
from brabo_core.delivery import events
from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import AppProbed, Assessed, TaskBlocked, TaskEvent, TestPlanned, Verdict
from brabo_core.delivery.suite import SuiteResult
from brabo_core.planning.backlog import Story
from brabo_core.values import frozen


class TaskStatus(StrEnum):
    TODO = "todo"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    DONE = "done"
    CANCELLED = "cancelled"


_ENDED = (TaskStatus.DONE, TaskStatus.CANCELLED)


@frozen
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
    decisions_told: int = 0
    """How many decisions the project had when its developer was last briefed."""
    request: str = ""
    """What this round must mend."""
    reported: bool = False
    summary: str = ""
    commit: str = ""
    pull_request: int = 0
    url: str = ""
    gate: Gate | None = None
    suite: SuiteResult | None = None
    waived: bool = False
    may_drop: tuple[str, ...] = ()
    """The trunk's tests that the person has agreed to lose, which holds for later commits too."""
    probed: AppProbed | None = None
    test_plan: TestPlanned | None = None
    assessment: Assessed | None = None
    verdicts: tuple[Verdict, ...] = ()
    unposted: tuple[Verdict, ...] = ()
    posted: int = 0
    review_request: str = ""
    """What a reviewer or the person last asked for, which a block or a red suite in between does not replace."""
    parked_on: str = ""
    corrections: int = 0
    blocked: TaskBlocked | None = None
    lead_told: bool = False
    resumes: int = 0
    """Those by the schedule, since it last got anywhere."""
    merging: bool = False
    merge_problem: str = ""
    interventions: int = 0
    """How often the person has taken it from whoever was working on it."""
    under_way: bool = False
    """From the claim until it is cleared."""
    set_aside: bool = False
    """From a block until it is claimed again."""

    @property
    def holds_module(self) -> bool:
        """Its developer takes no other task."""
        return self.under_way and not self.set_aside

    @property
    def with_developer(self) -> bool:
        return self.status is TaskStatus.IN_PROGRESS and not self.blocked

    @property
    def direct(self) -> bool:
        """The person asked for it with no planning. It is a module of its own."""
        return not self.story

    @property
    def tests_accepted(self) -> bool:
        return self.waived or bool(self.suite and self.suite.is_proof)

    @property
    def unfinished(self) -> bool:
        return self.status not in _ENDED

    @property
    def developer(self) -> str:
        return developer_of(self.module)

    @property
    def author(self) -> str:
        return f"{self.developer}[bot]"

    def pull_request_title(self, story: Story | None) -> str:
        """The task first, so that a story's pull requests differ even where the title is cut."""
        return f"{self.title} — {story.title}" if story else self.title

    @property
    def awaits_merge(self) -> bool:
        return self.gate is Gate.USER and not self.merging

    def after(self, event: TaskEvent) -> "Task":
        return evolve(self, **self._changes(event))

    def _was_read(self, returned: events.TaskReturned) -> bool:
        """By a reviewer or the person, and not only run by the system."""
        return bool(self.gate and (self.assessment or returned.by_person))

    def _changes(self, event: TaskEvent) -> dict[str, Any]:
        out_of_review: dict[str, Any] = {"gate": None, "merging": False, "reported": False, "blocked": None}
        out_of_review |= {"merge_problem": "", "parked_on": ""}
        match event:
            case events.TaskClaimed():
                claimed = {"branch": event.branch, "first_of_module": event.first_of_module, "under_way": True}
                return {"status": TaskStatus.IN_PROGRESS, "round": self.round or 1, "set_aside": False, **claimed}
            case events.TaskUpdated():
                return {"title": event.title, "description": event.description}
            case events.GateParked():
                return {"parked_on": event.question}
            case events.TaskBriefed():
                return {"briefed": True, "decisions_told": event.decisions}
            case events.WorkReported():
                return {"reported": True, "commit": event.commit, "summary": event.summary, "resumes": 0}
            case events.PullRequestOpened():
                unjudged = {"suite": None, "waived": False, "probed": None, "assessment": None, "verdicts": ()}
                opened = {"pull_request": event.number, "url": event.url or self.url}
                return {"status": TaskStatus.IN_REVIEW, "gate": Gate.QA, **opened, **unjudged}
            case events.SuiteRan():
                return {"suite": event.result}
            case events.SuiteOutdated():
                return {"suite": None}
            case Verdict():
                return {"verdicts": (*self.verdicts, event), "unposted": (*self.unposted, event)}
            case events.VerdictPosted():
                return {"unposted": self.unposted[1:], "posted": self.posted + 1}
            case events.SuiteWaived():
                return {"waived": True, "may_drop": (*self.may_drop, *(self.suite.dropped if self.suite else ()))}
            case AppProbed():
                return {"probed": event}
            case TestPlanned():
                return {"test_plan": event}
            case Assessed():
                return {"assessment": event}
            case events.LeadTold():
                return {"lead_told": True}
            case events.GateChanged():
                return {"gate": event.gate}
            case events.TaskReturned():
                return out_of_review | {
                    "status": TaskStatus.IN_PROGRESS,
                    "round": self.round + 1,
                    "briefed": False,
                    "request": event.request,
                    "review_request": event.request if self._was_read(event) else self.review_request,
                    "corrections": event.corrections,
                    "resumes": self.resumes + 1 if event.resumed else 0,
                    "interventions": self.interventions + event.by_person,
                }
            case TaskBlocked():
                return {"blocked": event, "set_aside": event.set_aside, "lead_told": False}
            case events.TaskCancelled():
                return out_of_review | {"status": TaskStatus.CANCELLED, "interventions": self.interventions + 1}
            case events.MergeRequested():
                return {"merging": True, "merge_problem": ""}
            case events.MergeAbandoned():
                return {"merging": False, "merge_problem": event.reason}
            case events.TaskMerged() | events.TaskAlreadyDone():
                taken = isinstance(event, events.TaskMerged) and event.on_host
                return out_of_review | {"status": TaskStatus.DONE, "interventions": self.interventions + taken}
            case events.TaskCleared():
                return {"under_way": False, "unposted": (), "test_plan": None, "assessment": None}
        return {}
