"""Which tasks start now."""

from collections.abc import Mapping, Sequence

from brabo_core.delivery.events import TaskClaimed
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.planning.architecture import Module
from brabo_core.planning.ids import slug

MAX_PARALLEL_DEVELOPERS = 5


def claims(
    tasks: Mapping[str, Task], order: Sequence[str], modules: Mapping[str, Module], held_stories: Sequence[str] = ()
) -> list[TaskClaimed]:
    """A module's tasks go one at a time, each from a trunk that has the one before and all its dependencies."""
    busy = {task.module for task in tasks.values() if task.holds_module}
    unfinished = {task.module for task in tasks.values() if task.unfinished}
    begun = {task.module for task in tasks.values() if task.round}
    working = sum(task.status is TaskStatus.IN_PROGRESS and not task.blocked for task in tasks.values())
    claimed: list[TaskClaimed] = []
    for task in (tasks[id] for id in order):
        if working + len(claimed) >= MAX_PARALLEL_DEVELOPERS:
            break
        free = task.status is TaskStatus.TODO and task.module in modules and task.module not in busy
        if free and unfinished.isdisjoint(modules[task.module].depends_on):
            busy.add(task.module)
            if task.story not in held_stories:
                claimed.append(
                    TaskClaimed(task.id, f"brabo/{slug(f'{task.id} {task.title}')}", task.module not in begun)
                )
    return claimed
