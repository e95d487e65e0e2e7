"""One process, from its start to the end of its last child."""

import os
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import anyio

from brabo_adapters.runners.output import Output
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.runner import Command, CommandResult

MAX_SCRIPT_BYTES = 100_000
"""Linux takes at most 128 KiB in one argument."""

_READ_BYTES = 1 << 20
"""The most that a pipe holds, so that one read empties it."""
_SECONDS_TO_DIE = 5


def prepare(command: Command) -> None:
    """Refuse what no process could be given, and create the command's home."""
    for text in (command.script, *(f"{name}={value}" for name, value in command.env.items())):
        try:
            data = text.encode()
        except UnicodeEncodeError:
            raise Refusal("invalid_command", "The command is not valid Unicode. Send it again.") from None
        if b"\0" in data:
            raise Refusal("invalid_command", r"A command cannot hold a NUL. Make one with printf '\0'.")
        if len(data) > MAX_SCRIPT_BYTES:
            raise Refusal(
                "command_too_long",
                f"The command has {len(data)} bytes and the limit is {MAX_SCRIPT_BYTES}. "
                "Write it to a file and run that file.",
            )
    if not command.folder.is_dir():
        raise InfraError("command_not_started", f"The working folder {command.folder} does not exist.")
    with failures_to_start():
        command.home.mkdir(parents=True, exist_ok=True)


def shell_arguments(script: str, path: str) -> list[str]:
    return [shutil.which("bash", path=path) or "/bin/sh", "-c", "--", script]


@contextmanager
def failures_to_start() -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError) as error:
        raise InfraError("command_not_started", f"The command could not start: {error}.") from error


@contextmanager
def pipe() -> Iterator[tuple[FileIO, int]]:
    """A reading end that never blocks, and the descriptor to hand to a child."""
    with failures_to_start():
        reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with FileIO(reading) as reader, FileIO(writing, "w"):
        yield reader, writing


async def run_process(
    arguments: Sequence[str],
    *,
    folder: Path,
    env: Mapping[str, str],
    timeout: float,
    pass_fds: Sequence[int] = (),
    init: Callable[[], int | None] = lambda: None,
) -> CommandResult:
    """Run in a new session, with no terminal to prompt on, and leave nothing of that session alive.

    `init` is asked once the process has ended, for the first process of a namespace that holds all the others. That
    one dies last, so the machine's processes need not be searched.
    """
    output = Output()
    # With a pipe of asyncio's own, waiting for the process would also wait for whoever inherited the pipe.
    with pipe() as (reader, writer):
        await anyio.lowlevel.checkpoint_if_cancelled()
        with anyio.CancelScope(shield=True), failures_to_start():
            process = await anyio.open_process(
                arguments,
                stdin=subprocess.DEVNULL,
                stdout=writer,
                stderr=writer,
                cwd=folder,
                env=env,
                start_new_session=True,
                pass_fds=pass_fds,
            )
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(_collect, reader, output)
                with anyio.move_on_after(timeout):
                    await process.wait()
                tasks.cancel_scope.cancel()
            code = process.returncode
        finally:
            with anyio.move_on_after(_SECONDS_TO_DIE, shield=True):
                with suppress(ProcessLookupError, PermissionError):
                    os.killpg(process.pid, signal.SIGKILL)
                await process.wait()
                first = init()
                while _kill(first) if first else _kill_session(process.pid):
                    await anyio.sleep(0.001)
        output.add(reader.read(_READ_BYTES) or b"")
    # A death by signal is reported as a shell reports it.
    return CommandResult(128 - code if code is not None and code < 0 else code, output.text())


async def _collect(reader: FileIO, output: Output) -> None:
    while True:
        await anyio.wait_readable(reader)
        output.add(reader.read(_READ_BYTES) or b"")


def _kill_session(session: int) -> bool:
    """Reach the children that left the process group, as those of `timeout` and `set -m` do. Only Linux lists them."""
    alive = False
    with suppress(FileNotFoundError):
        for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):  # noqa: PTH208 (Path objects are slow)
            with suppress(OSError):
                alive |= os.getsid(pid) == session and _kill(pid)
    return alive


def _kill(pid: int) -> bool:
    """Whether it was still alive."""
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL)
        return not Path(f"/proc/{pid}/stat").read_bytes().rpartition(b") ")[2].startswith(b"Z")
    return False
