"""What an agent cannot decide is asked, and an answer is a decision."""

from collections.abc import Sequence
from typing import ClassVar

from attrs import define, field, frozen

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import checked_text, find, refuse_duplicate

MAX_QUESTION_CHARACTERS = 500
MAX_SUGGESTION_CHARACTERS = 300


@frozen
class Question(Event):
    type: ClassVar = "artifact.open_question"
    id: str
    title: str
    asker: str
    suggestion: str = ""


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
    by_person: bool = False
    question: str = ""


@define
class Questions:
    asked: dict[str, Question] = field(factory=dict)
    answers: dict[str, str] = field(factory=dict)
    undelivered: list[str] = field(factory=list)
    """Answered, and not yet read by the agent that asked."""
    decisions: list[Decision] = field(factory=list)

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case Question():
                self.asked[event.id] = event
            case QuestionAnswered():
                self.answers[event.question] = event.answer
                self.undelivered.append(event.question)
            case AnswersDelivered():
                self.undelivered = [id for id in self.undelivered if id not in event.questions]
            case Decision():
                self.decisions.append(event)

    def open(self, asker: str | None = None) -> list[Question]:
        return [each for each in self.asked.values() if each.id not in self.answers and asker in (None, each.asker)]

    def unread_by(self, asker: str) -> list[Question]:
        return [self.asked[id] for id in self.undelivered if self.asked[id].asker == asker]

    def declare(self, text: str, suggestion: str, asker: str) -> Question:
        checked_text(text, "question", MAX_QUESTION_CHARACTERS)
        refuse_duplicate(text, self.asked.values(), "question")
        suggestion = suggestion.strip() and checked_text(suggestion, "suggestion", MAX_SUGGESTION_CHARACTERS)
        return Question(f"Q{len(self.asked) + 1}", text.strip(), asker, suggestion)

    def answer(self, id: str, text: str | None) -> list[Event]:
        """None accepts the suggestion."""
        question = find(self.asked, id, "question")
        if question.id in self.answers:
            raise Refusal("already_answered", f"{question.id} has its answer: {self.answers[question.id]}")
        if text is None and not question.suggestion:
            raise Refusal("no_suggestion", f"{question.id} has no suggestion to accept; give an answer.")
        answer = question.suggestion if text is None else checked_text(text, "answer")
        return [
            Decision(question.title, answer, by_person=True, question=question.id),
            QuestionAnswered(question.id, answer, text is None),
        ]


def record_decision(context: str, options: Sequence[str], choice: str, consequences: str) -> Decision:
    return Decision(
        checked_text(context, "context"),
        checked_text(choice, "choice"),
        tuple(options),
        checked_text(consequences, "consequences"),
    )


QUESTION_EVENTS = (Question, QuestionAnswered, AnswersDelivered, Decision)
