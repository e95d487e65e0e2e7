"""Asking the person about a suite that does not prove a change, and what the developer hears if they say no."""

from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Refusal
from brabo_core.planning.ids import listed
from brabo_core.policy.actions import ActionKind, Effect

_MAX_LISTED = 50


def waiver_effect(task: Task, result: SuiteResult) -> Effect:
    if result.status is SuiteStatus.GREEN:
        question = f"{task.id} removes or skips tests that the trunk has. Go on?"
        how = f"The developer says: {task.summary}\nApprove to go on without them; deny to have them put back."
    else:
        question = f"{task.id} has no green suite, and nor has the trunk. Go on?"
        how = "Approve to go on without them; deny to have them mended."
        how += " If the commands are wrong, repeat `brabo task` with --test and --setup." if task.direct else ""
    return Effect(ActionKind.WAIVER, task.branch, question, f"{_account(result)}\n{how}", task.id)


def mending_request(result: SuiteResult, denial: Refusal) -> str:
    demand = "Put the trunk's tests back, and make them pass." if result.dropped else "The tests must pass."
    return f"{demand} {denial.message}\n{_account(result)}"


def _account(result: SuiteResult) -> str:
    return f"{result.summary}\n{listed(list(result.findings), chr(10), _MAX_LISTED)}".strip()
