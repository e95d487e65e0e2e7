"""What an agent cannot decide is asked, and an answer is a decision."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_items, checked_text, find, listed, refuse_duplicate
from brabo_core.values import define, frozen

MAX_QUESTION_CHARACTERS = 500
MAX_SUGGESTION_CHARACTERS = 300
MAX_OPTIONS = 8
AUTOPILOT = "autopilot"


@frozen
class Question(Event):
    type: ClassVar = "artifact.open_question"
    id: str
    title: str
    asker: str
    addressee: str
    """The author of its session, who alone may answer it."""
    suggestion: str = ""
    options: tuple[str, ...] = ()
    affects: tuple[str, ...] = ()
    """Ids of rules, stories and tasks, and names of modules."""


@frozen
class QuestionAnswered(Event):
    type: ClassVar = "open_question.answered"
    question: str
    answer: str
    accepted_suggestion: bool = False


@frozen
class AnswersDelivered(Event):
    type: ClassVar = "open_question.delivered"
    questions: tuple[str, ...]


@frozen
class Decision(Event):
    type: ClassVar = "artifact.decision_record"
    context: str
    choice: str
    options: tuple[str, ...] = ()
    consequences: str = ""
    affects: tuple[str, ...] = ()
    by_person: bool = False
    question: str = ""


@define
class Questions:
    asked: dict[str, Question] = field(factory=dict)
    answers: dict[str, str] = field(factory=dict)
    undelivered: list[str] = field(factory=list)
    """Answered, and not yet read by the agent that asked."""
    decisions: list[Decision] = field(factory=list)
    rounds: dict[str, int] = field(factory=dict)
    """By asker: how often it has read answers since the person last gave it one."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case Question():
                self.asked[event.id] = event
            case QuestionAnswered():
                self.answers[event.question] = event.answer
                if stamp.actor != AUTOPILOT:
                    self.rounds.pop(self.asked[event.question].asker, None)
                if stamp.actor != self.asked[event.question].asker and event.question not in self.undelivered:
                    self.undelivered.append(event.question)
            case AnswersDelivered():
                self.rounds[stamp.actor] = self.rounds.get(stamp.actor, 0) + 1
                self.undelivered = [id for id in self.undelivered if id not in event.questions]
            case Decision():
                self.decisions.append(event)

    def open(self, asker: str | None = None) -> list[Question]:
        return [each for each in self.asked.values() if each.id not in self.answers and asker in (None, each.asker)]

    def unread_by(self, asker: str) -> list[Question]:
        return [self.asked[id] for id in self.undelivered if self.asked[id].asker == asker]

    def find_open(self, id: str) -> Question:
        question = find(self.asked, id, "question")
        if question.id in self.answers:
            how = f"The person can change it with `brabo answer {question.id} TEXT --replace`."
            raise Refusal("already_answered", f"{question.id} has its answer: {self.answers[question.id]}\n{how}")
        return question

    def find_answered(self, id: str) -> Question:
        question = find(self.asked, id, "question")
        if question.id not in self.answers:
            raise Refusal("question_not_answered", f"{question.id} is still open; wait for the person's answer.")
        return question

    def declare(self, draft: Question, earlier: Sequence[Question] = ()) -> Question:
        """`earlier` are those that go into the log just before it."""
        title = checked_text(draft.title, "question", MAX_QUESTION_CHARACTERS)
        refuse_duplicate(title, [*self.asked.values(), *earlier], "question")
        return Question(
            f"Q{len(self.asked) + len(earlier) + 1}",
            title,
            draft.asker,
            draft.addressee,
            draft.suggestion.strip() and checked_text(draft.suggestion, "suggestion", MAX_SUGGESTION_CHARACTERS),
            checked_items(draft.options, "options", MAX_OPTIONS, MAX_SUGGESTION_CHARACTERS),
            draft.affects,
        )

    def answer(self, id: str, text: str | None, by: str, *, replace: bool = False) -> list[Event]:
        """None accepts the suggestion."""
        question = self.find_answered(id) if replace else self.find_open(id)
        if by not in (question.addressee, AUTOPILOT):
            raise Refusal("not_the_sessions_author", f"Only {question.addressee}, who gave the brief, can answer it.")
        if text is None and not question.suggestion:
            raise Refusal("no_suggestion", f"{question.id} has no suggestion to accept; give an answer.")
        answer = question.suggestion if text is None else checked_text(text, "answer")
        return [
            Decision(
                f"{question.title} (This replaces the earlier answer.)" if replace else question.title,
                answer,
                question.options,
                f"It bears on {listed(list(question.affects))}." if question.affects else "",
                question.affects,
                by != AUTOPILOT,
                question.id,
            ),
            QuestionAnswered(question.id, answer, text is None),
        ]


def record_decision(
    context: str, options: Sequence[str], choice: str, consequences: str, affects: tuple[str, ...] = ()
) -> Decision:
    return Decision(
        checked_text(context, "context"),
        checked_text(choice, "choice"),
        checked_items(options, "options"),
        checked_text(consequences, "consequences"),
        affects,
    )


QUESTION_EVENTS = (Question, QuestionAnswered, AnswersDelivered, Decision)
