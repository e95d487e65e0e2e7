"""A project's `permissions.json`: lists of patterns such as `Terminal(pnpm test:*)` or `GitPush()`."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind
from brabo_core.values import frozen

_LISTS = ("allow", "ask", "deny")
_AGENTS = "agents"
_END = "$"
"""As a command pattern's last word: exactly these words, and none after them."""
_OPERATORS = frozenset({"|", "||", "&&", ">", ">>"})
_BRACKETED = r"[\1]"
_UNNAMED = (ActionKind.NETWORK, ActionKind.EXECUTION_PLAN)
"""These effects have no target for a pattern to match."""
_NOT_A_GLOB = re.compile(r"""[,|]|(?:^|\s)['"]?!|\\[\w.\\]""")
_PATTERN = re.compile(r"(\w+)\((.*)\)", re.DOTALL)


@frozen
class Pattern:
    text: str
    kind: ActionKind
    words: tuple[str, ...]

    def matches_words(self, words: Sequence[str]) -> bool:
        """A command matches by a prefix of whole words, so `git diff` is not `git difftool`."""
        if self.words[-1:] == (_END,):
            return tuple(words) == self.words[:-1]
        wanted = self.words[:-1] if self.words[-1:] == ("*",) else self.words
        return len(words) >= len(wanted) and all(map(_matches_word, wanted, words))

    def matches_target(self, target: str) -> bool:
        return not self.words or any(fnmatchcase(target, word) for word in self.words)


@frozen
class Permissions:
    allow: tuple[Pattern, ...] = ()
    ask: tuple[Pattern, ...] = ()
    deny: tuple[Pattern, ...] = ()
    agents: Mapping[str, "Permissions"] = field(factory=dict)
    """Each agent's autonomy, by its name, role or area, or by a glob such as `dev-*`."""

    def of(self, agent: str) -> "Permissions":
        """The agent's own lists with the project's, so that a denial in either holds."""
        from brabo_core.policy.names import picks

        layers = [*(own for name, own in self.agents.items() if picks(name, agent)), self]
        allow, ask, deny = (tuple(each for layer in layers for each in getattr(layer, key)) for key in _LISTS)
        return Permissions(allow, ask, deny)


def read_permissions(data: bytes, name: str = "permissions.json") -> Permissions:
    """A broken file is refused with its cause. It never reads as empty."""
    try:
        return _permissions(json.loads(data, object_pairs_hook=_once_each), (*_LISTS, _AGENTS))
    except _Wrong as error:
        text = data.decode(json.detect_encoding(data))
        found = max(text.rfind(json.dumps(error.culprit, ensure_ascii=False)), 0)
        line = text.count("\n", 0, found) + 1
        raise Refusal("invalid_permissions", f"{name} cannot be used: line {line}: {error.args[0]}.") from None
    except (ValueError, RecursionError) as error:
        raise Refusal("invalid_permissions", f"{name} cannot be used: {error}.") from None


def with_allowed(data: bytes, patterns: Sequence[Pattern]) -> bytes:
    """A file that `read_permissions` has accepted, with more in its allow list."""
    lists = json.loads(data)
    lists["allow"] = list(dict.fromkeys([*lists.get("allow", []), *(pattern.text for pattern in patterns)]))
    return json.dumps(lists, indent=2).encode() + b"\n"


def exact_pattern(kind: ActionKind, words: Sequence[str]) -> Pattern:
    if kind is ActionKind.TERMINAL:
        return _pattern(f"{kind}({shlex.join(words)} {_END})")
    return _pattern(f"{kind}({shlex.join(re.sub(r'([*?[])', _BRACKETED, word) for word in words)})")


class _Wrong(ValueError):
    def __init__(self, message: str, culprit: object) -> None:
        super().__init__(message)
        self.culprit = culprit


def _permissions(lists: object, keys: Sequence[str]) -> Permissions:
    if not isinstance(lists, dict) or not lists.keys() <= set(keys):
        unknown = min(lists.keys() - set(keys)) if isinstance(lists, dict) else lists
        raise _Wrong(f"it takes one object whose keys are {', '.join(keys)}", unknown)
    if not isinstance(agents := lists.get(_AGENTS, {}), dict):
        raise _Wrong(f"{_AGENTS} must be an object, by each agent's name", _AGENTS)
    allow, ask, deny = (_patterns(key, lists.get(key, [])) for key in _LISTS)
    return Permissions(allow, ask, deny, {name: _permissions(own, _LISTS) for name, own in agents.items()})


def _once_each(pairs: list[tuple[str, object]]) -> dict[str, object]:
    if len(dict(pairs)) < len(pairs):
        raise _Wrong(
            "a key stands twice, and one of its lists would be lost", Counter(k for k, _ in pairs).most_common()[0][0]
        )
    return dict(pairs)


def _patterns(key: str, texts: object) -> tuple[Pattern, ...]:
    if not isinstance(texts, list):
        raise _Wrong(f"{key} must be a list", key)
    return tuple(_pattern(text, restricts=key != "allow") for text in texts)


def _pattern(text: object, *, restricts: bool = False) -> Pattern:
    found = _PATTERN.fullmatch(text.strip()) if isinstance(text, str) else None
    if not found or found[1] not in list(ActionKind):
        raise _Wrong(f"{text!r} is not Kind(pattern), where Kind is one of {', '.join(ActionKind)}", text)
    try:
        kind, words = ActionKind(found[1]), _split(found[2])
    except ValueError as error:
        raise _Wrong(f"{text!r} cannot be split into words ({error})", text) from None
    if kind is ActionKind.TERMINAL and words[-1:] != (_END,) and any("*" in word[:-1] for word in words):
        raise _Wrong(f"in {text!r}, * may stand only at the end of a word", text)
    if kind is ActionKind.TERMINAL and words[-1:] != (_END,) and _OPERATORS.intersection(words):
        raise _Wrong(f"{text!r} would match nothing, since each command of a chain is judged alone; name one", text)
    if restricts and kind in _UNNAMED and any(word.strip("*") for word in words):
        raise _Wrong(f"{text!r} would match nothing, since it is granted whole or not at all; write {kind}()", text)
    if restricts and kind is not ActionKind.TERMINAL and _NOT_A_GLOB.search(found[2]):
        how = "put spaces between its globs and / between folders; there is no {a,b}, | or !, and ? stands for a comma"
        raise _Wrong(f"{text!r} would not match what it seems to; {how}", text)
    if kind is ActionKind.WRITE_FILE:
        from brabo_core.policy.paths import MAX_ANY_DEPTH, allowed_globs, restricted_globs

        if any(word.count("**/") > MAX_ANY_DEPTH for word in words):
            raise _Wrong(f"in {text!r}, **/ may stand at most {MAX_ANY_DEPTH} times in a path", text)
        words = tuple(glob for word in words for glob in (restricted_globs if restricts else allowed_globs)(word))
    return Pattern(found[0], kind, words)


def _split(text: str) -> tuple[str, ...]:
    """As a shell does, and at the no-break space of a pattern that was copied from a page."""
    lexer = shlex.shlex(text, posix=True)
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = lexer.whitespace + "\xa0", True, ""
    return tuple(lexer)


def _matches_word(pattern: str, word: str) -> bool:
    if not pattern.endswith("*"):
        return word == pattern
    return word.startswith(pattern[:-1]) or word == pattern.removesuffix(":*")
