"""The system's own steps between the agents' turns."""

from brabo_app.work.team import Team
from brabo_core.delivery.stacks import TELLING_FILES, find_stack
from brabo_core.flow import changes
from brabo_core.flow.claiming import due_claims
from brabo_core.flow.commands import autopilot_step
from brabo_core.flow.events import RepositoryOpened
from brabo_core.flow.handoffs import hand_off_in_turn
from brabo_core.flow.notices import Notice, next_notice
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.questions import AUTOPILOT


async def hand_off(team: Team, to: str) -> None:
    await team.log.write(lambda state: hand_off_in_turn(state, to))


async def autopilot(team: Team, _: str) -> None:
    await team.log.write(autopilot_step, actor=AUTOPILOT)


async def open_repository(team: Team, _: str) -> None:
    trunk = await team.repository.open(team.settings.trunk or None)
    if team.host.remote:  # a new folder takes the host's history, and its default branch's name
        await team.host.follow_trunk()
        trunk = await team.repository.open(team.settings.trunk or None)
    await team.log.record(RepositoryOpened(trunk))


async def prepare_change(team: Team, _: str) -> None:
    await team.sync_trunk()
    listing = await team.repository.listing()
    telling = [path for path in TELLING_FILES if path in listing]
    contents = await team.repository.contents([listing[path] for path in telling])
    stack = find_stack(listing, dict(zip(telling, contents, strict=True)))
    await team.log.write(lambda state: changes.prepare(state, stack) if changes.needs_preparing(state) else [])


async def notify(team: Team, _: str) -> None:
    def due_notice(state: ProjectState) -> Notice | None:
        return next_notice(state, can_claim=bool(due_claims(state)))

    if notice := due_notice(team.state):
        thread = notice.agent and agent_thread(team.state.session_id, notice.agent)
        await team.log.write(lambda state: notice.events if due_notice(state) == notice else [], thread)
