"""How far a brief and each of its stories have come, in a word."""

from collections.abc import Sequence

from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.due import is_done
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story

STAGES = {"creative": "rules", "po": "backlog", "architect": "architecture", "infra": "infra", "dev-lead": "plan"}
"""What each of the main planners works on, in their order."""


def stage(state: ProjectState) -> str:
    assert state.session
    if is_done(state):
        return "done"
    if state.session.planned:
        return "delivery"
    return [name for agent, name in STAGES.items() if agent in state.session.active][-1]


def story_status(story: Story, tasks: Sequence[Task]) -> str:
    if tasks and not any(task.unfinished for task in tasks):
        return "done" if any(task.status is TaskStatus.DONE for task in tasks) else "dropped"
    if any(task.round for task in tasks):
        return "in_progress"
    return "ready" if story.ready else "draft"
