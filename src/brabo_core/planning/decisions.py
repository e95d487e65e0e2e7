"""Which questions and decisions an agent is shown. Whatever is left out is counted, never dropped in silence."""

import re
from collections.abc import Collection, Sequence

from brabo_core.planning.ids import listed
from brabo_core.planning.questions import Decision, Question, Questions
from brabo_core.text import shorten

MAX_SHOWN = 10
NOTE_CHARACTERS = 3000
_NOTE_ITEM_CHARACTERS = 240
_TASK_ITEM_CHARACTERS = 1500
_ROOM_FOR_TOTALS = 260


def question_line(question: Question, limit: int = _NOTE_ITEM_CHARACTERS) -> str:
    suggestion = question.suggestion and f" Suggestion: {_one_line(question.suggestion, limit)}"
    return f"{question.id} ({question.asker}) {_one_line(question.title, limit)}{suggestion}"


def decision_line(decision: Decision, limit: int = _TASK_ITEM_CHARACTERS) -> str:
    marks = ["the person's word" * decision.by_person, decision.question]
    marks.append(f"affects {listed(list(decision.affects), limit=8)}" if decision.affects else "")
    said = f"- {_one_line(decision.context, limit)} → {_one_line(decision.choice, limit)}"
    return f"{said} ({'; '.join(filter(None, marks))})" if any(marks) else said


def in_force(decisions: Sequence[Decision]) -> list[Decision]:
    """Without the answers that the person has replaced."""
    latest = {each.question: each for each in decisions}
    return [each for each in decisions if not each.question or latest[each.question] is each]


def turn_note(questions: Questions, *, with_decisions: bool = True) -> str:
    """The open questions, then the latest decisions, in whole lines. Empty when there is nothing to say."""
    open, decisions = questions.open(), in_force(questions.decisions)[::-1] if with_decisions else []
    room = NOTE_CHARACTERS - _ROOM_FOR_TOTALS
    asked = _fitting([question_line(each) for each in open[:MAX_SHOWN]], room)
    room -= sum(len(line) + 1 for line in asked)
    decided = _fitting([decision_line(each, _NOTE_ITEM_CHARACTERS) for each in decisions[:MAX_SHOWN]], room)
    lines = []
    for title, shown, total, tool in (
        ("Open questions", asked, len(open), "list_open_questions"),
        ("Decisions, latest first", decided, len(decisions), "list_decisions"),
    ):
        lines += [f"{title} ({total}):", *shown] if total else []
        lines += [f"{len(shown)} of {total} are listed here; {tool} shows the rest."] if len(shown) < total else []
    return "\n".join(lines)


def decisions_for(decisions: Sequence[Decision], ids: Collection[str], module: str) -> tuple[list[str], list[str]]:
    """A task's own decisions, then the project's others: ten in all, the latest first."""
    cites_module = re.compile(rf"(?:modules/|\bdev-){re.escape(module)}(?![\w-])")
    decisions = in_force(decisions)
    own: list[Decision] = []
    others: list[Decision] = []
    for each in reversed(decisions):
        touches = any(id in ids or id == module for id in each.affects)
        (own if touches or cites_module.search(f"{each.context} {each.choice}") else others).append(each)
    shown = [decision_line(each) for each in own[:MAX_SHOWN]]
    more = [decision_line(each) for each in others[: MAX_SHOWN - len(shown)]]
    if len(decisions) > MAX_SHOWN:
        more.append(f"{MAX_SHOWN} of {len(decisions)} decisions are listed; list_decisions shows the rest.")
    return shown, more


def _fitting(lines: list[str], room: int) -> list[str]:
    for count, line in enumerate(lines):
        if (room := room - len(line) - 1) < 0:
            return lines[:count]
    return lines


def _one_line(text: str, limit: int) -> str:
    return shorten(" ".join(text.split()), limit)
