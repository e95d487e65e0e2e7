"""The tools for rules, questions and the backlog."""

from typing import Any, Literal

from attrs import frozen

from brabo_app.roles import render
from brabo_app.tools.schema import schema_of
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.tools.values import build, builder_of
from brabo_app.work.seat import Seat
from brabo_core.flow import commands
from brabo_core.planning.questions import record_decision
from brabo_core.turn.arguments import coerce_arguments
from brabo_core.turn.prose import Prose


@frozen
class _Rule:
    title: Prose
    description: Prose


@frozen
class _Decision:
    context: Prose
    options: list[Prose]
    choice: Prose
    consequences: Prose


async def emit_artifact(
    type: Literal["business_rule", "decision_record"], payload: dict[str, Any], at: Context[Seat]
) -> ToolOutput:
    """Record a business rule or a decision.

    Args:
        payload: For business_rule: {title, description}. For decision_record: {context, options: [...], choice,
            consequences}; developers are shown its context and choice.
    """
    shape = _Rule if type == "business_rule" else _Decision
    item = build(coerce_arguments(payload, schema_of(shape)), builder_of(shape), "payload")
    if isinstance(item, _Rule):
        rule = await at.value.create(lambda state: state.backlog.record_rule(item.title, item.description))
        return ToolOutput(f"Recorded {rule.id}.", records="business rule")
    await at.value.create(lambda _: record_decision(item.context, item.options, item.choice, item.consequences))
    return ToolOutput("Recorded.", records="decision")


async def declare_open_question(question: Prose, at: Context[Seat], suggestion: Prose = Prose("")) -> str:  # noqa: B008
    """Ask the person what you cannot decide.

    Args:
        question: One question, up to 500 characters.
        suggestion: The answer that you recommend, up to 300 characters. Give one whenever you can.
    """
    asked = await at.value.create(lambda state: state.questions.declare(question, suggestion, at.value.agent))
    return f"Asked as {asked.id}. The answer comes after your turn."


async def create_epic(title: Prose, at: Context[Seat]) -> str:
    """Create an epic, which groups stories."""
    return f"Created {(await at.value.create(lambda state: state.backlog.create_epic(title))).id}."


async def create_story(
    epic_id: str,
    title: Prose,
    description: Prose,
    rule_ids: list[str],
    requirements: list[Prose],
    definition_of_ready: list[Prose],
    definition_of_done: list[Prose],
    at: Context[Seat],
) -> str:
    """Create a story. Each list needs at least one item."""
    story = await at.value.create(
        lambda state: state.backlog.create_story(
            epic_id,
            title,
            description,
            rules=rule_ids,
            requirements=requirements,
            definition_of_ready=definition_of_ready,
            definition_of_done=definition_of_done,
        )
    )
    return f"Created {story.id}."


async def create_task(story_id: str, title: Prose, description: Prose, at: Context[Seat]) -> str:
    """Create a task of a story: one pull request's worth of work."""
    created = await at.value.create(lambda state: commands.create_task(state, story_id, title, description))
    return f"Created {created.task}."


async def read_backlog(at: Context[Seat]) -> str:
    """The current rules, stories, tasks and module map. They change outside this conversation."""
    state = at.value.team.state
    return render.sections(
        business_rules=render.rules(state.backlog.rules.values()),
        rules_with_no_story=", ".join(state.backlog.uncovered),
        backlog=render.backlog(state) or "It is empty.",
        module_map=render.modules(state.architecture.modules.values()),
    )


EMIT_ARTIFACT = Tool.of(emit_artifact, records="artifact")
DECLARE_OPEN_QUESTION = Tool.of(declare_open_question, records="open question")
CREATE_EPIC = Tool.of(create_epic, records="epic")
CREATE_STORY = Tool.of(create_story, records="story")
CREATE_TASK = Tool.of(create_task, records="task")
READ_BACKLOG = Tool.of(read_backlog, read_only=True)
