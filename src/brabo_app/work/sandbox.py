"""Where a project's commands run: in a sandbox, or with the runner that the person chose instead."""

import re
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
from attrs import define, evolve

from brabo_app.log.project import ProjectLog
from brabo_app.work.effects import MAY_RUN_UNSANDBOXED
from brabo_app.work.machine import Machine
from brabo_app.work.places import Places
from brabo_core.errors import InfraError
from brabo_core.flow.due import WorkKind
from brabo_core.ports.broker import Broker, Network, SandboxSpec, Service
from brabo_core.ports.runner import Command, CommandResult
from brabo_core.ports.store import Busy
from brabo_core.sandbox.lifecycle import OrphansRemoved, SandboxStarted

Shell = Callable[[str, float], Awaitable[CommandResult]]
"""Runs a script, with a timeout, in one folder."""

_JOBS = {"app": WorkKind.APP, "trial": WorkKind.SANDBOX}
_INSTANCE = re.compile(r"(?:dev|qa)-(T\d+)(?:-trunk)?|app|trial")
_PROBE = """
for tool in python3 node cargo ruby; do
    version=$($tool --version 2>/dev/null | grep -oE '[0-9]+[.][0-9]+' | head -n 1)
    [ -z "$version" ] || echo "$tool $version"
done
for tool in uv npm pnpm go java mvn php dotnet gcc make curl; do
    ! command -v $tool >/dev/null || echo $tool
done
"""


@define
class Sandbox:
    log: ProjectLog
    places: Places
    machine: Machine
    _tools: str | None = None

    @property
    def broker(self) -> Broker | None:
        return self.machine.broker

    async def try_out(self, sandbox: SandboxStarted) -> None:
        """Fetch its image and prove that it starts, before any task counts on it."""
        if broker := self.broker:
            spec = self.spec(f"{self.places.project}-trial", self.places.work / "probe", sandbox)
            try:
                await broker.start(spec)
            finally:
                await _remove(broker, spec.name)

    def spec(self, name: str, folder: Path, sandbox: SandboxStarted | None = None) -> SandboxSpec:
        sandbox, settings = sandbox or self._running(), self.places.settings
        hidden = () if self.machine.link else (settings.home, settings.work, self.places.folder)
        folders = (folder, self.places.sandbox_home)
        return SandboxSpec(name, sandbox.image, sandbox.network, hidden, folders, sandbox.resources)

    @asynccontextmanager
    async def instance(
        self, name: str, folder: Path, *, services: bool = False, network: Network | None = None
    ) -> AsyncIterator[Shell]:
        """The sandbox for one job, holding its folder and no other's. It starts at need, and is always removed."""
        name, started = f"{self.places.project}-{name}", None

        async def run(script: str, timeout: float) -> CommandResult:
            nonlocal started
            broker, spec = self.broker, self.spec(name, folder)
            if not (broker or MAY_RUN_UNSANDBOXED.get()):
                raise InfraError("no_sandbox", "There is no sandbox, and the command was not judged for that.")
            if broker and spec != started:  # again if the person has changed the network; never because it died
                started = None
                await broker.remove(name)  # one that a crash left holds the folder that was there before
                try:
                    given = self.services if services else ()
                    await broker.start(evolve(spec, services=given, network=network or spec.network))
                except BaseException:
                    await _remove(broker, name)
                    raise
                started = spec
            await self.log.journal.confirm_locks()  # after a pause, a successor may have found it undone and run it
            return await self._run(broker, name, self.command(script, folder, timeout))

        try:
            yield run
        finally:
            if started and self.broker:
                await _remove(self.broker, name)

    @property
    def services(self) -> tuple[Service, ...]:
        """Those that Infra has declared, if they can be started here."""
        instructions, broker = self.log.state.infra.instructions, self.broker
        return instructions.run.qa_services if instructions and broker and broker.capabilities.services else ()

    async def remove_all(self) -> None:
        """What a runner that is away still has is left to the next sweep."""
        if (broker := self.broker) and self.machine.reachable:
            for name in await self._instances(broker):
                await broker.remove(name)

    async def sweep(self) -> None:
        """Remove the instances of jobs that nobody is doing. One that resists is left for the next sweep."""
        broker, instances, removed = self.broker, {}, []
        if not broker:
            return
        with suppress(InfraError):
            instances = await self._instances(broker)
        for name, job in instances.items():
            with suppress(Busy, InfraError):
                async with self.log.store.hold(f"{self.log.project}/{job}", wait=False):
                    if job != WorkKind.APP or not (await self.log.refresh()).site.serves:
                        await broker.remove(name)
                        removed.append(name)
        await self.log.record(*([OrphansRemoved(tuple(removed))] if removed else []))

    def command(self, script: str, folder: Path, timeout: float) -> Command:
        return Command(script, folder, self.places.sandbox_home, timeout)

    async def describe(self) -> str:
        """What an agent must know of it, and what it cannot do."""
        sandbox, broker, instructions = self.log.state.site.sandbox, self.broker, self.log.state.infra.instructions
        if broker and broker.capabilities.images:
            text = f"Commands run in the image {sandbox.image}" if sandbox else "Commands run in the chosen image"
            text += ", as an ordinary user."
        else:
            text = f"Commands run with this machine's tools rather than in an image ({await self._toolchains()})."
        text += " Install dependencies inside the project folder (.venv, node_modules)."
        if sandbox and broker:
            text += " There is no network." if sandbox.network is Network.NONE else " The network is available."
        if services := ", ".join(each.name for each in (instructions.run.qa_services if instructions else ())):
            where = "run on localhost only for QA" if self.services else "cannot be started here"
            text += f" {services} {where}."
        return f"{text} A command is killed after {self.places.settings.command_timeout:g} s."

    async def _instances(self, broker: Broker) -> dict[str, str]:
        """Those that exist, each with the lock that its job holds."""
        names = await broker.names(prefix := f"{self.places.project}-")
        found = (_INSTANCE.fullmatch(name.removeprefix(prefix)) for name in names)
        return {prefix + each[0]: each[1] or _JOBS[each[0]] for each in found if each}

    def _running(self) -> SandboxStarted:
        site = self.log.state.site
        if not (site.running and site.sandbox):
            raise InfraError("no_sandbox", "The project's sandbox is not running, so no command can run.")
        return site.sandbox

    async def _toolchains(self) -> str:
        """A fixed script, in an empty folder that no agent has written to."""
        if self._tools is None:
            broker, folder = self.broker, self.places.work / "probe"
            name = f"{self.places.project}-probe-{secrets.token_hex(4)}"  # agents may ask at the same moment
            await self.machine.make_folder(folder)
            try:
                if broker:
                    spec = self.spec(name, folder, SandboxStarted("", 0, Network.NONE))
                    await broker.start(evolve(spec, folders=(folder,)))
                found = await self._run(broker, name, Command(_PROBE, folder, folder))
            finally:
                if broker:
                    await _remove(broker, name)
            self._tools = ", ".join(found.output.splitlines())
        return self._tools

    async def _run(self, broker: Broker | None, name: str, command: Command) -> CommandResult:
        if broker:
            return await broker.run(name, command)
        assert self.machine.runner
        return await self.machine.runner.run(command)


async def _remove(broker: Broker, name: str) -> None:
    with anyio.CancelScope(shield=True), suppress(InfraError):  # the next run's sweep gets it
        await broker.remove(name)
