"""Where a project's commands run, and the policy over them."""

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

import anyio
from attrs import evolve

from brabo_app.log.project import ProjectLog
from brabo_app.project.base import PERSON, By, ProjectBase, developer, maintainer
from brabo_app.views.sandbox import SandboxView, sandbox
from brabo_core.errors import InfraError, Refusal
from brabo_core.flow.due import Work, WorkKind
from brabo_core.policy.access import Access, as_person
from brabo_core.policy.actions import ActionKind, Effect, Judgement
from brabo_core.sandbox import runners

if TYPE_CHECKING:
    from brabo_core.policy.judge import Policy
    from brabo_core.ports.remote import Terminal


class Sandboxing(ProjectBase):
    async def sandbox(self) -> SandboxView:
        return sandbox((await self._open(must_exist=False)).state, self._wiring.settings.sandbox)

    async def set_network(self, granted: bool, *, by: By = PERSON) -> None:
        """It holds from each job's next command on. The app loses it at once."""
        await self._decide(lambda state: [state.site.set_network(granted)], maintainer(by))
        team = self._team(await self._open())
        if team.state.site.app and team.machine.reachable:
            await self.restart_app(by=by)

    async def stop_sandbox(self, *, remove: bool = False, by: By = PERSON) -> None:
        """End its commands and its app. No task is claimed and no command runs until it is started again."""
        from brabo_app.work.lifecycle import stop_sandbox

        name = maintainer(by)
        await stop_sandbox(self._team(await self._open()), name, remove=remove)

    async def start_sandbox(self, *, by: By = PERSON) -> None:
        """One that was stopped comes back as it was; one that was removed takes the present decision."""
        from brabo_app.work.jobs import handle

        await self._decide(lambda state: [state.site.want(state.architecture.image)], maintainer(by))
        team = self._team(await self._open())
        if not team.machine.reachable:
            return  # the run in the process that has the runner takes it up
        await handle(team, Work(WorkKind.SANDBOX))
        if failure := team.state.failure_of(WorkKind.SANDBOX):
            raise Refusal(failure.code, failure.message)
        await handle(team, Work(WorkKind.APP))

    async def restart_app(self, *, by: By = PERSON) -> SandboxView:
        """Now, on the latest trunk. A run does so by itself after merges."""
        from brabo_app.work.jobs import attempt
        from brabo_app.work.lifecycle import restart_app

        maintainer(by)
        team = self._team(await self._open())
        async with team.hold(WorkKind.APP):
            await attempt(team, Work(WorkKind.APP), restart_app)
        return sandbox(team.state, team.settings.sandbox)

    async def check_command(self, command: str, *, agent: str = "") -> Judgement:
        """What the policy would say of a command, and why. Nothing is run."""
        policy = self._policy(log := await self._open(must_exist=False))
        if policy.permissions.agents:
            from brabo_app.work.preflight import check_agents_with_rules

            check_agents_with_rules(self._team(log))
        return policy.judge(Effect(ActionKind.TERMINAL, command), agent)

    async def always_allow(self, id: str, *, by: By = PERSON) -> list[str]:
        """Approve an action, and add the patterns that allow exactly it to permissions.json. Ceilings are refused."""
        from brabo_core.flow import commands

        name = maintainer(by)
        team = self._team(log := await self._open())
        async with team.hold("permissions"):
            action = (await log.refresh()).actions.find_pending(id)
            patterns = self._policy(log).always_allowing(action.effect, action.actor)
            await log.write(lambda state: commands.approve(state, id, as_person(by)), actor=name)
            team.places.allow_always(patterns)
        return [pattern.text for pattern in patterns]

    async def runner_ticket(self, *, by: By = PERSON) -> str:
        """What `brabo runner` joins with: once, within ten minutes, and this project only."""
        name, log = developer(by), await self._open(must_exist=False)
        self._require_runner_mode(log)
        ticket = f"{log.project}.{secrets.token_urlsafe(32)}"
        await log.record(runners.issue(ticket, name, time.time()), actor=name)
        return ticket

    async def revoke_runner(self, *, by: By = PERSON) -> None:
        """Void every ticket, and drop the runner that is connected."""
        name, log = maintainer(by), await self._open(must_exist=False)
        await log.record(runners.TicketSpent(), actor=name)
        await self._wiring.registry.runner_hub.disconnect(log.project)

    @asynccontextmanager
    async def terminal(self, columns: int = 80, rows: int = 24, *, by: By = PERSON) -> AsyncIterator["Terminal"]:
        """A shell on the runner's machine, for the person whose runner it is. Its opening and its end are logged."""
        name, log = as_person(by).require(Access.DEVELOPER), await self._open(must_exist=False)
        self._require_runner_mode(log)
        link, joined = self._team(log).machine.link, log.state.runners.joined
        if not (link and joined):
            raise InfraError("runner_offline", "No runner is connected; start `brabo runner` with --terminal.")
        if joined.person != name:
            raise Refusal(
                "forbidden", f"The runner is on the machine of {joined.person}, who alone may open its shell."
            )
        terminal = await link.open_terminal(columns, rows)
        try:
            await log.record(runners.TerminalOpened(), actor=name)
            yield terminal
        finally:
            with anyio.CancelScope(shield=True):
                await terminal.close()
                await log.record(runners.TerminalClosed(), actor=name)

    def _policy(self, log: ProjectLog) -> "Policy":
        """Of a runner that is connected to another process, only the log tells whether it has a sandbox."""
        team, joined = self._team(log), log.state.runners.joined
        policy = team.effects.policy()
        return evolve(policy, sandboxed=joined.sandboxed) if joined and not team.machine.reachable else policy

    def _require_runner_mode(self, log: ProjectLog) -> None:
        """Once it has a repository, the project stays where that is, whatever this process's setting."""
        run = log.state.run
        runners.require_runner_mode(run.sandbox if run and log.state.trunk else self._places(log).settings.sandbox)
