"""Changing the backlog. An agent's tool and the person's command go through the same function."""

from collections.abc import Sequence
from typing import Any

from attrs import evolve

from brabo_core.delivery.events import TaskCreated, TaskUpdated
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import RuleRetired, Story, StoryArchived, StoryUpdated
from brabo_core.planning.ids import checked_text, find, listed, new_title
from brabo_core.planning.questions import Decision


def update_story(state: ProjectState, id: str, question: str = "", **changes: Any) -> list[Event]:
    """An empty change leaves that field as it is."""
    story = state.backlog.story(id)
    _refuse_if_running(state, story)
    question = _unlocking_question(state, story, question)
    updated = state.backlog.checked(evolve(story, **{name: value for name, value in changes.items() if value}))
    return [StoryUpdated(updated, story.title, question)] if updated != story else []


def archive_story(state: ProjectState, id: str, reason: str) -> StoryArchived:
    story = state.backlog.story(id)
    _refuse_if_running(state, story)
    if story.ready:
        raise Refusal(
            "story_not_draft", f"{story.id} is ready, and only a draft is archived; its tasks can be dropped."
        )
    return StoryArchived(story.id, checked_text(reason, "reason"), tuple(task.id for task in _tasks_of(state, story)))


def create_task(state: ProjectState, story_id: str, title: str, description: str, module: str = "") -> TaskCreated:
    """`module` is named by the Dev Lead, and must be one of the story's."""
    story = state.backlog.story(story_id)
    if module and module not in story.modules:
        own = ", ".join(story.modules) or "none"
        raise Refusal(
            "module_not_in_story", f"{story.id} does not list {module} (its modules: {own}); use one that does."
        )
    title = new_title(title, (task for task in _tasks_of(state, story) if task.unfinished), "task")
    return TaskCreated(f"T{len(state.tasks) + 1}", story.id, title, checked_text(description, "description"))


def update_task(state: ProjectState, id: str, title: str, description: str, question: str = "") -> list[Event]:
    task = find(state.tasks, id, "task")
    story = state.backlog.story(task.story)
    if task.status is not TaskStatus.TODO:
        raise Refusal("task_started", f"{task.id} is {task.status}; only a task that has not started is corrected.")
    question = _unlocking_question(state, story, question)
    others = (other for other in _tasks_of(state, story) if other.unfinished and other.id != task.id)
    title = new_title(title or task.title, others, "task")
    description = checked_text(description or task.description, "description")
    unchanged = (title, description) == (task.title, task.description)
    return [] if unchanged else [TaskUpdated(task.id, title, description, question)]


def retire_rule(state: ProjectState, id: str, reason: str, replaced_by: str = "", question: str = "") -> RuleRetired:
    """Its stories switch to the replacement."""
    rule = state.backlog.rule(id)
    if not replaced_by and not question:
        raise Refusal(
            "retirement_not_cited", "Cite the rule that replaces it, or the question that the person answered."
        )
    if replaced_by and (replaced_by := state.backlog.rule(replaced_by).id) == rule.id:
        raise Refusal("invalid_replacement", "A rule cannot replace itself; record the new rule first.")
    question = question and state.questions.find_answered(question).id
    for story in state.backlog.citing(rule.id):
        _refuse_if_running(state, story)
        if not replaced_by and story.rules == (rule.id,):
            message = f"{story.id} would be left with no rule; archive it first, or name a replacement."
            raise Refusal("story_left_without_rule", message)
    return RuleRetired(rule.id, checked_text(reason, "reason"), replaced_by, question)


def superseding(state: ProjectState, retired: RuleRetired) -> list[Event]:
    """Decisions outrank rules for developers, so the one that the old rule came from must not have the last word."""
    if not state.plan:
        return []
    old, new = state.backlog.rules[retired.rule], state.backlog.rules.get(retired.replaced_by)
    instead = f"{new.id} holds instead: {new.description}" if new else f"Nothing replaces it. {retired.reason}"
    affects = (*filter(None, [retired.replaced_by]), *(story.id for story in state.backlog.citing(old.id)))
    by_person = retired.replaced_by in state.asked_for
    return [
        Decision(
            f"{old.id} {old.title} is retired, with any decision behind it",
            instead,
            affects=affects,
            by_person=by_person,
        )
    ]


def _unlocking_question(state: ProjectState, story: Story, question: str) -> str:
    """The person has approved a ready story, so only their answer, or a rule that they ask for, lets it change."""
    if (cited := question.strip().upper()) in state.asked_for and cited in state.backlog.rules:
        return cited
    if question:
        return state.questions.find_answered(question).id
    if story.ready:
        answered = [id for id in state.questions.answers if story.id in state.questions.asked[id].affects]
        answered += [id for id in state.backlog.rules if id in state.asked_for]
        hint = (
            f"These can be cited, a rule's id as well as a question's: {listed(answered)}."
            if answered
            else "None about it has been asked and answered."
        )
        raise Refusal(
            "story_not_draft", f"{story.id} is ready: cite the id of an answered question to change it. {hint}"
        )
    return ""


def _refuse_if_running(state: ProjectState, story: Story) -> None:
    if running := [task.id for task in _tasks_of(state, story) if task.unfinished and task.round]:
        how = (
            "Record the change as a decision that affects it, which its developer and QA get in the next round, and "
            "tell the person, who can send it back once it has a pull request. Ask again when it is merged."
        )
        raise Refusal("story_has_running_task", f"{story.id} has {listed(running)} under way. {how}")


def _tasks_of(state: ProjectState, story: Story) -> Sequence[Task]:
    return [task for task in state.tasks.values() if task.story == story.id]
