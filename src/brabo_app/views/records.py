"""The rules, the decisions and the questions, as lists."""

from collections.abc import Sequence

from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import BusinessRule
from brabo_core.planning.questions import Question
from brabo_core.values import frozen


@frozen
class RuleView:
    rule: BusinessRule
    stories: Sequence[str]
    """Those that cover it."""


@frozen
class QuestionView:
    question: Question
    answer: str | None


def rules(state: ProjectState) -> list[RuleView]:
    covering: dict[str, list[str]] = {id: [] for id in state.backlog.rules}
    for story in state.backlog.stories.values():
        for id in story.rules:
            covering[id].append(story.id)
    return [RuleView(rule, covering[id]) for id, rule in state.backlog.rules.items()]


def questions(state: ProjectState, *, answered: bool) -> list[QuestionView]:
    asked = state.questions.asked.values() if answered else state.questions.open()
    return [QuestionView(question, state.questions.answers.get(question.id)) for question in asked]
