"""The Architect's tools."""

from pathlib import Path

from brabo_app.roles import render
from brabo_app.tools.tool import Context, Sourced, Tool
from brabo_app.work.proposals import open_proposal
from brabo_app.work.seat import Seat
from brabo_core.delivery.edits import encoded
from brabo_core.flow import design_commands, handoffs
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.architecture import Contract, Module
from brabo_core.planning.c4 import Outsider, draw_c4
from brabo_core.planning.ids import checked_text, checked_title
from brabo_core.planning.infra import Route
from brabo_core.planning.proposals import ADR_FOLDER, Proposal, adr_text
from brabo_core.planning.routes import undeclared_routes
from brabo_core.ports.broker import Network, Resources
from brabo_core.turn.prose import Prose
from brabo_core.values import frozen

_MAX_ROUTE_WARNINGS = 10


@frozen
class _StoryModules:
    story_id: str
    modules: list[str]


async def create_module_map(modules: list[Module], at: Context[Seat]) -> str:
    """Record the whole module map, replacing any earlier one. Names are lower case; dependencies form no cycle."""
    await at.value.apply(
        lambda state: [*design_commands.replace_module_map(state, modules), *design_commands.void_plan(state)]
    )
    await _tell_dev_lead(at.value, "module map")
    return _recorded(at)


async def assign_story_modules(stories: list[_StoryModules], at: Context[Seat]) -> str:
    """Say which modules of the map each story touches."""
    await at.value.apply(
        lambda state: design_commands.assign_modules(state, {each.story_id: each.modules for each in stories})
    )
    return _recorded(at)


async def declare_module_contracts(contracts: list[Contract], at: Context[Seat]) -> str:
    """Record what every module exposes, replacing all earlier contracts. A signature takes up to 300 characters."""
    await at.value.apply(
        lambda state: [state.architecture.declare_contracts(contracts), *design_commands.void_plan(state)]
    )
    await _tell_dev_lead(at.value, "contracts")
    missing = undeclared_routes(at.value.team.state.backlog.stories.values(), contracts)
    warning = f"\nThe stories cite routes that no contract declares:\n{render.lines(missing, _MAX_ROUTE_WARNINGS)}"
    return _recorded(at) + (warning if missing else "")


async def choose_project_image(
    image: str, network: Network, rationale: Prose, at: Context[Seat], resources: Resources | None = None
) -> str:
    """Decide the image that it would ship on, such as python:3.12-slim, and whether commands reach the network."""
    chosen = await at.value.create(lambda state: state.architecture.choose_image(image, network, rationale, resources))
    kept = [name for name in at.value.team.state.site.drift(chosen) if name != "network"]
    remarks = [
        "With no network, nothing can be installed." if network is Network.NONE else "",
        f"The sandbox keeps its {' and '.join(kept)} until the person recreates it." if kept else "",
    ]
    return " ".join(filter(None, [_recorded(at), *remarks]))


async def route_modules_to_infra(routes: list[Route], notes: Prose, at: Context[Seat]) -> str:
    """Bring in Infra, for a Dockerfile, a compose file and CI. Give each module that is deployed a candidate image.

    Args:
        notes: What Infra cannot guess: the command that starts it, its port, its variables and its data.
    """
    await at.value.create(lambda state: design_commands.route_modules(state, routes, notes))
    return "Recorded. Infra follows you."


async def create_c4_diagram(system: Prose, outsiders: list[Outsider], at: Context[Seat]) -> str:
    """Draw the system among those who deal with it. The containers come from the module map."""
    await at.value.create(lambda state: draw_c4(state.architecture, system, outsiders))
    return "Recorded."


async def propose_adr(
    title: Prose,
    context: Prose,
    decision: Prose,
    consequences: Prose,
    at: Context[Seat],
    supersedes: str = "",
    revises: str = "",
) -> str:
    """Open a pull request with an ADR, for the person to merge.

    Args:
        supersedes: The slug of the merged ADR that it replaces. Read list_proposed_adrs and list_open_questions first.
        revises: The id of your ADR that is open or was sent back, of which this is a new version.
    """
    team, name, decided = at.value.team, checked_title(title), checked_text(decision, "decision")
    parts = checked_text(context, "context"), checked_text(consequences, "consequences")

    async def compose(trunk: Path) -> tuple[Proposal, dict[str, bytes]]:
        names = [
            path.removeprefix(f"{ADR_FOLDER}/")
            for path in await team.files.list(trunk)
            if path.startswith(f"{ADR_FOLDER}/")
        ]
        draft = team.state.proposals.draft_adr(name, decided, supersedes, revises, names)
        return draft, {f"{ADR_FOLDER}/{draft.slug}.md": encoded(adr_text(draft, *parts, team.language))}

    opened = await open_proposal(at.value, at.call_id, compose)
    return f"{opened.id} is open as PR #{opened.pull_request}. It holds only once the person has merged it."


async def list_proposed_adrs(at: Context[Seat]) -> Sourced:
    """Every ADR, with its slug and whether it is open, merged or superseded."""
    return Sourced(render.adrs(at.value.team.state) or "No ADR has been proposed.", ["the ADRs"])


async def _tell_dev_lead(seat: Seat, what: str) -> None:
    thread = agent_thread(seat.session, "dev-lead")
    await seat.team.log.write(lambda state: handoffs.architecture_changed(state, what), thread, seat.agent)


def _recorded(at: Context[Seat]) -> str:
    if (turn := at.value.transcript.turn) and len(turn.unanswered) > 1:  # its next call may record the rest
        return "Recorded."
    owed = owed_by("architect", at.value.team.state)
    return f"Recorded. Not recorded yet: {'; '.join(owed)}." if owed else "Recorded. Your part is complete."


LIST_ADRS = Tool.of(list_proposed_adrs, read_only=True)
TOOLS = (
    Tool.of(create_module_map, records="module map"),
    Tool.of(assign_story_modules, records="module assignment"),
    Tool.of(declare_module_contracts, records="contract set"),
    Tool.of(choose_project_image, records="image decision"),
    Tool.of(route_modules_to_infra, records="module routing"),
    Tool.of(create_c4_diagram, records="C4 diagram"),
    Tool.of(propose_adr, records="ADR"),
    LIST_ADRS,
)
