"""What each planning agent is told when it is handed work, so that it need not go looking."""

from collections.abc import Sequence

from brabo_app.roles import render
from brabo_app.roles.role import prompt
from brabo_core.delivery.tasks import TaskStatus
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story
from brabo_core.planning.questions import Question

MAX_RFCS = 5
MAX_THREAT_MODELS = 20
MAX_OUTDATED_STORIES = 20


def kickoff(agent: str, state: ProjectState, files: Sequence[str]) -> str:
    assert state.session
    designs, image = agent in ("architect", "infra", "dev-lead"), state.architecture.image
    routing, commands = state.infra.routing if agent == "infra" else None, state.execution.commands
    return render.sections(
        brief=state.session.brief,
        business_rules="" if agent in ("infra", "dev-lead") else render.rules(state.backlog.rules.values()),
        **(_to_cover(state) if agent == "po" and state.backlog.stories else {}),
        decisions=render.decisions(state),
        backlog="" if agent in ("creative", "infra") else render.backlog(state),
        prototype=render.prototype(state.documents.prototype) if agent in ("ux-designer", "architect") else "",
        proposals_from_staff=render.lines(map(render.rfc, state.documents.rfcs[::-1]), MAX_RFCS)
        if agent == "architect"
        else "",
        module_map=render.modules(state.architecture.modules.values()) if designs else "",
        contracts=render.contracts(state.architecture.contracts.values()) if designs else "",
        rules_for_any_routes_that_your_contracts_declare=prompt("routes") if agent == "architect" else "",
        image=f"{image.image}, network {image.network}: {image.rationale}" if designs and image else "",
        routed_to_you=render.lines([*(f"{r.module}: {r.image}" for r in routing.routes), routing.notes])
        if routing
        else "",
        security_requirements=_security_of_all(state) if agent == "infra" else "",
        commands_so_far=render.commands(commands.setup, commands.test) if designs and commands else "",
        repository=(render.files(files) or "It has no code yet.") if designs else "",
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
        repository=render.files(files),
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
    """With what the debt is about, which may be newer than anything that the agent has been told."""
    news = _NEWS[agent](state) if agent in _NEWS else {}
    owed = f"The team cannot go on until you record: {'; '.join(owed_by(agent, state))}."
    return "\n\n".join(filter(None, [owed, render.sections(**news)]))


def _to_cover(state: ProjectState) -> dict[str, str]:
    replaces, rules = render.replacements(state), {id: state.backlog.rules[id] for id in state.uncovered}
    outdated = (each for each in state.backlog.stories.values() if rules.keys() & each.rules)
    return {
        "rules_that_still_need_a_story": render.lines(
            f"{id} {rule.title}{replaces.get(id, '')}: {rule.description}" for id, rule in rules.items()
        ),
        "stories_written_for_the_rules_that_those_replace": render.lines(
            map(render.story, outdated), MAX_OUTDATED_STORIES
        ),
    }


def _to_place(state: ProjectState) -> dict[str, str]:
    open = {task.story for task in state.tasks.values() if task.unfinished}
    unplaced = [each for each in state.backlog.stories.values() if each.id in open and not each.modules]
    rules = dict.fromkeys(id for each in unplaced for id in each.rules)
    return {
        "stories_to_place,_and_to_mend_the_contracts_for": render.stories(unplaced, state),
        "their_rules": render.rules(state.backlog.rules[id] for id in rules),
    }


def _to_plan(state: ProjectState) -> dict[str, str]:
    waiting = {task.story for task in state.tasks.values() if task.status is TaskStatus.TODO}
    stories = (each for each in state.backlog.stories.values() if each.id in waiting)
    return {"stories_with_tasks_that_have_not_started": render.stories(stories, state)}


_NEWS = {"po": _to_cover, "architect": _to_place, "dev-lead": _to_plan}
