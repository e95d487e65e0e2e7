"""The tools for open questions and decisions."""

from typing import Annotated

from brabo_app.roles import render
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.seat import Seat
from brabo_core.errors import Refusal
from brabo_core.flow import question_commands
from brabo_core.planning.decisions import decision_line, in_force, question_line
from brabo_core.planning.ids import listed
from brabo_core.planning.questions import MAX_QUESTION_CHARACTERS, Question
from brabo_core.turn.prose import NO_TEXT, Prose
from brabo_core.values import frozen

MAX_LISTED_QUESTIONS = 50
_DECISIONS_A_PAGE = 30


@frozen
class _Choice:
    question: Prose
    options: list[Prose]
    suggestion: Prose


async def declare_open_question(
    question: Prose, at: Context[Seat], suggestion: Prose = NO_TEXT, affects: tuple[Prose, ...] = ()
) -> str:
    """Ask the person what you cannot decide.

    Args:
        question: One question, up to 500 characters.
        suggestion: The answer that you recommend, up to 300 characters. Give one whenever you can.
        affects: Ids of the rules, stories or tasks that the answer bears on.
    """
    return await _ask(at.value, [Question("", question, at.value.agent, "", suggestion, affects=affects)])


async def ask_structured_questions(questions: list[_Choice], at: Context[Seat]) -> str:
    """Ask up to ten questions that each have a few possible answers. Each option must make sense alone."""
    drafts = [
        Question("", each.question, at.value.agent, "", each.suggestion, tuple(each.options)) for each in questions
    ]
    return await _ask(at.value, drafts)


async def answer_open_question(question_id: str, at: Context[Seat], answer: Prose = NO_TEXT) -> ToolOutput:
    """Close a question that the person has answered in a message to you. With no answer, its suggestion is taken."""
    seat = at.value
    try:
        await seat.apply(lambda state: question_commands.close_as_agent(state, seat.agent, question_id, answer or None))
    except Refusal as refusal:
        if refusal.code != "already_answered":
            raise
        return ToolOutput(refusal.message)
    return ToolOutput("Closed.", records="closed question")


async def list_open_questions(at: Context[Seat]) -> str:
    """Every open question of the project, oldest first."""
    open = at.value.team.state.questions.open()
    shown = [question_line(each, MAX_QUESTION_CHARACTERS) for each in open[:MAX_LISTED_QUESTIONS]]
    return "\n".join([*shown, f"Total: {len(open)}"]) if open else "No question is open."


async def list_decisions(at: Context[Seat], skip: Annotated[int, {"minimum": 0}] = 0) -> str:
    """The project's decisions, latest first, 30 at a time."""
    decisions = in_force(at.value.team.state.questions.decisions)[::-1]
    shown = [decision_line(each) for each in decisions[skip : skip + _DECISIONS_A_PAGE]]
    return render.lines([*shown, f"Total: {len(decisions)}"])


async def _ask(seat: Seat, drafts: list[Question]) -> str:
    asked = await seat.apply(lambda state: question_commands.ask(state, drafts))
    return f"Asked as {listed([each.id for each in asked])}. The answer comes after your turn."


ASKING = (
    Tool.of(declare_open_question, records="open question"),
    Tool.of(answer_open_question),
    Tool.of(list_open_questions, read_only=True),
)
ASK_STRUCTURED = Tool.of(ask_structured_questions, records="question form")
LIST_DECISIONS = Tool.of(list_decisions, read_only=True)
