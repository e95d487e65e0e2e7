"""What a shell command may really run, behind its wrappers."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from itertools import groupby

from attrs import evolve

from brabo_core.ports.shell import Segment, ShellParser
from brabo_core.values import frozen

_MAX_NESTING = 4
_MAX_MOVES = 8
_MAX_WRAPPED_WORDS = 64
_MAX_SUBCOMMAND_WORDS = 16
_WRAPPERS = frozenset({
    "builtin", "busybox", "command", "doas", "env", "exec", "find", "flock", "ionice", "nice", "nohup", "npx", "setsid",
    "stdbuf", "sudo", "taskset", "time", "timeout", "uvx", "watch", "xargs",
})  # fmt: skip
_SHELLS = frozenset({"bash", "dash", "sh", "zsh"})

_OUTSIDE = re.compile(r"(?:^(?:-\w+?)?|[=@,])(?:[/~]|\.\.(?:/|$))|/\.\.(?:/|$)|[$`]")

Words = Sequence[str]


@frozen
class Reading:
    segments: tuple[Segment, ...]
    """As written. An `allow` pattern must match each of these."""
    possible: tuple[Words, ...]
    """Whatever might run. A `deny`, an `ask` or a ceiling needs only one of these."""
    files: tuple[str, ...]
    understood: bool


def read_command(script: str, parse: ShellParser) -> Reading:
    """A redirection may also be in any folder that a `cd` leads to, whether or not the earlier ones took effect."""
    reading = _read(script, parse, 0)
    commands = (words for words, _ in groupby(map(tuple, reading.possible)))  # each is there as written and by name
    moves = [words[-1] for words in commands if words[0] in ("cd", "pushd") and len(words) > 1]
    if not (moves and reading.files):
        return reading
    if len(moves) > _MAX_MOVES:
        return evolve(reading, understood=False)
    folders = {"."}
    for move in moves:
        folders |= {posixpath.normpath(posixpath.join(folder, move)) for folder in folders}
    files = dict.fromkeys(posixpath.join(folder, file) for folder in sorted(folders) for file in reading.files)
    return evolve(reading, files=tuple(files))


def _read(script: str, parse: ShellParser, depth: int) -> Reading:
    parsed = parse(script)
    possible = [words for segment in parsed.segments for words in _unwrapped(segment.words)]
    files = [file for segment in parsed.segments for file in segment.files]
    understood = parsed.understood and not any(
        _wraps(each.words) and each.words[_MAX_WRAPPED_WORDS:] for each in parsed.segments
    )
    for inner in dict.fromkeys(filter(None, map(_inner_script, possible))):
        if depth >= _MAX_NESTING:
            return Reading(parsed.segments, tuple(possible), tuple(files), understood=False)
        nested = _read(inner, parse, depth + 1)
        possible, files = [*possible, *nested.possible], [*files, *nested.files]
        understood = understood and nested.understood
    return Reading(parsed.segments, tuple(possible), tuple(files), understood)


def without_git_folder(words: Words) -> Words:
    """`git -C DIR` only moves. Its other flags can make it run anything, so an `allow` pattern must name them."""
    return without_git_folder((words[0], *words[3:])) if tuple(words[:2]) == ("git", "-C") else words


def leaves_the_folder(word: str) -> bool:
    """Whether an argument may name a path outside the working folder, alone or as an option's value."""
    return word != "/dev/null" and _OUTSIDE.search(word) is not None


def _wraps(words: Words) -> bool:
    return bool(words) and _name(words[0]) in _WRAPPERS


def _unwrapped(words: Words) -> Iterator[Words]:
    if not words:
        return
    yield words
    # A wrapper's own options are not parsed: any of the words after it may begin the command.
    shown = words[:_MAX_WRAPPED_WORDS] if _wraps(words) else words
    for start in range(len(shown) if _wraps(words) else 1):
        yield (command := (_name(shown[start]), *shown[start + 1 :]))
        yield from _past_global_flags(command)


def _past_global_flags(words: Words) -> Iterator[Words]:
    """As in `git -C DIR push`. Which flags take a value is not known, so the word after each is read both ways."""
    for at in range(1, len(words)):
        if words[at].startswith(("-", "+")):
            continue
        if at > 1:
            yield (words[0], *words[at : at + _MAX_SUBCOMMAND_WORDS])
        if not words[at - 1].startswith("-") or "=" in words[at - 1]:
            return


def _inner_script(words: Words) -> str:
    match words:
        case ["eval", *rest] | ["env", "-S" | "--split-string", *rest]:
            return " ".join(rest)
        case ["trap", script, _, *_] if not script.startswith("-"):
            return script
        case [shell, *rest] if shell in _SHELLS:
            after = (rest[at + 1 :] for at, flag in enumerate(rest) if re.fullmatch(r"-[a-zA-Z]*c[a-zA-Z]*", flag))
            return next((word for word in next(after, ()) if not word.startswith("-") and word != "pipefail"), "")
    return ""


def _name(command: str) -> str:
    return command.rpartition("/")[2]
