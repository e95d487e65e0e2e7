"""Starting and stopping the project's sandbox, and keeping its app on the latest trunk."""

from contextlib import suppress

from attrs import evolve

from brabo_app.work.effects import Denied
from brabo_app.work.team import Team
from brabo_core.errors import InfraError
from brabo_core.planning.infra import App, Run
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import APP_WATCH_SECONDS, Broker, BrokerCapabilities, Network, PublishedPort
from brabo_core.sandbox.lifecycle import AppRestarted

_APP = "app"


async def start_sandbox(team: Team, _: str) -> None:
    """Denying the network starts the sandbox without it. What the person has decided is not asked again."""
    image, broker = team.state.architecture.image, team.sandbox.broker
    assert image
    before = team.state.site.sandbox  # a pull takes long, and what the person does meanwhile holds
    can = broker.capabilities if broker else BrokerCapabilities(images=False, resource_limits=False)
    ignored = ("image",) * (not can.images) + ("resources",) * (not can.resource_limits)
    started = evolve(team.state.site.start(image), runs_app=can.ports, unconfined=not broker, ignored=ignored)
    start = Effect(ActionKind.CONTAINER_START, started.image, f"Start the sandbox for {started.image}")
    async with team.effects.perform("sandbox", start):
        wanted = image.network is Network.EGRESS and started.network is Network.NONE
        if wanted and not started.refused and broker:
            grant = Effect(ActionKind.NETWORK, summary="Let the sandbox reach the network", detail=image.rationale)
            try:
                async with team.effects.perform("network", grant):
                    started = evolve(started, network=Network.EGRESS)
            except Denied:
                started = evolve(started, refused=True)
        await team.sandbox.try_out(started)
        await team.log.write(lambda state: [started] if state.site.wanted and state.site.sandbox == before else [])


async def stop_sandbox(team: Team, by: str, *, remove: bool) -> None:
    await team.log.write(lambda state: [state.site.stop(remove=remove)], actor=by)
    await team.sandbox.remove_all()


async def restart_app(team: Team, _: str = "") -> None:
    """A failure only tells: the folder is never moved back."""
    instructions, broker, sandbox = team.state.infra.instructions, team.sandbox.broker, team.state.site.sandbox
    changes, name = team.state.site.app_changes, f"{team.places.project}-{_APP}"
    try:
        if not (instructions and instructions.run.app):
            outcome = AppRestarted("no_app")
        elif not (broker and broker.capabilities.ports):
            outcome = AppRestarted("unsupported")
        elif not (sandbox and sandbox.network is Network.EGRESS):
            outcome = AppRestarted("no_network")  # with none, no port can be published
        else:
            outcome = await _relaunch(team, broker, name, instructions.run, instructions.run.app)
    except Denied:
        outcome = AppRestarted("denied")
    except InfraError as error:
        if error.code.startswith(("store_", "lock_", "runner_")):
            raise
        outcome = AppRestarted("no_sandbox" if error.code in ("no_sandbox", "sandbox_stopped") else "start_failed")
    if broker and not (outcome.outcome == "running" and team.state.site.running):
        with suppress(InfraError):  # the next sweep gets it
            await broker.remove(name)
    await team.log.record(evolve(outcome, changes=changes))


async def _relaunch(team: Team, broker: Broker, name: str, run: Run, app: App) -> AppRestarted:
    """On a copy of the trunk, so that what agents wrote never runs in the person's own folder."""
    commands = team.state.execution.commands
    setup = commands.setup if commands else ""
    async with team.effects.perform(_APP, Effect(ActionKind.TERMINAL, f"{setup}\n{app.command}".strip())):
        await broker.remove(name)
        folder = (await team.repository.check_out(_APP, await team.sync_trunk())).path
        ports = (PublishedPort(run.published_port, app.port),)
        await broker.start(evolve(team.sandbox.spec(name, folder), ports=ports, services=team.sandbox.services))
        prepared = setup and await broker.run(name, team.sandbox.command(setup, folder, team.settings.suite_timeout))
        if prepared and prepared.exit_code != 0:
            return AppRestarted("setup_failed", prepared.exit_code)
        command = team.sandbox.command(app.command, folder, APP_WATCH_SECONDS)
        env = {"PORT": str(app.port), "APP_PORT": str(run.published_port)}
        exit_code = await broker.restart_app(name, evolve(command, env=env))
    return AppRestarted("running") if exit_code is None else AppRestarted("app_exited", exit_code)
