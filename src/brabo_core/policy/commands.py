"""What a shell command may really run, behind its wrappers."""

import itertools
import re
from collections.abc import Iterator, Sequence

from attrs import frozen

from brabo_core.ports.shell import Segment, ShellParser

_MAX_NESTING = 4
_MAX_WRAPPED_WORDS = 16
_WRAPPERS = frozenset({
    "builtin", "command", "doas", "env", "exec", "find", "nice", "nohup", "setsid", "stdbuf", "sudo", "time",
    "timeout", "xargs",
})  # fmt: skip
_SHELLS = frozenset({"bash", "dash", "sh", "zsh"})
_GIT_FLAGS_WITH_A_VALUE = frozenset({"-C", "-c", "--git-dir", "--work-tree", "--namespace"})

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


def read_command(script: str, parse: ShellParser, depth: int = 0) -> Reading:
    parsed = parse(script)
    possible = [words for segment in parsed.segments for words in _unwrapped(segment.words)]
    files, understood = [file for segment in parsed.segments for file in segment.files], parsed.understood
    for inner in dict.fromkeys(filter(None, map(_inner_script, possible))):
        if depth >= _MAX_NESTING:
            return Reading(parsed.segments, tuple(possible), tuple(files), understood=False)
        nested = read_command(inner, parse, depth + 1)
        possible, files = [*possible, *nested.possible], [*files, *nested.files]
        understood = understood and nested.understood
    return Reading(parsed.segments, tuple(possible), tuple(files), understood)


def without_git_folder(words: Words) -> Words:
    """`git -C DIR` only moves. Its other flags can make it run anything, so an `allow` pattern must name them."""
    return without_git_folder((words[0], *words[3:])) if tuple(words[:2]) == ("git", "-C") else words


def leaves_the_folder(word: str) -> bool:
    """Whether an argument may name a path outside the working folder, alone or as an option's value."""
    return word != "/dev/null" and _OUTSIDE.search(word) is not None


def _unwrapped(words: Words) -> Iterator[Words]:
    if not words:
        return
    yield words
    # A wrapper's own options are not parsed: any of the words after it may begin the command.
    starts = min(len(words), _MAX_WRAPPED_WORDS) if _name(words[0]) in _WRAPPERS else 1
    for start in range(starts):
        command = (_name(words[start]), *words[start + 1 :])
        yield _without_git_flags(command) if command[0] == "git" else command


def _without_git_flags(words: Words) -> Words:
    at = 1
    while at < len(words) and words[at].startswith("-"):
        at += 2 if words[at] in _GIT_FLAGS_WITH_A_VALUE else 1
    return ("git", *words[at:])


def _inner_script(words: Words) -> str:
    if words[0] == "eval":
        return " ".join(words[1:])
    if words[0] in _SHELLS:
        for flag, script in itertools.pairwise(words[1:]):
            if flag.startswith("-") and not flag.startswith("--") and "c" in flag:
                return script
    return ""


def _name(command: str) -> str:
    return command.rpartition("/")[2]
