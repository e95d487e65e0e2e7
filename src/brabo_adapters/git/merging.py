"""Merging two commits into a tree, with no worktree involved."""

import re
import tempfile
from pathlib import Path
from typing import NamedTuple

from brabo_adapters.git.bare import Bare
from brabo_adapters.git.process import joined, printable, split
from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

OWN_MARKER = re.compile(r"(<{7,}|>{7,}) (yours|trunk)-0-g[0-9a-f]{40}")
"""A marker that one of these merges wrote, wherever it has been copied since."""

_USAGE_ERROR = 129


class Merged(NamedTuple):
    tree: str
    """Conflicted files are in it with their markers."""
    conflicts: tuple[str, ...]

    @property
    def listing(self) -> str:
        return shorten(", ".join(repr(printable(path)) for path in self.conflicts), 300)

    def require_clean(self, number: int, trunk: str) -> None:
        if self.conflicts:
            raise Refusal(
                "merge_conflict",
                f"Pull request #{number} conflicts with {trunk} in {self.listing}; merge that into its branch first.",
            )


def merge(bare: Bare, commit: str, trunk: str) -> Merged:
    # Git reads WORD-0-gID as the commit ID and labels the markers with it, which tells the sides apart.
    sides = (f"yours-0-g{commit}", f"trunk-0-g{trunk}")
    options = ("--write-tree", "-z", "--name-only", "--no-messages", "--allow-unrelated-histories")
    result = bare.git.run("merge-tree", *options, *sides, accept=(0, 1, _USAGE_ERROR))
    if result.status == _USAGE_ERROR:
        return _merge_before_git_2_38(bare, sides)
    entries = split(result.output)
    if not entries or (result.status and not entries[1:]):
        raise InfraError("git_failed", f"git could not merge {commit} with {trunk}: {result.complaint}")
    return Merged(entries[0], tuple(entries[1:]))


def _merge_before_git_2_38(bare: Bare, sides: tuple[str, str]) -> Merged:
    """The folder starts empty, so git writes only the files that the merge touches."""
    bases = bare.git.line("merge-base", "--all", *sides, accept=(0, 1)).split()
    with tempfile.TemporaryDirectory(dir=bare.records) as scratch:
        files = Path(scratch, "files")
        files.mkdir()
        git = bare.git_on(files, Path(scratch, "index"))
        git.run("read-tree", sides[0])
        git.run("merge-recursive", *bases, "--", *sides, accept=(0, 1))
        unmerged = [entry.split("\t", 1) for entry in git.entries("ls-files", "--unmerged", "-z")]
        conflicts = tuple(dict.fromkeys(path for _, path in unmerged))
        # A conflicted file that git had no need to rewrite stays as the first side has it.
        first_side = [f"{info[:-1]}0\t{path}" for info, path in unmerged if info.endswith("2")]
        written = [path for path in conflicts if (files / path).is_file() or (files / path).is_symlink()]
        git.run("update-index", "--force-remove", "-z", "--stdin", stdin=joined(conflicts))
        git.run("update-index", "-z", "--index-info", stdin=joined(first_side))
        git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=joined(written))
        return Merged(git.line("write-tree"), conflicts)
