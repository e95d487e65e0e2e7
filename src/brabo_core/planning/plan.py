"""The execution plan that the person approves."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import ClassVar

from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.planning.architecture import Architecture
from brabo_core.planning.ids import checked_text, find, listed
from brabo_core.planning.routes import route_owners, routes_in
from brabo_core.policy.budgets import FIRST_TASK_MULTIPLIER
from brabo_core.values import frozen

MAX_COMMAND_CHARACTERS = 1000


@frozen
class Assignment:
    task_id: str
    module: str


@frozen
class Plan:
    assignments: tuple[Assignment, ...]
    """In the order in which each module's tasks are done."""
    test_command: str
    setup_command: str = ""
    rationale: str = ""


@frozen
class PlanProposed(Event):
    type: ClassVar = "plan.proposed"
    plan: Plan


@frozen
class PlanApproved(Event):
    type: ClassVar = "plan.approved"
    plan: Plan


@frozen
class Ceiling:
    developers: int
    qa: int

    @property
    def total(self) -> int:
        return self.developers + self.qa


def cost_ceiling(assignments: Sequence[Assignment], task_budget: int) -> Ceiling:
    """Each module's first task has twice the budget; QA has the base for every task."""
    modules = len({each.module for each in assignments})
    developers = len(assignments) + modules * (FIRST_TASK_MULTIPLIER - 1)
    return Ceiling(developers * task_budget, len(assignments) * task_budget)


def checked_plan(plan: Plan, tasks: Mapping[str, Task], architecture: Architecture) -> Plan:
    """Checked when it is proposed and again when it is approved. It leaves out the tasks already begun."""
    tasks = {id: task for id, task in tasks.items() if not task.direct}
    planned = [(find(tasks, each.task_id, "task"), architecture.module(each.module)) for each in plan.assignments]
    ids = Counter(task.id for task, _ in planned)
    if repeated := [id for id, count in ids.items() if count > 1]:
        raise Refusal("invalid_plan", f"{listed(repeated)} stands in the plan twice; list each task once.")
    if left := [task.id for task in tasks.values() if task.status is TaskStatus.TODO and task.id not in ids]:
        raise Refusal("invalid_plan", f"The plan leaves out {listed(left)}; give every open task a module.")
    if not any(task.unfinished for task in tasks.values()):
        raise Refusal("invalid_plan", "No task is left to plan; create one first.")
    assignments = tuple(Assignment(task.id, module.name) for task, module in planned if task.status is TaskStatus.TODO)
    begun = {task.module for task in tasks.values() if task.status not in (TaskStatus.TODO, TaskStatus.CANCELLED)}
    staffed = begun | {each.module for each in assignments}
    for each in assignments:
        for needed in architecture.modules[each.module].depends_on:
            if needed not in staffed and not architecture.modules[needed].exists:
                message = f"{each.module} depends on {needed}, which has no task: create its foundation task first."
                raise Refusal("invalid_plan", message)
    _check_route_owners(assignments, tasks, architecture)
    setup = plan.setup_command.strip() and checked_text(plan.setup_command, "setup command", MAX_COMMAND_CHARACTERS)
    test = checked_text(plan.test_command, "test command", MAX_COMMAND_CHARACTERS)
    return Plan(assignments, test, setup, plan.rationale.strip())


def _check_route_owners(
    assignments: Sequence[Assignment], tasks: Mapping[str, Task], architecture: Architecture
) -> None:
    owners = route_owners(architecture.contracts.values())
    for each in assignments:
        task = tasks[each.task_id]
        for route in routes_in(task.title, task.description):
            if each.module not in owners.get(route, [each.module]):
                raise Refusal(
                    "route_of_another_module",
                    f"{task.id} {task.title!r} cites {route}, which the contracts give to {listed(owners[route])}. "
                    f"Move it there, or keep {each.module}'s part in a task that does not cite the route "
                    "(update_task, create_task).",
                )
