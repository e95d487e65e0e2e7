"""The tools for rules, stories and tasks."""

from typing import Annotated, Literal

from attrs import evolve

from brabo_app.roles import render
from brabo_app.tools.tool import Context, Sourced, Tool
from brabo_app.views.metrics import metrics
from brabo_app.work.searching import warn_of_duplicate
from brabo_app.work.seat import Seat
from brabo_core.events import Event
from brabo_core.flow import backlog_commands, handoffs
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.backlog import RuleRetired, Story
from brabo_core.turn.prose import NO_TEXT, Prose

_Count = Annotated[int, {"minimum": 0}]


async def list_business_rules(at: Context[Seat], skip: _Count = 0) -> Sourced:
    """The current business rules, 200 at a time."""
    text = render.rules(list(at.value.team.state.backlog.rules.values())[skip:])
    return Sourced(text or "There is none.", ["the business rules"])


async def read_product_metrics(at: Context[Seat]) -> Sourced:
    """The funnel from rules to merges, the lead time and the cost per task."""
    return Sourced(metrics(at.value.team.state).render(), ["the product metrics"])


async def retire_business_rule(
    rule_id: str, reason: Prose, at: Context[Seat], replaced_by: str = "", question_id: str = ""
) -> str:
    """Retire a rule, citing its replacement or an answered question. Its stories switch to the replacement."""

    def retire(state: ProjectState) -> list[Event]:
        retired = backlog_commands.retire_rule(state, rule_id, reason, replaced_by, question_id)
        return [retired, *backlog_commands.superseding(state, retired)]

    seat = at.value
    retired, *_ = await seat.apply(retire)
    if isinstance(retired, RuleRetired) and seat.agent != "po":
        await seat.team.log.write(
            lambda state: handoffs.rule_replaced(state, retired), agent_thread(seat.session, "po")
        )
    return "Retired."


async def read_backlog(at: Context[Seat], skip: _Count = 0) -> Sourced:
    """The current rules, stories, tasks, architecture and plan, which change outside this conversation.

    Args:
        skip: Stories to pass over; 200 are shown at a time.
    """
    state, technical = at.value.team.state, at.value.agent not in ("po", "ux-designer")
    plan = (state.proposed_plan or state.plan) if technical else None
    text = render.sections(
        business_rules=render.rules(state.backlog.rules.values()),
        rules_with_no_story=render.lines(state.uncovered),
        backlog=render.backlog(state, skip) or "It is empty.",
        module_map=render.modules(state.architecture.modules.values()),
        contracts=render.contracts(state.architecture.contracts.values()) if technical else "",
        latest_plan=f"{render.commands(plan.setup_command, plan.test_command)}\n{plan.rationale}" if plan else "",
    )
    return Sourced(text, ["the backlog"])


async def create_epic(title: Prose, at: Context[Seat]) -> str:
    """Create an epic, which groups stories."""
    return f"Created {(await at.value.create(lambda state: state.backlog.create_epic(title))).id}."


async def create_story(
    epic_id: str,
    title: Prose,
    description: Prose,
    rule_ids: tuple[str, ...],
    requirements: tuple[Prose, ...],
    definition_of_ready: tuple[Prose, ...],
    definition_of_done: tuple[Prose, ...],
    at: Context[Seat],
    nonfunctional: tuple[Prose, ...] = (),
) -> str:
    """Create a story. It can be ready only when each required list has an item.

    Args:
        nonfunctional: Its performance or security requirements, if any. They get a reviewer of their own.
    """
    draft = Story("", epic_id, title, description, rule_ids, requirements, definition_of_ready, definition_of_done)
    story = await at.value.create(lambda state: state.backlog.create_story(evolve(draft, nonfunctional=nonfunctional)))
    lacks = f" It lacks {', '.join(story.lacks)}: use complete_story." if story.lacks else ""
    team = at.value.team
    alike = await warn_of_duplicate(team, story, list(team.state.backlog.stories.values()), at.value.agent)
    return f"Created {story.id}.{lacks}{alike}"


async def complete_story(
    story_id: str,
    at: Context[Seat],
    rule_ids: tuple[str, ...] = (),
    requirements: tuple[Prose, ...] = (),
    definition_of_ready: tuple[Prose, ...] = (),
    definition_of_done: tuple[Prose, ...] = (),
    question_id: str = "",
) -> str:
    """Replace the lists that you send. For a ready story, question_id cites an answer or a newly asked-for rule."""
    lists = {
        "requirements": requirements,
        "definition_of_ready": definition_of_ready,
        "definition_of_done": definition_of_done,
    }
    return _changed(
        await at.value.apply(
            lambda state: backlog_commands.update_story(state, story_id, question_id, rules=rule_ids, **lists)
        )
    )


async def update_story(
    story_id: str, at: Context[Seat], title: Prose = NO_TEXT, description: Prose = NO_TEXT, question_id: str = ""
) -> str:
    """Correct a story's title or description. A ready story needs the id of an answered question."""
    texts = {"title": title, "description": description}
    return _changed(
        await at.value.apply(lambda state: backlog_commands.update_story(state, story_id, question_id, **texts))
    )


async def archive_story(story_id: str, reason: Prose, at: Context[Seat]) -> str:
    """Take a draft story, with its tasks, out of the backlog."""
    await at.value.create(lambda state: backlog_commands.archive_story(state, story_id, reason))
    return "Archived."


async def create_task(story_id: str, title: Prose, description: Prose, at: Context[Seat]) -> str:
    """Create a task of a story: one pull request's worth of work."""
    created = await at.value.create(lambda state: backlog_commands.create_task(state, story_id, title, description))
    return f"Created {created.task}."


async def update_task(
    task_id: str, at: Context[Seat], title: Prose = NO_TEXT, description: Prose = NO_TEXT, question_id: str = ""
) -> str:
    """Correct a task that has not started. One of a ready story needs the id of an answered question."""
    return _changed(
        await at.value.apply(
            lambda state: backlog_commands.update_task(state, task_id, title, description, question_id)
        )
    )


async def offer_handoff(to: Literal["ux-designer"], reason: Prose, at: Context[Seat]) -> str:
    """Suggest to the person that UX design the screens before the Architect starts."""
    offered = await at.value.apply(lambda state: handoffs.offer(state, to, reason))
    return "Offered." if offered else f"{to} is already offered or active."


def _changed(events: object) -> str:
    return "Corrected." if events else "Nothing changed: it already says that."


READ_BACKLOG = Tool.of(read_backlog, read_only=True)
UPDATE_TASK = Tool.of(update_task, records="task correction")
RULE_TOOLS = (Tool.of(list_business_rules, read_only=True), Tool.of(retire_business_rule, records="retired rule"))
PO_TOOLS = (
    Tool.of(create_epic, records="epic"),
    Tool.of(create_story, records="story"),
    Tool.of(create_task, records="task"),
    Tool.of(complete_story, records="story correction"),
    Tool.of(update_story, records="story correction"),
    Tool.of(archive_story, records="archived story"),
    UPDATE_TASK,
    Tool.of(offer_handoff),
    Tool.of(read_product_metrics, read_only=True),
)
