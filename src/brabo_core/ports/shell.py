"""Reading a shell command, so that the policy judges what would really run."""

from typing import Protocol

from brabo_core.values import frozen


@frozen
class Segment:
    """One simple command, wherever it stands: in a list, pipeline, subshell, loop or substitution."""

    words: tuple[str, ...]
    """Unquoted, without `VAR=x` prefixes. Empty for a bare assignment or redirection."""
    assignments: tuple[str, ...] = ()
    """The names of the variables that it sets."""
    files: tuple[str, ...] = ()
    """Redirection targets. Descriptors (`2>&1`) and `/dev/null` are not files."""


@frozen
class ParsedCommand:
    segments: tuple[Segment, ...]
    understood: bool = True
    """False after a syntax error, or when a command's name or a target is only known at run time."""


class ShellParser(Protocol):
    def __call__(self, script: str, /) -> ParsedCommand: ...
