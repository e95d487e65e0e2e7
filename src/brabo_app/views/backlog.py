"""The backlog as a tree, with its coverage."""

from collections.abc import Sequence

from brabo_app.views.status import TaskView, task_view
from brabo_core.delivery.tasks import Task
from brabo_core.flow.progress import story_status
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import BusinessRule, Story
from brabo_core.planning.documents import ThreatModel
from brabo_core.planning.questions import Decision
from brabo_core.values import frozen


@frozen
class StoryView:
    story: Story
    status: str
    tasks: Sequence[TaskView]
    threat_model: ThreatModel | None


@frozen
class EpicView:
    id: str
    title: str
    stories: Sequence[StoryView]


@frozen
class BacklogView:
    rules: Sequence[BusinessRule]
    uncovered: Sequence[str]
    """The rules that no story covers."""
    epics: Sequence[EpicView]
    decisions: Sequence[Decision]


def backlog(state: ProjectState) -> BacklogView:
    tasks: dict[str, list[Task]] = {}
    for task in state.tasks.values():
        tasks.setdefault(task.story, []).append(task)
    stories: dict[str, list[StoryView]] = {id: [] for id in state.backlog.epics}
    for story in state.backlog.stories.values():
        own = tasks.get(story.id, [])
        stories[story.epic].append(
            StoryView(
                story,
                story_status(story, own),
                [task_view(task) for task in own],
                state.documents.threat_models.get(story.id),
            )
        )
    epics = [EpicView(epic.id, epic.title, stories[epic.id]) for epic in state.backlog.epics.values()]
    return BacklogView(list(state.backlog.rules.values()), state.uncovered, epics, state.questions.decisions)
