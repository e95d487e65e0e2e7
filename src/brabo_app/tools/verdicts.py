"""The tools that end a reviewer's turn."""

from typing import Literal

from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.seat import Seat
from brabo_core.delivery import reviews
from brabo_core.delivery.events import Covered, TestPlanned
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow import question_commands
from brabo_core.flow.state import ProjectState
from brabo_core.planning.ids import checked_items, listed
from brabo_core.planning.questions import Question
from brabo_core.turn.events import Outcome
from brabo_core.turn.prose import NO_TEXT, Prose

_RECORDED = ToolOutput("Recorded.", Outcome.FINISHED)
_MAX_CHECKS, _MAX_CHECK_CHARACTERS = 20, 500


async def emit_test_plan(checks: tuple[Prose, ...], at: Context[Seat]) -> ToolOutput:
    """Hand the test plan to the reviewer."""
    planned = TestPlanned(at.value.task.id, checked_items(checks, "checks", _MAX_CHECKS, _MAX_CHECK_CHARACTERS))
    await at.value.apply(lambda _: [planned])
    return _RECORDED


async def emit_performance_security_verdict(
    verdict: Literal["approved", "changes_requested"], summary: Prose, at: Context[Seat], items: tuple[Prose, ...] = ()
) -> ToolOutput:
    """Give your verdict on the pull request.

    Args:
        items: With changes_requested, each thing that must change.
    """
    task = at.value.task
    await at.value.create(
        lambda state: reviews.assess(state.tasks[task.id], task.commit, verdict == "approved", summary, items)
    )
    return _RECORDED


async def emit_qa_verdict(
    verdict: Literal["approved", "changes_requested", "needs_user_decision"],
    summary: Prose,
    at: Context[Seat],
    items: tuple[Prose, ...] = (),
    coverage: tuple[Covered, ...] = (),
    question: Prose = NO_TEXT,
    suggestion: Prose = NO_TEXT,
) -> ToolOutput:
    """Give your verdict on the pull request.

    Args:
        items: With changes_requested, each thing that must change.
        coverage: With approved, each of the story's own rules.
        question: With needs_user_decision, what the person must decide, or the id of an open question.
    """
    seat, task = at.value, at.value.task

    def decide(state: ProjectState) -> list[Event]:
        if verdict == "needs_user_decision":
            return question_commands.park_gate(state, task, Question("", question, seat.agent, "", suggestion))
        rules = () if task.direct else state.backlog.stories[task.story].rules
        approved = verdict == "approved"
        return reviews.consolidate(state.tasks[task.id], task.commit, approved, summary, items, coverage, rules)

    if verdict == "approved":
        await _check_they_exist(seat, reviews.tests_named(coverage))
    await seat.apply(decide)
    return _RECORDED


async def _check_they_exist(seat: Seat, tests: list[str]) -> None:
    assert seat.workspace
    files, root = seat.team.files, seat.workspace
    paths = "\n".join(await files.list(root)) if tests else ""
    if absent := [name for name in tests if name not in paths and not (await files.search(root, name, limit=1)).total]:
        how = "Name tests that exist, or the id of the task that will hold the rule; or request changes."
        raise Refusal("unknown_test", f"No file here has {listed(absent)}. {how}")


EMIT_TEST_PLAN = Tool.of(emit_test_plan)
EMIT_SPECIALIST_VERDICT = Tool.of(emit_performance_security_verdict)
EMIT_QA_VERDICT = Tool.of(emit_qa_verdict)
