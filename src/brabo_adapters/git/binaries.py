"""The text inside files that git takes for binary: a database, UTF-16, or source with one stray NUL."""

import re
from collections.abc import Iterator
from itertools import islice

from brabo_adapters.git import blobs
from brabo_adapters.git.process import Git, printable
from brabo_core.ports.scanner import AddedLine

# No credential that a scanner knows is shorter, and compressed data seldom has so long a run.
_RUNS = re.compile(rb"[ -~]{16,}|(?:[ -~]\0){15,}[ -~]")
_FILES_AT_ONCE = 100


def added_text(git: Git, old: str, new: str) -> Iterator[AddedLine]:
    """The runs of text that a file did not have before, numbered as if each were a line."""
    files = _binary_files(git, old, new)
    while some := list(islice(files, _FILES_AT_ONCE)):
        ids = list({id for _, *both in some for id in both if id})
        contents = dict(zip(ids, blobs.contents(git, ids), strict=True))
        for path, before, after in some:
            known = set(_RUNS.findall(contents.get(before, b"")))
            for number, run in enumerate((run for run in _RUNS.findall(contents[after]) if run not in known), 1):
                yield AddedLine(printable(path), number, run.replace(b"\0", b"").decode())


def _binary_files(git: Git, old: str, new: str) -> Iterator[tuple[str, str, str]]:
    """Each path with the ids of its content before, if it had any, and after."""
    compare = ("diff-tree", "-r", "-z", "--no-renames", "--diff-filter=d")
    raw = git.entries(*compare, "--raw", old, new)
    for about, path, counts in zip(raw[::2], raw[1::2], git.entries(*compare, "--numstat", old, new), strict=True):
        old_mode, new_mode, before, after, _ = about.split()
        if counts.startswith("-\t-\t") and new_mode.startswith("100"):
            yield path, before if old_mode.startswith(":100") else "", after
