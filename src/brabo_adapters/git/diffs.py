"""What differs between two trees."""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from brabo_adapters.git import binaries
from brabo_adapters.git.process import Git, too_large
from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS, REPORT_FOLDER
from brabo_core.ports.scanner import AddedLine

MAX_DIFF_BYTES = 32 * 2**20
MAX_ADDED_LINES = 500_000
NEVER_STAGED = frozenset((*DEPENDENCY_FOLDERS, REPORT_FOLDER))

_HUNK_START = re.compile(rb"@@ -\S+ \+(\d+)")


def fork_point(git: Git, trunk: str, commit: str) -> str:
    return git.line("merge-base", trunk, commit)


def changed_files(git: Git, old: str, new: str) -> list[str]:
    """A renamed file is listed under both names."""
    return git.entries("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)


def patch(git: Git, old: str, new: str, *options: str) -> bytes:
    plain = ("--patch", "--find-renames", "--no-ext-diff", "--no-textconv")
    return git.run("diff-tree", *plain, *options, old, new, limit=MAX_DIFF_BYTES).output


def added_lines(git: Git, old: str, new: str, diff: bytes) -> list[AddedLine]:
    """`diff` is the `patch` of the same two trees."""
    in_binaries = binaries.added_text(git, old, new) if b"\nBinary files " in diff else ()
    added = list(islice(chain(_added_in(diff), in_binaries), MAX_ADDED_LINES + 1))
    if len(added) > MAX_ADDED_LINES:
        raise too_large(f"it adds over {MAX_ADDED_LINES:,} lines")
    return added


def _added_in(diff: bytes) -> Iterator[AddedLine]:
    path, number, in_hunks = "", 0, False
    for line in io.BytesIO(diff):
        if line.startswith(b"diff --git "):
            in_hunks = False
        elif hunk := _HUNK_START.match(line):
            number, in_hunks = int(hunk[1]), True
        elif not in_hunks:
            if line.startswith(b"+++ "):
                path = _header_path(line)
        elif line.startswith(b"+"):
            yield AddedLine(path, number, line[1:].rstrip(b"\r\n").decode(errors="replace"))
            number += 1
        elif line.startswith(b" "):
            number += 1


def _header_path(line: bytes) -> str:
    name = line.removeprefix(b"+++ ").rstrip(b"\t\n")
    if name.startswith(b'"'):
        name = codecs.escape_decode(name[1:-1])[0]
    return name.removeprefix(b"b/").decode(errors="backslashreplace")


def folders_of(git: Git, tree: str) -> set[str]:
    return set(git.entries("ls-tree", "-r", "-d", "-z", "--name-only", tree))


def dependency_folders(files: Iterable[str], tracked: set[str]) -> list[str]:
    """For each file, the outermost folder above it that is never staged and is not in `tracked`."""
    found = set()
    for file in files:
        parts = file.split("/")[:-1]
        folders = ("/".join(parts[: depth + 1]) for depth, part in enumerate(parts) if part in NEVER_STAGED)
        found.add(next((folder for folder in folders if folder not in tracked), ""))
    return sorted(found - {""})
