"""Why a task stops, and how it goes on."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from brabo_core.agents import developer_of
from brabo_core.delivery.events import TaskBlocked, TaskReturned
from brabo_core.delivery.execution import DeveloperRearmed, Execution
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Code, Origin, Refusal
from brabo_core.events import Event
from brabo_core.planning.ids import listed
from brabo_core.turn.events import Failure

RESUME_DELAYS = (60.0, 180.0, 600.0)
REPORTED = "reported"
"""The code of a block that the developer asked for."""
_GO_ON = "Go on from where you stopped."


def block_for(task: Task, failure: Failure, now: float, delays: Sequence[float] = RESUME_DELAYS) -> TaskBlocked | None:
    """None for a wrong key, model or request, which says nothing of the task: it goes on with the next run."""
    if failure.origin is not Origin.INFRA or failure.code is Code.INSUFFICIENT_CREDIT:
        return TaskBlocked(task.id, failure.origin, failure.message, failure.code)
    if not failure.transient:
        return None
    limited = failure.code is Code.RATE_LIMIT
    cause = "The model's usage limit was reached (429)." if limited else "A passing failure of the network or provider."
    advice = " If it happens again, change the developer's model." if limited else ""
    if task.resumes >= len(delays):
        spent = f"Its {len(delays)} automatic resumes are spent."
        return TaskBlocked(task.id, Origin.INFRA, f"{cause} {failure.message} {spent}{advice}", failure.code)
    delay = delays[task.resumes]
    when = f"It resumes by itself in {delay:g} s ({task.resumes + 1} of {len(delays)})."
    return TaskBlocked(task.id, Origin.INFRA, f"{cause} {failure.message} {when}{advice}", failure.code, now + delay)


def with_its_work(blocked: TaskBlocked, commit: str, problem: str) -> TaskBlocked:
    """`problem` is why its unfinished work could not be kept in a commit."""
    left = problem and f" Its unfinished work is still in the worktree, uncommitted: {problem}"
    set_aside = not problem and blocked.origin is not Origin.INFRA  # the next task would fail in the same way
    return evolve(blocked, reason=blocked.reason + left, preserved=commit, set_aside=set_aside)


def resume(task: Task) -> TaskReturned:
    return TaskReturned(task.id, _GO_ON, task.corrections, resumed=True)


def rearm(execution: Execution, tasks: Mapping[str, Task], developer: str = "") -> list[Event]:
    """One developer, or all that are stopped. A task that only lacked credit goes on with it."""
    wanted = [module for module in execution.tripped if developer in ("", module, developer_of(module))]
    if not wanted:
        stopped = listed([developer_of(module) for module in execution.tripped]) or "none"
        raise Refusal("not_tripped", f"Only a developer that is stopped can be rearmed. Stopped: {stopped}.")
    unpaid = (task for task in tasks.values() if task.blocked and task.blocked.code == Code.INSUFFICIENT_CREDIT)
    return [
        *map(DeveloperRearmed, wanted),
        *(TaskReturned(task.id, _GO_ON, task.corrections, by_person=True) for task in unpaid if task.module in wanted),
    ]
