"""What each of QA's reviewers is told of a pull request."""

import re

from brabo_app.roles import render
from brabo_app.roles.task_briefings import in_context
from brabo_core.delivery.tasks import Task
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import QA, QA_STRATEGY
from brabo_core.ports.repository import Changes
from brabo_core.text import keep_head_and_tail

MAX_DIFF_CHARACTERS = 60_000
MAX_FILES_FOR_THE_PLAN = 40
_LOCK_FILE = re.compile(r"(?m)^(diff --git .*(?:\.lock|-lock\.(?:json|yaml)|/go\.sum))\n(?:(?!diff --git ).*\n)*")


def review(agent: str, task: Task, state: ProjectState, changes: Changes) -> str:
    """The plan is made without the diff, so that it asks what the task needs and not what was written."""
    if agent == QA_STRATEGY:
        return render.sections(
            **in_context(task, state), changed_files=render.lines(changes.files, MAX_FILES_FOR_THE_PLAN)
        )
    return render.sections(
        **in_context(task, state),
        last_request=task.review_request
        and f"{task.review_request}\nSay in your summary whether each point was met; one that was not is an item.",
        **_found_so_far(task, state) if agent == QA else {},
        what_the_developer_says=task.summary,
        changed_files=render.files(changes.files),
        diff=keep_head_and_tail(
            _LOCK_FILE.sub(r"\1\n(A lock file: its text is left out.)\n", changes.diff), MAX_DIFF_CHARACTERS
        ),
    )


def _found_so_far(task: Task, state: ProjectState) -> dict[str, str]:
    assert state.execution.commands and task.suite
    waived = " The person lets the review go on regardless, so that is no item." if task.waived else ""
    checks, assessed = task.test_plan.checks if task.test_plan else (), task.assessment
    findings = [assessed.summary, *assessed.items] if assessed and not assessed.dispensed else []
    return {
        "tests": f"`{state.execution.commands.test or 'none'}`: {task.suite.summary}{waived}",
        "the_running_app": task.probed.summary if task.probed else "",
        "test_plan,_as_a_help": render.lines(f"- {check}" for check in checks),
        "performance_and_security,_which_the_system_adds_to_your_verdict": "\n".join(findings),
    }
