"""What each agent is told when it is handed work, so that it need not go looking."""

import re
from collections.abc import Sequence

from brabo_app.roles import render
from brabo_core.delivery.tasks import Task
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story
from brabo_core.planning.questions import Question
from brabo_core.ports.repository import Changes
from brabo_core.turn.results import keep_head_and_tail

MAX_DIFF_CHARACTERS = 60_000
MAX_OTHER_TASKS = 20
MAX_RELATED_STORIES = 8
MAX_FILES = 100


def kickoff(agent: str, state: ProjectState, files: Sequence[str]) -> str:
    assert state.session
    designs = agent in ("architect", "dev-lead")
    return render.sections(
        brief=state.session.brief,
        business_rules="" if agent == "dev-lead" else render.rules(state.backlog.rules.values()),
        decisions=render.decisions(state),
        backlog="" if agent == "creative" else render.backlog(state),
        module_map=render.modules(state.architecture.modules.values()) if designs else "",
        contracts=render.contracts(state.architecture.contracts.values()) if designs else "",
        commands_of_the_last_plan=render.commands(state.plan) if designs and state.plan else "",
        repository=(render.lines(files, MAX_FILES) or "It has no code yet.") if designs else "",
    )


def answers(questions: Sequence[Question], state: ProjectState) -> str:
    answered = (f"{each.id} {each.title}\nAnswer: {state.questions.answers[each.id]}" for each in questions)
    return "The person has answered. Record what follows from it, if anything.\n\n" + "\n\n".join(answered)


def reminder(agent: str, state: ProjectState) -> str:
    """Work may also have arrived from an earlier agent since this one last looked."""
    return f"The team cannot go on until you record: {'; '.join(owed_by(agent, state))}."


def assignment(task: Task, state: ProjectState, files: Sequence[str], setup: str) -> str:
    assert state.plan
    return render.sections(
        **_task_in_context(task, state),
        project_commands="\n".join(filter(None, [render.commands(state.plan), setup])),
        files=render.lines(files, MAX_FILES),
    )


def correction(task: Task, setup: str) -> str:
    return "\n\n".join(
        filter(None, [task.request, setup, "Your branch has the latest trunk. Mend it, then call report_done again."])
    )


def conflicts(paths: Sequence[str]) -> str:
    return (
        f"The trunk was merged into your branch, and these files have conflict markers: {', '.join(paths)}. "
        "First edit them to keep what both sides meant; the system commits the merge at report_done."
    )


def review(task: Task, state: ProjectState, changes: Changes) -> str:
    assert state.plan and task.suite
    return render.sections(
        **_task_in_context(task, state),
        last_request=task.request
        and f"{task.request}\nSay in your summary whether each point was met; one that was not is an item.",
        tests=f"`{state.plan.test_command}`: {task.suite.summary}",
        what_the_developer_says=task.summary,
        changed_files=render.lines(changes.files, MAX_FILES),
        diff=keep_head_and_tail(changes.diff, MAX_DIFF_CHARACTERS),
    )


def _task_in_context(task: Task, state: ProjectState) -> dict[str, str]:
    story, architecture, related = state.backlog.stories[task.story], state.architecture, _related_stories(task, state)
    in_full = (task.module, *architecture.modules[task.module].depends_on)
    others = (
        render.task_line(other)
        for other in state.tasks.values()
        if other.id != task.id and (other.story == task.story or (other.module == task.module and other.unfinished))
    )
    rules = dict.fromkeys(id for each in (story, *related[:MAX_RELATED_STORIES]) for id in each.rules)
    return {
        "task": f"{task.id} {task.title} (module {task.module})\n{task.description}",
        "its_story": render.story(story),
        "other_stories_that_this_module_serves": render.lines(map(render.story, related), MAX_RELATED_STORIES),
        "business_rules": render.rules(state.backlog.rules[id] for id in rules),
        "other_tasks_of_the_story_and_module": render.lines(others, MAX_OTHER_TASKS),
        "decisions": render.decisions(state),
        "modules": render.modules(architecture.modules.values()),
        "contracts": render.contracts(architecture.contracts.values(), described=in_full),
    }


def _related_stories(task: Task, state: ProjectState) -> list[Story]:
    """Those that the task names, and those that touch its module and have no task there to see to it."""
    named = re.findall(r"\bS\d+\b", f"{task.title} {task.description}")
    seen_to = {other.story for other in state.tasks.values() if other.module == task.module}
    return [
        story
        for id, story in reversed(state.backlog.stories.items())
        if id != task.story and (id in named or (task.module in story.modules and id not in seen_to))
    ]
