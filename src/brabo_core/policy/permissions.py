"""A project's `permissions.json`: lists of patterns such as `Terminal(pnpm test:*)` or `GitPush()`."""

import json
import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from attrs import frozen

from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind

_LISTS = ("allow", "ask", "deny")
_PATTERN = re.compile(r"(\w+)\((.*)\)", re.DOTALL)


@frozen
class Pattern:
    text: str
    kind: ActionKind
    words: tuple[str, ...]

    def matches_words(self, words: Sequence[str]) -> bool:
        """A command matches by a prefix of whole words, so `git diff` is not `git difftool`."""
        wanted = self.words[:-1] if self.words[-1:] == ("*",) else self.words
        return len(words) >= len(wanted) and all(map(_matches_word, wanted, words))

    def matches_target(self, target: str) -> bool:
        return not self.words or any(fnmatchcase(target, word) for word in self.words)


@frozen
class Permissions:
    allow: tuple[Pattern, ...] = ()
    ask: tuple[Pattern, ...] = ()
    deny: tuple[Pattern, ...] = ()


def read_permissions(data: bytes, name: str = "permissions.json") -> Permissions:
    """A broken file is refused with its cause. It never reads as empty."""
    try:
        lists = json.loads(data, object_pairs_hook=_once_each)
        if not isinstance(lists, dict) or not lists.keys() <= set(_LISTS):
            raise ValueError("it takes one object whose keys are allow, ask and deny")
        return Permissions(*(_patterns(key, lists.get(key, [])) for key in _LISTS))
    except ValueError as error:
        raise Refusal("invalid_permissions", f"{name} cannot be used: {error}.") from None


def _once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key stands twice, and one of its lists would be lost")
    return dict(pairs)


def _patterns(key: str, texts: object) -> tuple[Pattern, ...]:
    if not isinstance(texts, list):
        raise ValueError(f"{key} must be a list")
    return tuple(map(_pattern, texts))


def _pattern(text: object) -> Pattern:
    found = _PATTERN.fullmatch(text.strip()) if isinstance(text, str) else None
    if not found or found[1] not in list(ActionKind):
        raise ValueError(f"{text!r} is not Kind(pattern), where Kind is one of {', '.join(ActionKind)}")
    kind, words = ActionKind(found[1]), tuple(shlex.split(found[2]))
    if kind is ActionKind.TERMINAL and any("*" in word[:-1] for word in words):
        raise ValueError(f"in {text!r}, * may stand only at the end of a word")
    return Pattern(found[0], kind, words)


def _matches_word(pattern: str, word: str) -> bool:
    if not pattern.endswith("*"):
        return word == pattern
    return word.startswith(pattern[:-1]) or word == pattern.removesuffix(":*")
