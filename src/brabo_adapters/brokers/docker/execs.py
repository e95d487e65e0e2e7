"""Commands in a running container."""

import re
from collections.abc import Mapping
from contextlib import AsyncExitStack, suppress

import anyio
import httpcore
from attrs import frozen

from brabo_adapters.brokers.docker import scripts
from brabo_adapters.brokers.docker.containers import Containers, is_running
from brabo_adapters.brokers.docker.engine import CONTROL_SECONDS, Engine, Json, one_line
from brabo_adapters.brokers.docker.frames import Frames
from brabo_adapters.brokers.spec import no_sandbox, sandbox_stopped
from brabo_adapters.runners.environment import command_environment, image_environment
from brabo_core.errors import InfraError
from brabo_core.ports.broker import APP_STOP_SECONDS
from brabo_core.ports.runner import Command, CommandResult

_UPGRADE = {"Connection": "Upgrade", "Upgrade": "tcp"}
_ENDED = re.compile(rf"{scripts.ENDED} (\d+)")
_READ_BYTES = 1 << 18
_SECONDS_TO_DIE = 5
_POLL_SECONDS = 0.05
_TERM = 15


@frozen
class Execs:
    engine: Engine
    sandbox: str
    container: str
    """Its id, so that a command never lands in a container that has since taken the name."""

    async def run(self, command: Command) -> CommandResult:
        mark, frames = scripts.new_mark(), Frames()
        identifier = await self._create(scripts.SUPERVISE, mark, command.script, command=command)
        never_ran = False
        try:
            in_time = await self._attend(identifier, frames, command.timeout)
            if never_ran := in_time and scripts.STARTED not in frames.stderr.text():
                raise await self._not_started(frames)
            code = await self._outcome(identifier, frames) if in_time else None
        finally:
            with anyio.CancelScope(shield=True):
                # No report means that the supervisor was killed, or the container.
                intact = never_ran or _reported(frames) is not None or await self._sweep_or_stop(mark)
        if not intact:
            raise sandbox_stopped(self.sandbox)
        return CommandResult(code, frames.stdout.text())

    async def restart_app(self, command: Command) -> int | None:
        with anyio.move_on_after(APP_STOP_SECONDS):
            number = _TERM
            while await self.ask(scripts.SIGNAL, scripts.APP_MARK, number):
                number = 0
                await anyio.sleep(_POLL_SECONDS)
        await self.ask(scripts.SWEEP, scripts.APP_MARK)
        identifier = await self._create(
            scripts.LAUNCH_APP, scripts.APP_MARK, command.script, command=command, attached=False
        )
        await self.engine.call("POST", f"/exec/{identifier}/start", {"Detach": True})
        deadline = anyio.current_time() + command.timeout
        while (code := await self._exit_code(identifier)) is None and anyio.current_time() < deadline:
            await anyio.sleep(_POLL_SECONDS)
        return code

    async def ask(self, script: str, *arguments: object) -> bool:
        """Run one of Brabo's own scripts, and say whether it reported success."""
        frames = Frames()
        await self._attend(await self._create(script, *arguments), frames, CONTROL_SECONDS)
        if (code := _reported(frames)) is None:
            raise await self._not_started(frames)
        return code == 0

    async def _create(
        self, script: str, *arguments: object, command: Command | None = None, attached: bool = True
    ) -> str:
        body: Json = dict.fromkeys(("AttachStdin", "AttachStdout", "AttachStderr"), attached)
        body["Cmd"] = [scripts.SH, "-c", script, "brabo", *map(str, arguments)]
        if command:
            body |= {"WorkingDir": str(command.folder.absolute()), "Env": _variables(command)}
        created = await self.engine.call("POST", f"/containers/{self.container}/exec", body, unless=[404, 409])
        if created is None:
            raise no_sandbox(self.sandbox)
        return str(created["Id"])

    async def _attend(self, identifier: str, frames: Frames, seconds: float) -> bool:
        """Start it and read to its end. If time runs out or this is cancelled, tell it to end, and wait for that."""
        await anyio.lowlevel.checkpoint_if_cancelled()
        async with AsyncExitStack() as stack:
            with anyio.CancelScope(shield=True):
                start = self.engine.stream("POST", f"/exec/{identifier}/start", {}, unless=[404, 409], headers=_UPGRADE)
                response = await stack.enter_async_context(start)
            if response.is_error:
                raise no_sandbox(self.sandbox)
            if response.status_code != 101:
                raise InfraError("sandbox_failed", "Something in front of Docker does not pass on an exec's stream.")
            stream, in_time = response.extensions["network_stream"], False
            try:
                with anyio.move_on_after(seconds):
                    await _read(stream, frames)
                    in_time = True
            finally:
                if not in_time:
                    with anyio.move_on_after(_SECONDS_TO_DIE, shield=True):
                        with suppress(httpcore.NetworkError):
                            await stream.write(b"\n")
                        await _read(stream, frames)
        return in_time

    async def _sweep_or_stop(self, mark: int) -> bool:
        """Whether the container goes on. If a command's children cannot be reached, it must not."""
        try:
            return await self.ask(scripts.SWEEP, mark)
        except InfraError:
            with suppress(InfraError):
                await Containers(self.engine).stop(self.container)
            return False

    async def _outcome(self, identifier: str, frames: Frames) -> int:
        if (reported := _reported(frames)) is not None:
            return reported
        # The supervisor's own code is 0, unless it was killed along with the command.
        if killed := await self._exit_code(identifier):
            return killed
        raise InfraError("sandbox_stopped", "The connection to Docker was lost while the command ran.")

    async def _exit_code(self, identifier: str) -> int | None:
        state: Mapping[str, int | None] | None = await self.engine.call("GET", f"/exec/{identifier}/json", unless=[404])
        if state is None:
            raise sandbox_stopped(self.sandbox)
        return None if state["Running"] else state["ExitCode"]

    async def _not_started(self, frames: Frames) -> InfraError:
        if not is_running(await Containers(self.engine).find(self.container)):
            return no_sandbox(self.sandbox)
        reason = one_line(frames.stdout.text() + frames.stderr.text())
        return InfraError("command_not_started", f"The command could not start: {reason}.")


async def _read(stream: httpcore.AsyncNetworkStream, frames: Frames) -> None:
    with suppress(httpcore.NetworkError):
        while chunk := await stream.read(_READ_BYTES):
            frames.add(chunk)


def _reported(frames: Frames) -> int | None:
    report = _ENDED.search(frames.stderr.text())
    return int(report[1]) if report else None


def _variables(command: Command) -> list[str]:
    return [f"{name}={value}" for name, value in command_environment(image_environment(), command).items()]
