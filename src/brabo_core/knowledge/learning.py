"""When the Psychologist and Anamnesis run, and the instruction patches. Nothing here describes a person."""

from typing import ClassVar

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_text
from brabo_core.values import define, frozen

PSYCHOLOGIST, ANAMNESIS = "psychologist", "anamnesis"
MIN_INTERACTIONS = 5
MAX_ROUNDS_A_DAY = 4
MAX_PATCH_CHARACTERS = 2000
_DAY = 24 * 3600


@frozen
class WindowPaid(Event):
    """Written before an analysis's first call to a model, so that not even a crash has it paid for again."""

    type: ClassVar = "learning.window_paid"
    agent: str
    subject: str
    """The session, or the person."""
    until: int
    """The position up to which the log was read."""


@frozen
class AnalysisEnded(Event):
    type: ClassVar = "learning.analysis_ended"
    agent: str
    subject: str
    failure: str = ""


@frozen
class HypothesisDecided(Event):
    type: ClassVar = "learning.hypothesis_decided"
    id: str
    accepted: bool


@frozen
class ProfileErased(Event):
    """The actor's own."""

    type: ClassVar = "learning.profile_erased"
    opted_out: bool


@frozen
class InstructionsPatched(Event):
    """The whole text that is added to a role's prompt. A rollback is one more version."""

    type: ClassVar = "learning.instructions_patched"
    agent: str
    version: int
    text: str = ""


@frozen
class PatchDenied(Event):
    type: ClassVar = "learning.patch_denied"
    agent: str
    text: str


@define
class Learning:
    paid: dict[tuple[str, str], int] = field(factory=dict)
    """By agent and subject, how far the log has been read."""
    rounds: list[float] = field(factory=list)
    """When Anamnesis last ran."""
    unfinished: dict[str, str] = field(factory=dict)
    """By agent: the subject that has been paid for and has no outcome yet."""
    latest: dict[str, AnalysisEnded] = field(factory=dict)
    written: dict[str, int] = field(factory=dict)
    """By person: what they have written since their last round. An approval is no writing."""
    opted_out: set[str] = field(factory=set)
    erasures: dict[str, int] = field(factory=dict)
    """By person, how many. An analysis that began before one keeps nothing of them."""
    patches: dict[str, list[InstructionsPatched]] = field(factory=dict)
    denied: set[tuple[str, str]] = field(factory=set)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case WindowPaid():
                self.paid[event.agent, event.subject] = event.until
                self.unfinished[event.agent] = event.subject
                if event.agent == ANAMNESIS:
                    self.rounds = [*self.rounds, stamp.at][-MAX_ROUNDS_A_DAY:]
                    self.written.pop(event.subject, None)
            case AnalysisEnded():
                self.latest[event.agent] = event
                self.unfinished.pop(event.agent, None)
            case ProfileErased():
                self.written.pop(stamp.actor, None)
                self.erasures[stamp.actor] = self.erasures.get(stamp.actor, 0) + 1
                self.opted_out = self.opted_out - {stamp.actor} | ({stamp.actor} if event.opted_out else set())
            case InstructionsPatched():
                self.patches.setdefault(event.agent, []).append(event)
            case PatchDenied():
                self.denied.add((event.agent, _plain(event.text)))

    def wrote(self, person: str) -> None:
        if person not in self.opted_out:
            self.written[person] = self.written.get(person, 0) + 1

    def next_to_profile(self, now: float) -> str | None:
        if sum(at // _DAY == now // _DAY for at in self.rounds) >= MAX_ROUNDS_A_DAY:
            return None
        return next((person for person, count in self.written.items() if count >= MIN_INTERACTIONS), None)

    def patch_of(self, role: str) -> str:
        return self.patches[role][-1].text if role in self.patches else ""

    def check_patch(self, role: str, text: str) -> str:
        text = checked_text(text, "patch", MAX_PATCH_CHARACTERS)
        if (role, _plain(text)) in self.denied:
            raise Refusal("patch_denied_before", "The person has denied this very patch; do not propose it again.")
        if _plain(text) == _plain(self.patch_of(role)):
            raise Refusal("patch_in_force", f"{role} has these instructions already.")
        return text

    def patch(self, role: str, text: str) -> InstructionsPatched:
        return InstructionsPatched(role, len(self.patches.get(role, ())) + 1, text)

    def roll_back(self, role: str, version: int) -> InstructionsPatched:
        """To version 0 is to the role's own prompt alone."""
        if not (versions := self.patches.get(role)) or not 0 <= version <= len(versions):
            known = f"0 to {len(versions)}" if versions else "none, as it was never patched"
            raise Refusal("unknown_version", f"The versions of that role's instructions are {known}.")
        return self.patch(role, versions[version - 1].text if version else "")


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


LEARNING_EVENTS = (WindowPaid, AnalysisEnded, HypothesisDecided, ProfileErased, InstructionsPatched, PatchDenied)
