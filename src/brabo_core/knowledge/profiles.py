"""Hypotheses and proficiency. They may describe a person, so they are kept where they can be erased: not in the log."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal

from attrs import evolve, field

from brabo_core.errors import Refusal
from brabo_core.planning.architecture import Module
from brabo_core.planning.ids import checked_text, counted, listed
from brabo_core.text import shorten
from brabo_core.turn.prose import Prose
from brabo_core.values import define, frozen

FIXED_COMPETENCIES = ("git", "agile", "architecture", "testing", "security", "infra")
MAX_NOTE_CHARACTERS = 2000
_MAX_AT_ONCE, _MAX_TEXT_CHARACTERS = 8, 300
_HYPOTHESES_TOLD, _LEVELS_TOLD = 5, 12
_STACKS = re.compile(
    r"(?<![\w-])(?:python|node|typescript|javascript|react|vue|go|rust|java|kotlin|swift|ruby|php|elixir|dotnet|c#|c\+\+"
    r"|sql|sqlite|postgres(?:ql)?|mysql|redis|django|flask|fastapi|express|rails|spring|docker)(?![\w-])"
)


@frozen
class Draft:
    """A guess at why the work went as it did.

    Attributes:
        about: A role, or a person who acted in the events.
        advice: What the agents should do differently if it is true.
        evidence: The numbers of the events that show it.
    """

    about: str
    statement: Prose
    advice: Prose
    evidence: tuple[int, ...]


@frozen
class Hypothesis:
    id: str
    session: str
    about: str
    of_person: bool
    statement: str
    advice: str
    evidence: tuple[int, ...]
    """Positions in the log."""
    status: Literal["proposed", "accepted", "dismissed"] = "proposed"
    drawn_from: tuple[str, ...] = ()
    """The people whose own events it cites. It may speak of them whatever it is about, so it is erased with them."""


@frozen
class Proficiency:
    """One competency of the catalogue.

    Attributes:
        evidence: The numbers of the person's own words that show it.
    """

    competency: str
    level: Literal["beginner", "intermediate", "advanced"]
    evidence: tuple[int, ...]


@define
class Learnt:
    hypotheses: list[Hypothesis] = field(factory=list)
    numbered: int = 0
    profiles: dict[str, list[Proficiency]] = field(factory=dict)

    def suppose(
        self,
        session: str,
        drafts: Sequence[Draft],
        shown: Mapping[int, str],
        roles: Collection[str],
        people: Collection[str],
    ) -> None:
        """One that cites an event which it was not shown has the whole batch refused. `shown` has their actors."""
        for draft in counted(drafts, "hypotheses", most=_MAX_AT_ONCE):
            _check_evidence(draft.evidence, shown)
            if draft.about not in roles and draft.about not in people:
                raise Refusal("unknown_subject", f"`about` takes one of: {listed([*people, *roles], limit=40)}.")
        texts = [[checked_text(text, "text", _MAX_TEXT_CHARACTERS) for text in (d.statement, d.advice)] for d in drafts]
        for draft, (statement, advice) in zip(drafts, texts, strict=True):
            self.numbered += 1
            about = (draft.about, draft.about in people)
            drawn_from = tuple(sorted({shown[number] for number in draft.evidence}.intersection(people)))
            self.hypotheses.append(
                Hypothesis(
                    f"H{self.numbered}", session, *about, statement, advice, draft.evidence, drawn_from=drawn_from
                )
            )

    def profile(
        self, person: str, levels: Sequence[Proficiency], shown: Collection[int], allowed: Sequence[str]
    ) -> None:
        """Only from the closed catalogue, so that nothing else about a person is ever inferred."""
        levels = [
            evolve(each, competency=each.competency.strip().lower()) for each in counted(levels, "levels", least=1)
        ]
        for each in levels:
            if each.competency not in allowed:
                raise Refusal("not_in_catalogue", f"Only these are profiled: {', '.join(allowed)}.")
            _check_evidence(each.evidence, shown)
        self.profiles[person] = list(
            {each.competency: each for each in (*self.profiles.get(person, ()), *levels)}.values()
        )

    def visible_to(self, person: str) -> list[Hypothesis]:
        return [each for each in self.hypotheses if not each.of_person or each.about == person]

    def find(self, id: str, person: str) -> Hypothesis:
        """One about a person exists for them alone."""
        if not (found := [each for each in self.visible_to(person) if each.id == id.strip().upper()]):
            raise Refusal("unknown_hypothesis", f"There is no hypothesis {shorten(id, 20)!r}.")
        return found[0]

    def decide(self, hypothesis: Hypothesis, *, accepted: bool) -> None:
        decided = evolve(hypothesis, status="accepted" if accepted else "dismissed")
        self.hypotheses = [decided if each.id == decided.id else each for each in self.hypotheses]

    def erase(self, person: str) -> None:
        self.profiles.pop(person, None)
        self.hypotheses = [
            each
            for each in self.hypotheses
            if person not in each.drawn_from and (each.about, each.of_person) != (person, True)
        ]

    def note_for(self, role: str, person: str) -> str:
        """What a person has accepted about this role and, if it talks to them, about themselves."""
        accepted = [each for each in reversed(self.hypotheses) if each.status == "accepted"]
        own = [each.advice for each in accepted if (each.about, each.of_person) == (role, False)]
        theirs = [
            f"{each.statement} {each.advice}" for each in accepted if (each.about, each.of_person) == (person, True)
        ]
        levels = ", ".join(f"{each.competency} {each.level}" for each in self.profiles.get(person, [])[:_LEVELS_TOLD])
        lines = [
            levels and f"The person's proficiency, to pitch your words and never to repeat: {levels}.",
            *(f"About the person: {each}" for each in theirs[:_HYPOTHESES_TOLD]),
            *(f"Learnt from earlier work: {each}" for each in own[:_HYPOTHESES_TOLD]),
        ]
        return shorten("\n".join(filter(None, lines)), MAX_NOTE_CHARACTERS)


def catalogue(modules: Iterable[Module]) -> list[str]:
    """A stack is an agent's free text, so only the known technologies in it count."""
    stacks = (name for module in modules for name in _STACKS.findall(module.stack.lower()))
    return list(dict.fromkeys([*FIXED_COMPETENCIES, *stacks]))


def _check_evidence(evidence: Sequence[int], shown: Collection[int]) -> None:
    if unknown := [
        str(number) for number in counted(evidence, "events as evidence", least=1, most=20) if number not in shown
    ]:
        raise Refusal(
            "unknown_evidence", f"Nothing was recorded: {listed(unknown)} is not an event that you were shown."
        )
