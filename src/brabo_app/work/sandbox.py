"""Where a project's commands run: in its sandbox, or with the runner that the person chose instead."""

import shutil
from pathlib import Path

from attrs import define

from brabo_app.log.project import ProjectLog
from brabo_app.work.places import Places
from brabo_core.errors import InfraError
from brabo_core.flow.events import SandboxStarted
from brabo_core.ports.broker import Broker, Network, SandboxSpec
from brabo_core.ports.runner import Command, CommandResult, Runner

_TOOLCHAINS = (
    "python3",
    "uv",
    "node",
    "npm",
    "pnpm",
    "go",
    "cargo",
    "java",
    "mvn",
    "ruby",
    "php",
    "dotnet",
    "gcc",
    "make",
    "curl",
)


@define
class Sandbox:
    log: ProjectLog
    places: Places
    broker: Broker | None
    runner: Runner | None
    _started: SandboxStarted | None = None

    async def check(self) -> None:
        if self.broker and (problem := await self.broker.problem()):
            choice = "Or choose to run commands on this machine, each after your approval, with --sandbox local."
            raise InfraError("no_sandbox", f"No sandbox: {problem.rstrip('.')}. {choice}")

    async def start(self, sandbox: SandboxStarted) -> None:
        if self.broker and sandbox != self._started:
            hidden = (self.places.settings.home, self.places.settings.work, self.places.folder)
            await self.broker.start(SandboxSpec(self.places.project, sandbox.image, sandbox.network, hidden))
        self._started = sandbox

    async def run(self, script: str, folder: Path, timeout: float) -> CommandResult:
        if (sandbox := self.log.state.sandbox) is None:
            raise InfraError("no_sandbox", "The project's sandbox has not started, so no command can run.")
        await self.start(sandbox)
        command = Command(script, folder, self.places.sandbox_home, timeout)
        if self.broker:
            return await self.broker.run(self.places.project, command)
        assert self.runner
        return await self.runner.run(command)

    def describe(self) -> str:
        """What an agent must know of it."""
        sandbox = self.log.state.sandbox
        if self.broker and self.broker.capabilities.images:
            tools = f"the image {sandbox.image}" if sandbox else "the chosen image"
        else:
            found = ", ".join(name for name in _TOOLCHAINS if shutil.which(name))
            tools = f"this machine's toolchains, read-only, whatever the image ({found})"
        text = f"Commands run on {tools}. Dependencies go inside the project folder (.venv, node_modules)."
        if sandbox and self.broker:
            text += " There is no network." if sandbox.network is Network.NONE else " The network is available."
        return text
