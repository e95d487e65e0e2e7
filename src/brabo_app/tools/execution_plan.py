"""The Dev Lead's tools, and the card on which the person decides its plan."""

from brabo_app.roles import render
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team
from brabo_core.agents import developer_of
from brabo_core.events import Event
from brabo_core.flow import backlog_commands, handoffs
from brabo_core.flow.commands import activate_plan
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import QA, QA_SPECIALIST, QA_STRATEGY, agent_thread
from brabo_core.models.cost import Price
from brabo_core.planning.documents import Assessment
from brabo_core.planning.ids import checked_text
from brabo_core.planning.plan import Assignment, Plan, PlanProposed, checked_plan, cost_ceiling
from brabo_core.policy.actions import ActionDecided, ActionKind, Effect
from brabo_core.policy.budgets import DEFAULT_TASK_BUDGET, format_cap, worst_case
from brabo_core.turn.events import Outcome
from brabo_core.turn.prose import Prose

_TOKENS_OF_A_FIRST_CALL = (12_000, 8192)


async def propose_execution_plan(
    tasks: list[Assignment], setup_command: str, test_command: str, rationale: Prose, at: Context[Seat]
) -> ToolOutput:
    """Propose the plan for the person's approval, which ends your turn and starts the developers.

    Args:
        tasks: Every task that has not started, in order.
        setup_command: Installs the dependencies inside the project folder. Empty if there are none.
        test_command: Runs every test of the project.
        rationale: For the person. Cite tasks by title.
    """
    seat, team, key = at.value, at.value.team, f"{at.value.thread} {at.call_id}"
    agents = {QA, QA_STRATEGY, QA_SPECIALIST, *(developer_of(each.module) for each in tasks)}
    models = [team.models.model(team.settings.model_of(agent)) for agent in agents]
    for model in models:
        await model.describe()

    def propose(state: ProjectState) -> list[Event]:
        if state.actions.by_key(key):
            return []
        plan = checked_plan(Plan(tuple(tasks), test_command, setup_command, rationale), state.tasks, state.architecture)
        activation = activate_plan(state, plan)
        proposal = team.effects.proposal(state, key, _card(plan, team, [model.price for model in models]), seat.agent)
        allowed = isinstance(proposal[-1], ActionDecided) and proposal[-1].approved
        return [PlanProposed(plan), *proposal, *(activation if allowed else ())]

    await seat.apply(propose)
    async with team.effects.decided(key):
        return ToolOutput("The plan is approved.", Outcome.FINISHED)


async def create_task(story_id: str, module: str, title: Prose, description: Prose, at: Context[Seat]) -> str:
    """Create a task that the backlog lacks, such as a module's foundation, in a story that lists that module."""
    created = await at.value.create(
        lambda state: backlog_commands.create_task(
            state, story_id, title, description, state.architecture.module(module).name
        )
    )
    return f"Created {created.task}."


async def assess_implementability(story_id: str, implementable: bool, reasons: Prose, at: Context[Seat]) -> str:
    """Record whether a story can be built as the story and the module map stand. It starts AppSec on the story."""
    await at.value.create(
        lambda state: Assessment(state.backlog.story(story_id).id, implementable, checked_text(reasons, "reasons"))
    )
    return "Recorded. AppSec works on it alongside you, so the plan need not wait."


async def ask_architect(request: Prose, at: Context[Seat]) -> str:
    """Ask the Architect to mend the module map or a contract. Then end your turn; you go on once it has."""
    seat = at.value
    await seat.team.log.write(
        lambda state: [handoffs.ask_architect(state, request)],
        agent_thread(seat.session, "architect"),
        seat.agent,
    )
    return "Sent."


def _card(plan: Plan, team: Team, prices: list[Price | None]) -> Effect:
    budget, priced = team.state.budgets.task or DEFAULT_TASK_BUDGET, None not in prices
    ceiling = cost_ceiling(plan.assignments, budget)
    total, developers, qa, each = (
        format_cap(micros, priced=priced) for micros in (ceiling.total, ceiling.developers, ceiling.qa, budget)
    )
    lines = [
        *(_task_line(item, team.state) for item in plan.assignments),
        render.commands(plan.setup_command, plan.test_command),
        f"Ceiling: {total}, of which {developers} for developers and {qa} for QA.",
        f"A task stops to ask at {each}; a module's first, at twice that.",
    ]
    doubted = (each for each in team.state.documents.assessments.values() if not each.implementable)
    lines += [f"The Dev Lead doubts {each.story}: {each.reasons}" for each in doubted]
    if (call := max(worst_case(price, *_TOKENS_OF_A_FIRST_CALL) for price in prices)) > budget:
        lines.append(
            f"One call could take {format_cap(call, priced=priced)}, more than a task's budget, so each task would "
            "stop to ask for more. Run again with a larger --task-budget."
        )
    summary = f"Execution plan: {len(plan.assignments)} task{'s' * (len(plan.assignments) != 1)}"
    return Effect(
        ActionKind.EXECUTION_PLAN,
        summary=summary,
        detail="\n".join(
            [
                *lines,
                plan.rationale,
                "`brabo backlog` shows the stories, their security requirements and the decisions.",
            ]
        ),
        amount=ceiling.total,
    )


def _task_line(item: Assignment, state: ProjectState) -> str:
    after = ", ".join(state.architecture.modules[item.module].depends_on)
    return f"{item.task_id} [{item.module}{after and f', after {after}'}] {state.tasks[item.task_id].title}"


TOOLS = (
    Tool.of(propose_execution_plan),
    Tool.of(create_task),
    Tool.of(assess_implementability),
    Tool.of(ask_architect),
)
