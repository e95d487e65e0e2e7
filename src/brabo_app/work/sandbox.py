"""Where a project's commands run: in its sandbox, or with the runner that the person chose instead."""

from pathlib import Path

from attrs import define

from brabo_app.log.project import ProjectLog
from brabo_app.work.places import Places
from brabo_core.errors import InfraError
from brabo_core.flow.events import SandboxStarted
from brabo_core.ports.broker import Broker, Network, SandboxSpec
from brabo_core.ports.runner import Command, CommandResult, Runner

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
    broker: Broker | None
    runner: Runner | None
    _started: SandboxStarted | None = None
    _tools: str | None = None

    async def check(self) -> None:
        if self.broker and (problem := await self.broker.problem()):
            choice = "Or choose to run commands on this machine, each after your approval, with --sandbox local."
            raise InfraError("no_sandbox", f"No sandbox: {problem.rstrip('.')}. {choice}")

    async def start(self, sandbox: SandboxStarted) -> None:
        if sandbox != self._started:
            await self._start(self.places.project, sandbox.image, sandbox.network)
        self._started = sandbox

    async def run(self, script: str, folder: Path, timeout: float) -> CommandResult:
        if (sandbox := self.log.state.sandbox) is None:
            raise InfraError("no_sandbox", "The project's sandbox has not started, so no command can run.")
        await self.start(sandbox)
        return await self._run(self.places.project, Command(script, folder, self.places.sandbox_home, timeout))

    async def describe(self) -> str:
        """What an agent must know of it."""
        sandbox = self.log.state.sandbox
        if self.broker and self.broker.capabilities.images:
            text = f"Commands run in the image {sandbox.image}." if sandbox else "Commands run in the chosen image."
        else:
            text = f"Commands run with this machine's tools rather than in an image ({await self._toolchains()})."
        text += " Install dependencies inside the project folder (.venv, node_modules)."
        if sandbox and self.broker:
            text += " There is no network." if sandbox.network is Network.NONE else " The network is available."
        return f"{text} A command is killed after {self.places.settings.command_timeout:g} s."

    async def _toolchains(self) -> str:
        """A fixed script, in an empty folder that no agent has written to."""
        if self._tools is None:
            name, folder = f"{self.places.project}-probe", self.places.sandbox_home.with_name("probe")
            folder.mkdir(parents=True, exist_ok=True)
            await self._start(name, "", Network.NONE)
            self._tools = ", ".join((await self._run(name, Command(_PROBE, folder, folder))).output.splitlines())
        return self._tools

    async def _start(self, name: str, image: str, network: Network) -> None:
        if self.broker:
            settings = self.places.settings
            await self.broker.start(
                SandboxSpec(name, image, network, (settings.home, settings.work, self.places.folder))
            )

    async def _run(self, name: str, command: Command) -> CommandResult:
        if self.broker:
            return await self.broker.run(name, command)
        assert self.runner
        return await self.runner.run(command)
