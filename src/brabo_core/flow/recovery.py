"""Telling a crash from a clean stop, and how often the system resumes by itself."""

from typing import ClassVar

from attrs import define, field

from brabo_core.delivery import events as task
from brabo_core.events import Event, Stamp, logged

RESUME_WINDOW_SECONDS = 900
PARKED = "parked"
"""The code of a failure that no run retries: only the person's resume does."""


@logged
class WorkBegan(Event):
    """With no `WorkEnded` after it, whoever was doing it has crashed, or is still at it."""

    type: ClassVar = "work.began"
    kind: str
    subject: str
    resumed: bool = False
    """After a crash, which spends its one automatic resume."""


@logged
class WorkEnded(Event):
    type: ClassVar = "work.ended"
    kind: str
    subject: str


@define
class Recovery:
    in_flight: dict[str, str] = field(factory=dict)
    """The kind of work, by subject."""
    active_at: dict[str, float] = field(factory=dict)
    resumed: set[tuple[str, str]] = field(factory=set)
    """A turn has one resume, a developer one for its task, and a review one for each commit."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case WorkBegan():
                self.in_flight[event.subject], self.active_at[event.subject] = event.kind, stamp.at
                self.resumed.update([(_budget_of(event.kind), event.subject)] if event.resumed else [])
            case WorkEnded():
                self.in_flight.pop(event.subject, None)
                self.active_at.pop(event.subject, None)
                self.resumed.discard(("turn", event.subject))
            case task.GateParked() if event.question:
                self.in_flight.pop(event.task, None)
            case task.PullRequestOpened():
                self.resumed.discard(("review", event.task))
            case task.TaskReturned() | task.TaskCleared():
                self.in_flight.pop(event.task, None)  # what was at work on it has had its outcome
                if isinstance(event, task.TaskCleared) or getattr(event, "by_person", False):
                    self.forgive(event.task)

    def touch(self, subject: str, at: float) -> None:
        if subject in self.active_at:
            self.active_at[subject] = at

    def forgive(self, subject: str) -> None:
        """The person's resume has no limit, and gives the automatic one back."""
        self.resumed = {each for each in self.resumed if each[1] != subject}

    def crashed(self, kind: str, subject: str) -> bool:
        """Asked by the one who has just taken the subject's lock."""
        return self.in_flight.get(subject) == kind

    def why_not_resume(self, kind: str, subject: str, now: float) -> str:
        """Empty if crashed work may go on with no word from the person."""
        if (_budget_of(kind), subject) in self.resumed:
            return "It crashed again after its one automatic resume."
        if now - self.active_at[subject] > RESUME_WINDOW_SECONDS:
            return f"It crashed over {RESUME_WINDOW_SECONDS // 60} minutes ago, too long to resume by itself."
        return ""


def _budget_of(kind: str) -> str:
    return {"qa": "review", "secops": "review", "develop": "develop"}.get(kind, "turn")


RECOVERY_EVENTS = (WorkBegan, WorkEnded)
