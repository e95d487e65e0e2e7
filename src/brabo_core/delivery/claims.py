"""Which tasks start now."""

import re
import unicodedata
from collections.abc import Mapping, Sequence

from brabo_core.delivery.events import TaskClaimed
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.planning.architecture import Module

MAX_PARALLEL_DEVELOPERS = 5


def claims(tasks: Mapping[str, Task], order: Sequence[str], modules: Mapping[str, Module]) -> list[TaskClaimed]:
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
            claimed.append(TaskClaimed(task.id, _branch(task), task.module not in begun))
    return claimed


def _branch(task: Task) -> str:
    plain = unicodedata.normalize("NFKD", task.title).encode("ascii", "ignore").decode().lower()
    return "brabo/" + "-".join([task.id.lower(), *re.findall(r"[a-z0-9]+", plain)])[:48].rstrip("-")
