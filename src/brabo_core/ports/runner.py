"""Running one shell command."""

from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

from attrs import field

from brabo_core.values import frozen

MAX_OUTPUT_BYTES = 32_768
DEFAULT_TIMEOUT = 120.0


@frozen
class Command:
    script: str
    folder: Path
    """The working folder, and with `home` the only place that a sandboxed command may write."""
    home: Path
    """The project's own `HOME`, which holds its package caches. Created if missing."""
    timeout: float = DEFAULT_TIMEOUT
    env: Mapping[str, str] = field(factory=dict)
    """Added to an environment that holds none of the host's keys."""


@frozen
class CommandResult:
    exit_code: int | None
    """None when the command was killed for its timeout."""
    output: str
    """Both streams. Past `MAX_OUTPUT_BYTES`: the head, a line with both sizes, and the tail."""


class Runner(Protocol):
    async def run(self, command: Command) -> CommandResult:
        """Run it once, with no input and no terminal; raise `InfraError` if it could not start.

        Its children end with it: on exit, on timeout and on cancellation.
        """
        ...
