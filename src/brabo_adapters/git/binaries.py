"""The text inside files that git takes for binary: a database, UTF-16, or source with one stray NUL."""

import re
from collections.abc import Iterator

from brabo_adapters.git.process import Git, printable
from brabo_core.ports.scanner import AddedLine

# No credential that a scanner knows is shorter, and compressed data seldom has so long a run.
_RUNS = re.compile(rb"[ -~]{16,}|(?:[ -~]\0){15,}[ -~]")


def added_text(git: Git, old: str, new: str) -> Iterator[AddedLine]:
    """The runs of text that a file did not have before, numbered as if each were a line."""
    for entry in git.entries("diff-tree", "-r", "-z", "--numstat", "--no-renames", "--diff-filter=d", old, new):
        if (path := entry.removeprefix("-\t-\t")) != entry:
            before = git.attempt("cat-file", "blob", f"{old}:{path}").output
            after = git.run("cat-file", "blob", f"{new}:{path}").output
            known = set(_RUNS.findall(before))
            for number, run in enumerate((run for run in _RUNS.findall(after) if run not in known), 1):
                yield AddedLine(printable(path), number, run.replace(b"\0", b"").decode())
