"""Running git: argument lists, an environment built from nothing, and bounded output."""

import io
import os
import signal
import subprocess
import tempfile
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

import anyio.to_thread
from attrs import evolve, field, frozen

from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

T = TypeVar("T")

MAX_OUTPUT_BYTES = 256 * 2**20
TIMEOUT_SECONDS = 900
INSTALL_GIT = "Brabo needs git 2.30 or later on PATH: install it from https://git-scm.com/downloads."


class Result(NamedTuple):
    status: int
    output: bytes
    errors: str

    @property
    def complaint(self) -> str:
        return shorten(" ".join(self.errors.split()), 400) or f"exit status {self.status}"


@frozen
class Git:
    """One way to call git. Every method blocks, so callers come through `in_thread`."""

    options: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(factory=dict)
    locks: tuple[int, ...] = ()
    """Inherited by git, so that a lock outlives a killed Brabo for as long as its git does."""

    def with_options(self, *options: str) -> "Git":
        return evolve(self, options=(*self.options, *options))

    def with_settings(self, settings: Mapping[str, str]) -> "Git":
        return self.with_options(*(part for item in settings.items() for part in ("-c", "=".join(item))))

    def with_environment(self, **variables: str) -> "Git":
        return evolve(self, environment={**self.environment, **variables})

    def attempt(self, *arguments: str, stdin: bytes = b"", limit: int = MAX_OUTPUT_BYTES) -> Result:
        try:
            return execute(["git", *self.options, *arguments], self.environment, stdin, limit, self.locks)
        except FileNotFoundError as error:
            raise InfraError("git_missing", INSTALL_GIT) from error

    def run(
        self, *arguments: str, stdin: bytes = b"", limit: int = MAX_OUTPUT_BYTES, accept: Sequence[int] = (0,)
    ) -> Result:
        result = self.attempt(*arguments, stdin=stdin, limit=limit)
        if result.status not in accept:
            raise InfraError("git_failed", f"git {arguments[0]} failed: {result.complaint}")
        return result

    def line(self, *arguments: str, stdin: bytes = b"", accept: Sequence[int] = (0,)) -> str:
        return os.fsdecode(self.run(*arguments, stdin=stdin, accept=accept).output).removesuffix("\n")

    def entries(self, *arguments: str, stdin: bytes = b"", accept: Sequence[int] = (0,)) -> list[str]:
        """The output of a command that was given `-z`."""
        return split(self.run(*arguments, stdin=stdin, accept=accept).output)

    def resolve(self, revision: str) -> str:
        """The object's id, or "" if there is none."""
        return self.line("rev-parse", "--quiet", "--verify", "--end-of-options", revision, accept=(0, 1))

    def is_ancestor(self, ancestor: str, commit: str) -> bool:
        return self.run("merge-base", "--is-ancestor", ancestor, commit, accept=(0, 1)).status == 0


def execute(
    command: Sequence[str],
    environment: Mapping[str, str],
    stdin: bytes = b"",
    limit: int = MAX_OUTPUT_BYTES,
    locks: Sequence[int] = (),
) -> Result:
    # A relative entry of PATH would be looked up in a worktree.
    path = os.pathsep.join(entry for entry in os.get_exec_path() if entry.startswith("/"))
    with tempfile.TemporaryFile() as source, tempfile.TemporaryFile() as errors:
        source.write(stdin)
        source.seek(0)
        with subprocess.Popen(
            command,
            stdin=source,
            stdout=subprocess.PIPE,
            stderr=errors,
            env={"PATH": path or os.defpath, "LC_ALL": "C", **environment},
            pass_fds=locks,
            start_new_session=True,  # out of reach of the terminal's Ctrl-C
        ) as process:
            assert process.stdout
            watchdog = threading.Timer(TIMEOUT_SECONDS, _stop, [process.pid])
            watchdog.start()
            try:
                output = io.BytesIO()
                while chunk := process.stdout.read(2**18):
                    output.write(chunk)
                    if output.tell() > limit:
                        _stop(process.pid)
                        raise too_large(f"git's account of it is over {limit // 2**20} MiB")
                status = process.wait()
            finally:
                watchdog.cancel()
        errors.seek(0)
        return Result(status, output.getvalue(), errors.read(2**16).decode(errors="backslashreplace"))


def _stop(group: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGTERM)


async def in_thread(operation: Callable[[], T]) -> T:
    """An operation that has started runs to its end, so a cancellation never leaves half of one."""
    try:
        return await anyio.to_thread.run_sync(operation)
    except OSError as error:
        raise InfraError("git_failed", f"The repository could not be read or written: {error}") from error


def too_large(why: str) -> Refusal:
    return Refusal(
        "change_too_large", f"The change is too large: {why}. Delete or ignore generated files, or split it."
    )


def split(output: bytes) -> list[str]:
    return os.fsdecode(output).split("\0")[:-1]


def joined(paths: Iterable[str]) -> bytes:
    return os.fsencode("".join(f"{path}\0" for path in paths))


def printable(path: str) -> str:
    """A file name as valid text: bytes that are not UTF-8 become `\\xNN`."""
    return os.fsencode(path).decode(errors="backslashreplace")
