"""The person's shell on a pseudo-terminal, for a host that they have allowed one."""

import fcntl
import os
import secrets
import signal
import struct
import sys
import termios
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import anyio
from anyio.abc import Process
from attrs import define, field

from brabo_adapters.runners.process import failures_to_start
from brabo_core.errors import Refusal

T = TypeVar("T")

MAX_TERMINALS = 16
MAX_SIDE = 10_000

_READ_BYTES = 2**16
_HANG_UP_SECONDS = 1
_INHERITED = ("HOME", "PATH", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "LC_CTYPE", "TZ")
# Between fork and exec, Python is not safe in a process with threads, so a fresh one takes the terminal.
_TAKE_TERMINAL = """
import fcntl, os, signal, sys, termios
fcntl.ioctl(0, termios.TIOCSCTTY, 0)
for name in ("SIGHUP", "SIGINT", "SIGQUIT", "SIGPIPE", "SIGXFSZ"):
    signal.signal(getattr(signal, name), signal.SIG_DFL)
os.execvp(sys.argv[1], sys.argv[1:])
"""


@define
class _Pty:
    master: int
    shell: Process
    closed: bool = False
    sent: int = 0
    last: bytes = b""
    """The end of what was sent, until the host shows that it has it."""
    reading: anyio.Lock = field(factory=anyio.Lock)
    writing: anyio.Lock = field(factory=anyio.Lock)

    async def when_ready(self, wait: Callable[[int], Awaitable[None]], operation: Callable[[], T]) -> T | None:
        """None once the terminal has ended, which Linux reports as an error."""
        with suppress(OSError, anyio.ClosedResourceError):
            while not self.closed:
                try:
                    return operation()
                except BlockingIOError:
                    await wait(self.master)
        return None

    async def hang_up(self) -> None:
        self.closed = True
        anyio.notify_closing(self.master)
        os.close(self.master)
        with anyio.move_on_after(_HANG_UP_SECONDS, shield=True):
            await self.shell.wait()
        if self.shell.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self.shell.pid, signal.SIGKILL)
            with anyio.move_on_after(_HANG_UP_SECONDS, shield=True):
                await self.shell.wait()


class LocalTerminals:
    """Output is read only when the host asks for it, so a shell that floods waits instead of filling memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: dict[str, _Pty] = {}
        self._opening = anyio.Lock()

    async def open(self, columns: int, rows: int) -> str:
        size = _size(columns, rows)
        async with self._opening:
            if len(self._open) >= MAX_TERMINALS:
                raise Refusal("too_many_terminals", f"The runner has {MAX_TERMINALS} terminals open; close one.")
            with anyio.CancelScope(shield=True), failures_to_start():
                self._open[name := secrets.token_hex(8)] = await self._start(size)
            return name

    async def read(self, terminal: str, received: int) -> bytes:
        if (pty := self._open.get(terminal)) is None:
            return b""
        async with pty.reading:
            if received >= pty.sent:
                pty.last = await pty.when_ready(anyio.wait_readable, lambda: os.read(pty.master, _READ_BYTES)) or b""
                pty.sent += len(pty.last)
            data = pty.last
        if not data:
            await self.close(terminal)
        return data

    async def write(self, terminal: str, data: bytes) -> None:
        pty, rest = self._find(terminal), memoryview(data)
        async with pty.writing:
            while rest:
                written = await pty.when_ready(anyio.wait_writable, lambda: os.write(pty.master, rest))  # noqa: B023
                if written is None:
                    raise _ended()
                rest = rest[written:]

    async def resize(self, terminal: str, columns: int, rows: int) -> None:
        fcntl.ioctl(self._find(terminal).master, termios.TIOCSWINSZ, _size(columns, rows))

    async def close(self, terminal: str) -> None:
        if pty := self._open.pop(terminal, None):
            await pty.hang_up()

    async def close_all(self) -> None:
        for terminal in list(self._open):
            await self.close(terminal)

    def _find(self, terminal: str) -> _Pty:
        if terminal not in self._open:
            raise _ended()
        return self._open[terminal]

    async def _start(self, size: bytes) -> _Pty:
        master, slave = os.openpty()
        try:
            fcntl.ioctl(master, termios.TIOCSWINSZ, size)
            os.set_blocking(master, False)
            shell = await anyio.open_process(
                [sys.executable, "-I", "-S", "-c", _TAKE_TERMINAL, os.environ.get("SHELL") or "/bin/sh"],
                stdin=slave,
                stdout=slave,
                stderr=slave,
                cwd=self._folder,
                env={name: os.environ[name] for name in _INHERITED if name in os.environ} | {"TERM": "xterm-256color"},
                start_new_session=True,
            )
        except BaseException:
            os.close(master)
            raise
        finally:
            os.close(slave)
        return _Pty(master, shell)


def _size(columns: int, rows: int) -> bytes:
    if not (0 < columns <= MAX_SIDE and 0 < rows <= MAX_SIDE):
        raise Refusal("invalid_size", f"A terminal has from 1 to {MAX_SIDE} columns and rows.")
    return struct.pack("HHHH", rows, columns, 0, 0)


def _ended() -> Refusal:
    return Refusal("terminal_ended", "That terminal has ended; open another.")
