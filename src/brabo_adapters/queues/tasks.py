"""The task group of a queue's `working` block."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio
from anyio.abc import TaskGroup


@asynccontextmanager
async def working_tasks() -> AsyncIterator[TaskGroup]:
    """Leaving the block cancels the tasks. The first failure is raised as itself, not in a group."""
    try:
        async with anyio.create_task_group() as tasks:
            yield tasks
            tasks.cancel_scope.cancel()
    except BaseExceptionGroup as group:
        failure, *others = group.exceptions
        for other in others:
            failure.add_note(f"At the same time: {other!r}")
    else:
        return
    raise failure  # outside the handler, so that it keeps its own context
