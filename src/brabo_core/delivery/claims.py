"""Which tasks start now."""

from collections.abc import Collection, Mapping, Sequence

from brabo_core.delivery.events import TaskClaimed
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.planning.architecture import Module
from brabo_core.planning.ids import slug
from brabo_core.values import frozen


@frozen
class Parallelism:
    """Infra is a lead and one helper, so never more than two."""

    developers: int = 5
    reviews: int = 4


def claims(
    tasks: Mapping[str, Task],
    order: Sequence[str],
    modules: Mapping[str, Module],
    held_stories: Collection[str] = (),
    stopped_modules: Collection[str] = (),
    limit: int = Parallelism().developers,
) -> list[TaskClaimed]:
    """A module's tasks go one at a time, each from a trunk that has the one before and all its dependencies."""
    unfinished = [task for task in tasks.values() if task.unfinished or task.under_way]
    busy = {task.module for task in unfinished if task.holds_module} | set(stopped_modules)
    awaited = {task.module for task in unfinished if task.unfinished}
    room = limit - sum(task.holds_module and task.with_developer for task in unfinished)
    unblocked = [task for task in unfinished if task.with_developer and task.set_aside]
    fresh = [task for task in unfinished if task.direct] + [tasks[id] for id in order]
    claimed: list[TaskClaimed] = []
    for task in (*unblocked, *(task for task in fresh if task.status is TaskStatus.TODO)):
        if len(claimed) >= room:
            break
        module = modules.get(task.module)
        ready = task.set_aside or task.direct or (module and awaited.isdisjoint(module.depends_on))
        if ready and task.module not in busy:
            busy.add(task.module)
            if task.story not in held_stories:
                claimed.append(_claim(task, tasks))
    return claimed


def _claim(task: Task, tasks: Mapping[str, Task]) -> TaskClaimed:
    if task.round:
        return TaskClaimed(task.id, task.branch, task.first_of_module)
    first = not any(other.round and other.module == task.module for other in tasks.values())
    return TaskClaimed(task.id, f"brabo/{slug(f'{task.id} {task.title}')}", first)
