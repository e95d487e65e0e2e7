"""Asking, and who may close a question."""

import re
from collections.abc import Iterable, Sequence

from attrs import evolve

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.events import GateParked
from brabo_core.delivery.reviews import check_current
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.ids import listed
from brabo_core.planning.questions import Question
from brabo_core.text import shorten

MAX_QUESTIONS_AT_ONCE = 10
MAX_AFFECTED = 50


def affected(state: ProjectState, names: Iterable[str]) -> tuple[str, ...]:
    """Ids and module names. A rule may be named by its exact title, and its id is what is kept."""
    backlog = state.backlog
    titles = {rule.title: id for id, rule in backlog.rules.items()}
    found, unknown = [], []
    for name in names:
        id = name.strip().upper()
        if id in backlog.rules or id in backlog.stories or id in state.tasks:
            found.append(id)
        elif name in titles or name in state.architecture.modules:
            found.append(titles.get(name, name))
        else:
            unknown.append(repr(shorten(name, 60)))
    if unknown or len(found) > MAX_AFFECTED:
        takes = f"up to {MAX_AFFECTED} ids of rules, stories or tasks, exact titles of rules, or names of modules"
        raise Refusal("unknown_affected", f"`affects` takes {takes}. Not known: {listed(unknown) or 'none'}.")
    return tuple(dict.fromkeys(found))


def ask(state: ProjectState, drafts: Sequence[Question]) -> list[Question]:
    assert state.session
    if not 0 < len(drafts) <= MAX_QUESTIONS_AT_ONCE:
        raise Refusal("invalid_questions", f"Ask 1 to {MAX_QUESTIONS_AT_ONCE} questions at once.")
    asked: list[Question] = []
    for draft in drafts:
        addressed = evolve(draft, addressee=state.session.author, affects=affected(state, draft.affects))
        asked.append(state.questions.declare(addressed, asked))
    return asked


def park_gate(state: ProjectState, task: Task, draft: Question) -> list[Event]:
    """QA waits on a new question, or on one that exists and is open. That spends no correction."""
    check_current(state.tasks[task.id], Gate.QA, task.commit)
    if re.fullmatch(r"Q\d+", draft.title.strip().upper()):
        return [GateParked(task.id, state.questions.find_open(draft.title).id)]
    (asked,) = ask(state, [evolve(draft, affects=tuple(filter(None, [task.id, task.story])))])
    return [asked, GateParked(task.id, asked.id)]


def close_as_agent(state: ProjectState, agent: str, id: str, text: str | None) -> list[Event]:
    """An agent only passes on what the person said to it, so the person must have spoken since it was asked."""
    question = state.questions.find_open(id)
    if int(question.id[1:]) > state.thread_of(agent).heard.get(question.addressee, 0):
        raise Refusal("person_has_not_spoken", f"The person has not written to you since {question.id}; leave it open.")
    return state.questions.answer(question.id, text, question.addressee)
