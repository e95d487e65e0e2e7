"""What a developer is told of its task, and what its reviewers share of that."""

import re
from collections.abc import Sequence

from brabo_app.roles import render
from brabo_app.roles.role import prompt
from brabo_core.delivery.tasks import Task
from brabo_core.flow.gates import touches_routes
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story
from brabo_core.planning.decisions import decisions_for
from brabo_core.planning.questions import Decision

MAX_OTHER_TASKS = 20
MAX_RELATED_STORIES = 8


def assignment(task: Task, state: ProjectState, files: Sequence[str], setup: str) -> str:
    commands = state.execution.commands
    assert commands
    reporter = prompt("reporter") if task.first_of_module and not task.direct else ""
    return render.sections(
        **in_context(task, state),
        project_commands="\n".join(filter(None, [render.commands(commands.setup, commands.test), setup, reporter])),
        files=render.files(files),
    )


def correction(task: Task, setup: str) -> str:
    parts = [task.request, setup, "Your branch has the latest trunk. When the work is right, call report_done."]
    return "\n\n".join(filter(None, parts))


def decided_since(task: Task, state: ProjectState) -> str:
    """Its reviewers will hold it to these. The person's comment is in the request already."""
    since = state.questions.decisions[task.decisions_told :]
    told = [each for each in since if each.by_person and not each.question and each.choice in task.request]
    own, other = _decisions(task, state, [each for each in since if each not in told])
    return render.sections(**{"decided_since_you_were_briefed,_latest_first": "\n".join([*own, *other])})


def conflicts(paths: Sequence[str]) -> str:
    return (
        f"The trunk was merged into your branch, and these files have conflict markers: {', '.join(paths)}. "
        "First edit them to keep what both sides meant; the system commits the merge at report_done."
    )


def design(task: Task, state: ProjectState, *, with_running: bool = True) -> str:
    """What a module's tasks share. It goes with the instructions, where one task's cache serves the next."""
    if task.direct:
        return ""
    architecture = state.architecture
    in_full = (task.module, *architecture.modules[task.module].depends_on)
    return render.sections(
        modules=render.modules(architecture.modules.values()),
        contracts=render.contracts(architecture.contracts.values(), described=in_full),
        prototype=render.prototype(state.documents.prototype),
        how_the_product_must_run=_how_it_runs(state) if with_running else "",
        rules_for_whatever_serves_routes=prompt("routes") if with_running and touches_routes(task, state) else "",
    )


def in_context(task: Task, state: ProjectState) -> dict[str, str]:
    story = state.backlog.stories.get(task.story)
    own, other = _decisions(task, state, state.questions.decisions)
    decisions = {
        "decisions_for_this_task_and_module,_which_outrank_the_requirements": "\n".join(own),
        "other_decisions_of_the_project": "\n".join(other),
    }
    if story is None:
        return {
            "task": f"{task.id} {task.description}",
            "what_a_change_to_this_repository_keeps_to": prompt("existing"),
            **decisions,
        }
    related = _related_stories(task, state)
    siblings = [each for each in state.tasks.values() if each.story == task.story and each.id != task.id]
    later = (
        f"{render.task_line(each)}, of {each.story} {state.backlog.stories[each.story].title}"
        for each in state.tasks.values()
        if each.module == task.module and each.story != task.story and each.unfinished
    )
    set_aside = (
        f"{each.id} {each.title}"
        for each in state.under_way.values()
        if each.module == task.module and each.set_aside and each.unfinished and each.id != task.id
    )
    rules = dict.fromkeys(id for each in (story, *related[:MAX_RELATED_STORIES]) for id in each.rules)
    return {
        "task": f"{task.id} {task.title} (module {task.module})\n{task.description}",
        "its_story": f"{render.story(story)}\nIts rules: {', '.join(story.rules)}",
        "other_stories_that_this_module_serves": render.lines(map(render.story, related), MAX_RELATED_STORIES),
        "business_rules": render.rules(state.backlog.rules[id] for id in rules if id in state.backlog.rules),
        "other_tasks_of_the_story": render.lines(map(render.task_line, siblings), MAX_OTHER_TASKS),
        "open_tasks_of_the_module's_other_stories": render.lines(later, MAX_OTHER_TASKS),
        "blocked_tasks_of_the_module,_whose_code_is_not_here_and_is_not_to_be_redone": render.lines(set_aside),
        "security_requirements_of_the_story": render.security(state.documents.threat_models.get(story.id)),
        **decisions,
    }


def _decisions(task: Task, state: ProjectState, among: Sequence[Decision]) -> tuple[list[str], list[str]]:
    story = state.backlog.stories.get(task.story)
    return decisions_for(among, {task.id, task.story, *(story.rules if story else ())}, task.module)


def _how_it_runs(state: ProjectState) -> str:
    if not (instructions := state.infra.instructions):
        return ""
    run = instructions.run
    app = f" The system starts it with `{run.app.command}`, on PORT {run.app.port}." if run.app else ""
    urls = ", ".join(each.url for each in run.urls)
    return (
        f"`{run.command}`, serving {urls}.{app} Infra wrote the Dockerfile and the README's section on it; keep that."
    )


def _related_stories(task: Task, state: ProjectState) -> list[Story]:
    """Those that the task names, and those that touch its module and have no task there to see to it."""
    named = re.findall(r"\bS\d+\b", f"{task.title} {task.description}")
    seen_to = {other.story for other in state.tasks.values() if other.module == task.module}
    return [
        story
        for id, story in reversed(state.backlog.stories.items())
        if id != task.story and (id in named or (task.module in story.modules and id not in seen_to))
    ]
