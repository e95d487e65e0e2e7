"""From the brief to a running sandbox and an approved plan."""

from collections.abc import Sequence
from contextlib import suppress

from brabo_app.roles import briefings
from brabo_app.roles.roles import PLANNERS
from brabo_app.work.effects import Denied
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team
from brabo_app.work.turns import take_turn
from brabo_core.events import Event
from brabo_core.flow.commands import autopilot_step
from brabo_core.flow.events import HandoffAccepted, RepositoryOpened, SandboxStarted
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.stages import next_agent, standings
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.questions import AnswersDelivered
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network


async def converse(team: Team, agent: str) -> None:
    state, role = team.state, PLANNERS[agent]
    thread, checkout, files = state.thread_of(agent), None, []
    if role.reads_code:
        checkout = (await team.repository.check_out(f"read-{agent}", await team.repository.sync())).path
        files = [path for path in await team.files.list(checkout) if path != ".gitignore"]

    def prompt() -> tuple[str, Sequence[Event]]:
        if not thread.started:
            return briefings.kickoff(agent, state, files), ()
        if unread := state.questions.unread_by(agent):
            return briefings.answers(unread, state), [AnswersDelivered(tuple(each.id for each in unread))]
        return ("" if thread.mailbox.waiting or thread.fell_short else briefings.reminder(agent, state)), ()

    seat = Seat(team, agent, agent_thread(state.session_id, agent), checkout if files else None)
    facts = await team.sandbox.describe() if role.reads_code else ""
    await take_turn(
        seat, role, None if thread.in_mid_turn else prompt, facts=facts, missing=lambda: owed_by(agent, state)
    )
    if checkout:
        await team.repository.remove(f"read-{agent}")


async def hand_off(team: Team, to: str) -> None:
    await team.log.write(lambda state: [HandoffAccepted(to)] if next_agent(standings(state)) == to else [])


async def autopilot(team: Team, _: str) -> None:
    await team.log.write(autopilot_step, actor="autopilot")


async def open_repository(team: Team, _: str) -> None:
    await team.log.record(RepositoryOpened(await team.repository.open(team.settings.trunk or None)))


async def start_sandbox(team: Team, _: str) -> None:
    """Denying the network starts the sandbox without it. What the person has granted is not asked again."""
    image, running = team.state.architecture.image, team.state.sandbox
    assert image
    start = Effect(ActionKind.CONTAINER_START, image.image, f"Start the sandbox for {image.image}")
    async with team.effects.perform("sandbox", start):
        network = running.network if running else Network.NONE
        if image.network is Network.EGRESS and network is Network.NONE and team.sandbox.broker:
            grant = Effect(ActionKind.NETWORK, summary="Let the sandbox reach the network", detail=image.rationale)
            with suppress(Denied):
                async with team.effects.perform("network", grant):
                    network = Network.EGRESS
        await team.sandbox.start(started := SandboxStarted(image.image, image.version, network))
        await team.log.record(started)
