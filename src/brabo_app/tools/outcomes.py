"""The tools that end a developer's turn."""

from functools import partial

from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work import commits
from brabo_app.work.seat import Seat
from brabo_app.work.suite import checkout_name, run_suite
from brabo_core.delivery.blocks import REPORTED
from brabo_core.delivery.events import TaskAlreadyDone, TaskBlocked, WorkReported
from brabo_core.delivery.reporting import check_verified
from brabo_core.delivery.suite import SuiteStatus
from brabo_core.errors import Origin, Refusal
from brabo_core.planning.ids import checked_text, listed
from brabo_core.turn.events import Outcome
from brabo_core.turn.messages import ToolResult
from brabo_core.turn.prose import NO_TEXT, Prose


async def report_done(summary: Prose, at: Context[Seat], false_alarm: Prose = NO_TEXT) -> ToolOutput:
    """Hand the task in for review, once its tests pass.

    Args:
        summary: The task's whole change and why, for its commit, with no test results. It replaces any earlier one.
        false_alarm: Only after a scanner's finding that is wrong: why it is.
    """
    seat, task, text = at.value, at.value.task, checked_text(summary, "summary")
    try:
        check_verified(seat.transcript)
        if false_alarm.strip():
            await commits.waive_findings(seat.team, task, false_alarm, partial(seat.perform, f"{at.call_id} waiver"))
        commit, left_out = await commits.commit_work(seat.team, task, text, partial(seat.perform, at.call_id))
        if unchanged := not (await seat.team.repository.changes(commit)).files and not task.pull_request:
            await _check_nothing_was_needed(seat, commit)
    except Refusal as refusal:
        # Like a red command, this is mended by more work and not by other arguments.
        return ToolOutput(refusal.message, Outcome.EXITED)
    await seat.team.advance(
        task, TaskAlreadyDone(task.id, text) if unchanged else WorkReported(task.id, commit, text), actor=seat.agent
    )
    said = "The trunk has all of this already, so there is no pull request." if unchanged else "Committed."
    return ToolOutput(f"{said} Left out: {listed(list(left_out))}." if left_out else said, Outcome.FINISHED)


async def report_blocked(reason: Prose, at: Context[Seat]) -> ToolOutput:
    """Stop and hand the task to the person. Your work is kept.

    Args:
        reason: What stops you, what you tried, and what would unblock it.
    """
    task = at.value.task
    await commits.block(
        at.value.team, task, TaskBlocked(task.id, Origin.MODEL, checked_text(reason, "reason"), REPORTED)
    )
    return ToolOutput("The person has been told.", Outcome.FINISHED)


async def _check_nothing_was_needed(seat: Seat, commit: str) -> None:
    """No reviewer will see this task, so code checks what it can."""
    wrote = ("write_file", "edit_file")
    if any(isinstance(each, ToolResult) and each.tool in wrote and each.ok for each in seat.transcript.messages):
        why = "Nothing that you wrote is in the commit: it is ignored, in a dependency folder, or the same as before."
        raise Refusal("nothing_committed", f"{why} Move it, or call report_blocked if no change is needed.")
    checkout = await seat.team.repository.check_out(checkout_name(seat.task), commit)
    if (suite := await run_suite(seat.team, seat.task, checkout.path)).status is not SuiteStatus.GREEN:
        raise Refusal(
            "nothing_committed", f"You have changed nothing, and the trunk's tests do not pass. {suite.summary}"
        )


REPORT_DONE = Tool.of(report_done)
REPORT_BLOCKED = Tool.of(report_blocked)
