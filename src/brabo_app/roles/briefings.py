"""What each planning agent is told when it is handed work, so that it need not go looking."""

from collections.abc import Sequence

from brabo_app.roles import render
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import Story
from brabo_core.planning.questions import Question

MAX_RFCS = 5
MAX_THREAT_MODELS = 20


def kickoff(agent: str, state: ProjectState, files: Sequence[str]) -> str:
    assert state.session
    designs, image = agent in ("architect", "infra", "dev-lead"), state.architecture.image
    routing, commands = state.infra.routing if agent == "infra" else None, state.execution.commands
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
    return f"The team cannot go on until you record: {'; '.join(owed_by(agent, state))}. Read what has changed first."
