"""What each agent is told when it is handed work, so that it need not go looking."""

import re
from collections.abc import Sequence

from brabo_app.roles import render
from brabo_core.delivery.tasks import Task
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story
from brabo_core.planning.decisions import decisions_for
from brabo_core.planning.questions import Question
from brabo_core.ports.repository import Changes
from brabo_core.text import keep_head_and_tail

MAX_DIFF_CHARACTERS = 60_000
MAX_OTHER_TASKS = 20
MAX_RELATED_STORIES = 8
MAX_RFCS = 5
MAX_THREAT_MODELS = 20
MAX_FILES = 100


def kickoff(agent: str, state: ProjectState, files: Sequence[str]) -> str:
    assert state.session
    designs, image = agent in ("architect", "infra", "dev-lead"), state.architecture.image
    routing = state.infra.routing if agent == "infra" else None
    return render.sections(
        brief=state.session.brief,
        business_rules="" if agent in ("infra", "dev-lead") else render.rules(state.backlog.rules.values()),
        rules_that_still_need_a_story=render.lines(state.uncovered) if agent == "po" and state.backlog.stories else "",
        decisions=render.decisions(state),
        backlog="" if agent in ("creative", "infra") else render.backlog(state),
        prototype=render.prototype(state.documents.prototype) if agent in ("ux-designer", "architect") else "",
        proposals_from_staff=render.lines(map(render.rfc, state.documents.rfcs[::-1]), MAX_RFCS)
        if agent == "architect"
        else "",
        module_map=render.modules(state.architecture.modules.values()) if designs else "",
        contracts=render.contracts(state.architecture.contracts.values()) if designs else "",
        image=f"{image.image}, network {image.network}: {image.rationale}" if designs and image else "",
        routed_to_you=render.lines([*(f"{r.module}: {r.image}" for r in routing.routes), routing.notes])
        if routing
        else "",
        security_requirements=_security_of_all(state) if agent == "infra" else "",
        commands_of_the_last_plan=render.commands(state.plan) if designs and state.plan else "",
        repository=(render.lines(files, MAX_FILES) or "It has no code yet.") if designs else "",
    )


def background(state: ProjectState) -> str:
    """For an agent that has no kickoff."""
    return (
        render.sections(brief_of_the_project=state.session.brief) if state.session else "There is no project here yet."
    )


def threat_model(story: Story, state: ProjectState, files: Sequence[str]) -> str:
    return render.sections(
        story=render.story(story),
        business_rules=render.rules(state.backlog.rules[id] for id in story.rules),
        decisions=render.decisions(state),
        module_map=render.modules(state.architecture.modules.values()),
        contracts=render.contracts(state.architecture.contracts.values(), described=story.modules),
        repository=render.lines(files, MAX_FILES),
    )


def workflows(request: str, state: ProjectState, path: str) -> str:
    stacks = render.lines(f"{each.name}: {each.stack}" for each in state.architecture.modules.values())
    return render.sections(request=request, path_of_the_workflow=path, stacks=stacks)


def _security_of_all(state: ProjectState) -> str:
    return render.lines(filter(None, map(render.security, state.documents.threat_models.values())), MAX_THREAT_MODELS)


def answers(questions: Sequence[Question], state: ProjectState) -> str:
    answered = (f"{each.id} {each.title}\nAnswer: {state.questions.answers[each.id]}" for each in questions)
    return "The person has answered. Record what follows from it, if anything.\n\n" + "\n\n".join(answered)


def reminder(agent: str, state: ProjectState) -> str:
    return f"The team cannot go on until you record: {'; '.join(owed_by(agent, state))}. Read what has changed first."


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
    own, other = decisions_for(state.questions.decisions, {task.id, story.id, *story.rules}, task.module)
    return {
        "task": f"{task.id} {task.title} (module {task.module})\n{task.description}",
        "its_story": render.story(story),
        "other_stories_that_this_module_serves": render.lines(map(render.story, related), MAX_RELATED_STORIES),
        "business_rules": render.rules(state.backlog.rules[id] for id in rules if id in state.backlog.rules),
        "other_tasks_of_the_story_and_module": render.lines(others, MAX_OTHER_TASKS),
        "security_requirements_of_the_story": render.security(state.documents.threat_models.get(story.id)),
        "decisions_for_this_task_and_module,_which_outrank_the_requirements": "\n".join(own),
        "other_decisions_of_the_project": "\n".join(other),
        "prototype": render.prototype(state.documents.prototype),
        "how_the_product_must_run": _how_it_runs(state),
        "modules": render.modules(architecture.modules.values()),
        "contracts": render.contracts(architecture.contracts.values(), described=in_full),
    }


def _how_it_runs(state: ProjectState) -> str:
    if not (instructions := state.infra.instructions):
        return ""
    urls = ", ".join(each.url for each in instructions.run.urls)
    return f"`{instructions.run.command}`, serving {urls}. Infra wrote the Dockerfile and the README's section on it."


def _related_stories(task: Task, state: ProjectState) -> list[Story]:
    """Those that the task names, and those that touch its module and have no task there to see to it."""
    named = re.findall(r"\bS\d+\b", f"{task.title} {task.description}")
    seen_to = {other.story for other in state.tasks.values() if other.module == task.module}
    return [
        story
        for id, story in reversed(state.backlog.stories.items())
        if id != task.story and (id in named or (task.module in story.modules and id not in seen_to))
    ]
