"""Brabo's own bare repository of a project, its worktrees, and the person's folder.

Worktrees hold what agents wrote, so nothing in them (a `.git` file, a nested repository, hooks,
attributes) may decide what git runs on the host. Failures of git itself are `InfraError("git_failed", …)`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from brabo_core.ports.scanner import AddedLine
from brabo_core.values import frozen

MAX_LISTED_BYTES = 1_000_000


@frozen
class RepositoryPaths:
    folder: Path
    """The person's folder."""
    bare: Path
    worktrees: Path

    @property
    def checkouts(self) -> Path:
        """Apart from the worktrees, so that no developer's sandbox holds what QA is testing."""
        return self.worktrees.with_name("checkouts")


@frozen
class Worktree:
    path: Path
    conflicts: tuple[str, ...] = ()
    """Files left with conflict markers by bringing the trunk in."""


@frozen
class Staged:
    files: tuple[str, ...]
    """What the commit would change."""
    added: Sequence[AddedLine]
    """The lines that it would add, and the runs of text in a binary file, apart from what came with the trunk."""
    left_out: tuple[str, ...] = ()
    """Dependency folders that the trunk does not track, and nested repositories."""
    unresolved: tuple[str, ...] = ()
    """Conflicted files that still have a `<<<<<<<` or `>>>>>>>` line."""
    diff: str = ""
    """The same change as `added`, with what it removes."""


@frozen
class Changes:
    """What a commit changes since it left the trunk."""

    files: tuple[str, ...]
    added: Sequence[AddedLine]
    diff: str
    dependency_folders: tuple[str, ...] = ()
    """Those among the changes that the trunk does not track."""


@frozen
class Advance:
    before: str
    after: str
    """Equal to `before` when the folder did not move."""
    refusal: str = ""
    """`other_branch`, `dirty_tree`, `diverged`, `untracked_conflict` or `fetch_failed`."""
    detail: str = ""


class Repository(Protocol):
    async def check(self, trunk: str | None = None) -> None:
        """Raise the `Refusal` that `open` would, creating nothing."""
        ...

    async def open(self, trunk: str | None = None) -> str:
        """Create what is missing and return the trunk's name. Idempotent, and safe to interrupt.

        A missing or empty folder is initialised, or restored if the bare repository exists. An existing
        repository is adopted, and nothing is committed to its trunk. Refusals: `folder_not_usable`,
        `folder_without_git`, `folder_inside_repository`, `unknown_trunk`, and `dev_ahead_of_main` unless
        `trunk` is named. The other methods work on any instance, in any process, once this has run.
        """
        ...

    async def sync(self) -> str:
        """Pick up the person's commits on the trunk and return its head.

        If both sides moved they are merged, so that the folder can fast-forward again; if they conflict,
        or the person rewrote the trunk, raise `Refusal("trunk_diverged", …)` with the way out.
        """
        ...

    async def contains_trunk(self, commit: str) -> bool: ...

    async def work_on(self, name: str, branch: str) -> Worktree:
        """A worktree on `branch`, which starts from the trunk if new, with the trunk merged in.

        Uncommitted work in a worktree that is already on that branch is kept, and the trunk then stays
        out. A worktree reused for another branch keeps only its ignored files and dependency folders.
        """
        ...

    async def stage(self, name: str) -> Staged: ...

    async def commit(self, name: str, message: str, author: str) -> str:
        """Commit exactly what was last staged, concluding a merge in progress, and return the branch's head.

        With nothing to commit it only returns the head. Refusal: `conflict_markers`.
        """
        ...

    async def abort_merge(self, name: str) -> None:
        """Drop a merge in progress with its markers, keeping changes to files that it did not touch."""
        ...

    async def check_out(self, name: str, commit: str, *, with_trunk: bool = False) -> Worktree:
        """A fresh copy of the commit's files and nothing else, merged with the trunk if asked."""
        ...

    async def remove(self, name: str) -> None:
        """Delete a worktree or a checkout. Branches stay. Harmless when there is none."""
        ...

    async def changes(self, commit: str) -> Changes: ...

    async def listing(self) -> Mapping[str, str]:
        """The trunk's regular files of up to `MAX_LISTED_BYTES`, each with an id of its content."""
        ...

    async def contents(self, ids: Sequence[str]) -> Sequence[bytes]:
        """For ids from `listing`, in their order."""
        ...

    async def advance_folder(self) -> Advance:
        """Fast-forward the person's folder to the trunk, running no hook, or leave it untouched."""
        ...
