"""The trunk's tests that a change deletes or switches off. Without them, a green suite proves less than it seems to."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from attrs import field

from brabo_core.delivery import suite_syntax as syntax
from brabo_core.text import shorten
from brabo_core.values import define

_MAX_NAME_CHARACTERS = 120
_PATH = re.compile(r'(?m)^(?:--- "?a|\+\+\+ "?b)/([^"\t\n]+)')
_RENAME = re.compile(r"(?m)^rename from (.+)\nrename to (.+)$")


@define
class _Test:
    """As much of it as the diff shows."""

    path: str
    name: str
    body: list[str] = field(factory=list)


@define
class _Side:
    """The changed parts of the test files, before the change or after it."""

    tests: list[_Test] = field(factory=list)
    skips: list[tuple[str, str, str]] = field(factory=list)
    """Each with its file, the test's name if the diff shows it, and its words."""
    strings: set[str] = field(factory=set)

    def read(self, path: str, lines: Iterable[str]) -> None:
        test, above = _Test(path, ""), list[str]()
        for line in filter(None, map(str.strip, lines)):
            if name := _name_in(line, above):
                self.tests.append(test := _Test(path, name))
                off = [*map(syntax.OFF_BEFORE.match, above), syntax.OFF_IN_THE_DEFINITION.search(line)]
                self.skips += [(path, name, each[0]) for each in off if each]
                above = []
            elif line.startswith(("@", "#[")) or syntax.MARK.match(line):
                above.append(line)
            else:
                self.skips += [(path, "", each[0]) for each in map(syntax.OFF_BEFORE.match, above) if each]
                if test.name and not test.body and (first := syntax.OFF_AS_FIRST_STATEMENT.match(line)):
                    self.skips.append((path, test.name, first[0]))
                test.body.append(line)
                above = []
            if many := syntax.OFF_FOR_MANY.match(line):
                self.skips.append((path, "", many[0]))
            if not line.startswith(("#", "//")):
                self.strings.update(map("".join, re.findall(syntax.QUOTED, line)))


def dropped_tests(diff: str) -> tuple[str, ...]:
    """One that is moved, or renamed with most of its checks, is still there. What it asserts is for QA to judge."""
    before, after, old_files = _Side(), _Side(), set[str]()
    for path, is_new, hunk in _hunks(diff):
        before.read(path, (line[1:] for line in hunk if line.startswith((" ", "-"))))
        after.read(path, (line[1:] for line in hunk if line.startswith((" ", "+"))))
        old_files.update([] if is_new else [path])
    old_names = {test.name for test in before.tests}
    fresh = [test for test in after.tests if test.name not in old_names]
    fresh_names = {test.name for test in fresh}
    skips = Counter(after.skips) - Counter(before.skips)
    return (
        *(f"{old}: renamed to {new}, which no runner finds" for old, new in _hidden_files(diff)),
        *(f"{test.path}: removes {_short(test.name)}" for test in _gone(before, after, fresh)),
        *(
            f"{path}: adds {words}{name and f' to {_short(name)}'}"
            for path, name, words in skips
            if name in old_names or (name not in fresh_names and (path in old_files or words.endswith("only")))
        ),
    )


def _gone(before: _Side, after: _Side, fresh: Sequence[_Test]) -> Iterator[_Test]:
    left = Counter(test.name for test in after.tests)
    fresh_lines = {line for test in fresh for line in test.body}
    for test in before.tests:
        left[test.name] -= 1
        if left[test.name] < 0 and not (" " in test.name and test.name in after.strings):  # or only reformatted
            checks = list(filter(syntax.CHECK.search, test.body)) or test.body
            if 2 * sum(line in fresh_lines for line in checks) <= len(checks) and (checks or not fresh):
                yield test


def _name_in(line: str, above: Sequence[str]) -> str:
    found = syntax.DEFINITION.match(line)
    if not found and (function := syntax.FUNCTION.match(line) if above else None):
        found = function if any(map(syntax.MARK.match, above)) else None
    return found[found.lastindex or 0] if found and not any(map(syntax.FIXTURE.match, above)) else ""


def _hunks(diff: str) -> Iterator[tuple[str, bool, list[str]]]:
    for part in re.split(r"(?m)^diff --git ", diff):
        header, *hunks = part.split("\n@@")
        if (path := _PATH.search(header)) and syntax.TEST_FILE.search(path[1]):
            yield from ((path[1], "\nnew file mode" in header, hunk.split("\n")[1:]) for hunk in hunks)


def _hidden_files(diff: str) -> Iterator[tuple[str, str]]:
    for old, new in _RENAME.findall(diff):
        found_before, found_after = (syntax.DISCOVERED_NAME.search(path.rpartition("/")[2]) for path in (old, new))
        if found_before and not found_after:
            yield old, new


def _short(name: str) -> str:
    return shorten(name, _MAX_NAME_CHARACTERS)
