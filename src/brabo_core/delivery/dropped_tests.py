"""The trunk's tests that a change deletes or switches off. Without them, a green suite proves less than it seems to."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from brabo_core.text import shorten

_MAX_NAME_CHARACTERS = 120
_TEST_FILE = re.compile(r"(?i:(?:^|[/_.-])(?:tests?|specs?)[/_.-])|Tests?\.\w+$|\.rs$")
_PATH = re.compile(r'(?m)^(?:--- "?a|\+\+\+ "?b)/([^"\t\n]+)')
_DEFINITION = re.compile(
    r"""[ \t]*+ (?:
        (?:async\ |public\ )? (?:def|func|function)\ ([Tt]est\w*)            # Python, Ruby, Go, PHP
      | (?:it|test) [ (] (?:"([^"]+)" | '([^']+)' | `([^`]+)`)               # JavaScript, RSpec, ExUnit
      | (\#\[(?:\w+::)?test\] | @(?:Parameterized)?Test\b | \[(?:Fact|Theory|Test)\])  # the name is on another line
    )""",
    re.VERBOSE,
)
# A skip with a condition, such as for another platform, is ordinary.
_SWITCHED_OFF = re.compile(
    r"""[ \t]*+ (
        @(?:unittest\.|pytest\.mark\.)? (?:skip|expectedFailure|xfail)\b | pytestmark\ =\ pytest\.mark\.skip\b
      | (?:it|test|describe) \. (?:skip|only|todo)\b | x(?:it|test|describe) (?=[ (]["'`])
      | \#\[ignore\b | @(?:Disabled|Ignore)\b
      | (?:self\.skipTest|pytest\.skip|t\.Skip(?:f|Now)?) (?=\()
    )""",
    re.VERBOSE,
)
_CONDITION = re.compile(r"[ \t]*+(?:if|elif|else|except|\} else)\b")


def dropped_tests(diff: str) -> tuple[str, ...]:
    """One that is moved, or whose name alone changes, is still there. What a test asserts is for QA to judge."""
    removed: list[tuple[str, str]] = []
    added, skipped = Counter[str](), []
    for path, is_new, lines in _test_files(diff):
        for before, line in pairwise(["", *lines]):
            name = _name_in(line)
            if line.startswith("-") and name:
                removed.append((path, name))
            elif line.startswith("+") and name:
                renamed = before.startswith("-") and _name_in(before)
                added[renamed or name] += 1
            elif line.startswith("+") and not is_new and (off := _SWITCHED_OFF.match(line, 1)):
                skipped += [] if _CONDITION.match(before, 1) else [f"{path}: adds {off[1]}"]
    gone = []
    for path, name in removed:
        added[name] -= 1
        gone += [f"{path}: removes {shorten(name, _MAX_NAME_CHARACTERS)}"] * (added[name] < 0)
    return (*gone, *skipped)


def _test_files(diff: str) -> Iterator[tuple[str, bool, list[str]]]:
    for part in re.split(r"(?m)^diff --git ", diff):
        header, _, hunks = part.partition("\n@@")
        if (path := _PATH.search(header)) and _TEST_FILE.search(path[1]):
            yield path[1], "\nnew file mode" in header, hunks.split("\n")


def _name_in(line: str) -> str:
    found = _DEFINITION.match(line, 1)
    return found[found.lastindex or 0] if found else ""
