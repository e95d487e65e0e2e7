"""The system's own steps between the planning agents' turns."""

from attrs import evolve

from brabo_app.work.effects import Denied
from brabo_app.work.team import Team
from brabo_core.flow.commands import autopilot_step
from brabo_core.flow.events import HandoffAccepted, RepositoryOpened, SandboxStarted
from brabo_core.flow.stages import next_agent, standings
from brabo_core.planning.questions import AUTOPILOT
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network


async def hand_off(team: Team, to: str) -> None:
    await team.log.write(lambda state: [HandoffAccepted(to)] if next_agent(state, standings(state)) == to else [])


async def autopilot(team: Team, _: str) -> None:
    await team.log.write(autopilot_step, actor=AUTOPILOT)


async def open_repository(team: Team, _: str) -> None:
    await team.log.record(RepositoryOpened(await team.repository.open(team.settings.trunk or None)))


async def start_sandbox(team: Team, _: str) -> None:
    """Denying the network starts the sandbox without it. What the person has decided is not asked again."""
    image, running = team.state.architecture.image, team.state.sandbox
    assert image
    start = Effect(ActionKind.CONTAINER_START, image.image, f"Start the sandbox for {image.image}")
    async with team.effects.perform("sandbox", start):
        started = SandboxStarted(image.image, image.version, Network.NONE)
        if running:
            started = evolve(started, network=running.network, refused=running.refused)
        wanted = image.network is Network.EGRESS and started.network is Network.NONE
        if wanted and not started.refused and team.sandbox.broker:
            grant = Effect(ActionKind.NETWORK, summary="Let the sandbox reach the network", detail=image.rationale)
            try:
                async with team.effects.perform("network", grant):
                    started = evolve(started, network=Network.EGRESS)
            except Denied:
                started = evolve(started, refused=True)
        await team.sandbox.start(started)
        await team.log.record(started)
