"""Telling a crash from a clean stop, and how often the system resumes by itself."""

from typing import ClassVar

from attrs import field

from brabo_core.delivery import events as task
from brabo_core.events import Event, Stamp
from brabo_core.values import define, frozen

RESUME_WINDOW_SECONDS = 900
PARKED = "parked"
"""The code of a failure that no run retries: only the person's resume does."""


@frozen
class WorkBegan(Event):
    """With no `WorkEnded` after it, whoever was doing it has crashed, or is still at it."""

    type: ClassVar = "work.began"
    kind: str
    subject: str
    resumed: bool = False
    """After a crash, which spends its one automatic resume."""


@frozen
class WorkEnded(Event):
    type: ClassVar = "work.ended"
    kind: str
    subject: str


@frozen
class CallReserved(Event):
    """What a job's next model call could cost, which every process sets against the caps until that call is logged."""

    type: ClassVar = "budget.reserved"
    subject: str
    scopes: tuple[str, ...] = ()
    """With none, it only frees what the job held."""
    micros: int = 0


@define
class Recovery:
    in_flight: dict[str, str] = field(factory=dict)
    """The kind of work, by subject."""
    active_at: dict[str, float] = field(factory=dict)
    resumed: set[tuple[str, str]] = field(factory=set)
    """A turn has one resume, a developer one for its task, and a review one for each commit."""
    reserved: dict[str, CallReserved] = field(factory=dict)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case WorkBegan():
                self.in_flight[event.subject], self.active_at[event.subject] = event.kind, stamp.at
                if event.resumed:
                    self.resumed.add((_budget_of(event.kind), event.subject))
                else:
                    self.resumed.discard(("turn", event.subject))
            case WorkEnded():
                self._end(event.subject)
            case CallReserved() if event.scopes:
                self.reserved[event.subject] = event
            case CallReserved():
                self.reserved.pop(event.subject, None)
            case task.GateParked() if event.question:
                self._end(event.task)
            case task.PullRequestOpened():
                self.resumed.discard(("review", event.task))
            case task.TaskReturned() | task.TaskCleared():
                self._end(event.task)  # what was at work on it has had its outcome
                if isinstance(event, task.TaskCleared) or getattr(event, "by_person", False):
                    self.forgive(event.task)

    def touch(self, subject: str, at: float) -> None:
        """One of its model calls has been logged."""
        self.reserved.pop(subject, None)
        if subject in self.in_flight:
            self.active_at[subject] = at

    def forgive(self, subject: str) -> None:
        """The person's resume has no limit and no window, and gives the automatic one back."""
        self.active_at.pop(subject, None)
        self.resumed = {each for each in self.resumed if each[1] != subject}

    def crashed(self, kind: str, subject: str) -> bool:
        """Asked by the one who has just taken the subject's lock."""
        return self.in_flight.get(subject) == kind

    def why_not_resume(self, kind: str, subject: str, now: float) -> str:
        """Empty if crashed work may go on with no word from the person."""
        if (_budget_of(kind), subject) in self.resumed:
            return "It crashed again after its one automatic resume."
        if now - self.active_at.get(subject, now) > RESUME_WINDOW_SECONDS:
            return f"It crashed over {RESUME_WINDOW_SECONDS // 60} minutes ago, too long to resume by itself."
        return ""

    def _end(self, subject: str) -> None:
        for by_subject in (self.in_flight, self.active_at, self.reserved):
            by_subject.pop(subject, None)


def _budget_of(kind: str) -> str:
    return {"qa": "review", "secops": "review", "develop": "develop"}.get(kind, "turn")


RECOVERY_EVENTS = (WorkBegan, WorkEnded, CallReserved)
