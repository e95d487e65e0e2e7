"""The `Repository` port on the git command."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TypeVar

from brabo_adapters.git import blobs, diffs
from brabo_adapters.git.adoption import inspect
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.folder import Folder
from brabo_adapters.git.process import in_thread, printable
from brabo_adapters.git.trunk import advance, establish, sync
from brabo_adapters.git.worktree import Workspace
from brabo_core.ports.repository import Advance, Changes, RepositoryPaths, Staged, Worktree

T = TypeVar("T")


class GitRepository:
    """Safe to share between tasks, and between processes that are given the same paths.

    Beyond the port's refusals: `invalid_name`, `invalid_branch`, `unknown_worktree`, `unknown_commit`,
    `unknown_content`, and `change_too_large` for a file over 100 MiB, or a diff over 32 MiB or 500,000 added lines.
    """

    def __init__(self, paths: RepositoryPaths) -> None:
        self._bare = Bare(paths.bare.absolute())
        self._folder = paths.folder.absolute()
        self._worktrees = paths.worktrees.absolute()
        self._checkouts = paths.checkouts.absolute()

    async def check(self, trunk: str | None = None) -> None:
        await in_thread(lambda: inspect(Folder(self._folder, self._bare), trunk))

    async def open(self, trunk: str | None = None) -> str:
        def make_room() -> None:
            if not self._bare.records.is_dir():
                inspect(Folder(self._folder, self._bare), trunk)
                self._bare.records.mkdir(parents=True, exist_ok=True)

        await in_thread(make_room)
        return await self._on_trunk(lambda folder: establish(folder, trunk))

    async def sync(self) -> str:
        return await self._on_trunk(sync)

    async def advance_folder(self) -> Advance:
        return await self._on_trunk(advance)

    async def contains_trunk(self, commit: str) -> bool:
        bare = self._bare
        return await in_thread(lambda: bare.git.is_ancestor(bare.trunk_head(), bare.known_commit(commit)))

    async def work_on(self, name: str, branch: str) -> Worktree:
        return await self._in_worktree(name, lambda workspace: workspace.work_on(branch))

    async def stage(self, name: str) -> Staged:
        return await self._in_worktree(name, Workspace.stage)

    async def commit(self, name: str, message: str, author: str) -> str:
        return await self._in_worktree(name, lambda workspace: workspace.commit(message, author))

    async def abort_merge(self, name: str) -> None:
        await self._in_worktree(name, Workspace.abort_merge)

    async def check_out(self, name: str, commit: str, *, with_trunk: bool = False) -> Worktree:
        return await self._in_checkout(name, lambda copy: copy.check_out(commit, with_trunk=with_trunk))

    async def remove(self, name: str) -> None:
        await self._in_worktree(name, Workspace.remove)
        await self._in_checkout(name, Workspace.remove)

    async def changes(self, commit: str) -> Changes:
        def read() -> Changes:
            git, trunk, head = self._bare.git, self._bare.trunk_head(), self._bare.known_commit(commit)
            base = diffs.fork_point(git, trunk, head)
            files, patch = diffs.changed_files(git, base, head), diffs.patch(git, base, head)
            tracked = diffs.folders_of(git, trunk) | diffs.folders_of(git, base)
            return Changes(
                files=tuple(map(printable, files)),
                added=diffs.added_lines(git, base, head, patch),
                diff=patch.decode(errors="replace"),
                dependency_folders=tuple(map(printable, diffs.dependency_folders(files, tracked))),
            )

        return await in_thread(read)

    async def listing(self) -> Mapping[str, str]:
        return await in_thread(lambda: blobs.listing(self._bare.git, f"refs/heads/{self._bare.trunk()}"))

    async def contents(self, ids: Sequence[str]) -> Sequence[bytes]:
        return await in_thread(lambda: blobs.contents(self._bare.git, ids))

    async def _on_trunk(self, operation: Callable[[Folder], T]) -> T:
        def run() -> T:
            with self._bare.locked("trunk") as bare:
                return operation(Folder(self._folder, bare))

        return await in_thread(run)

    async def _in_worktree(self, name: str, operation: Callable[[Workspace], T]) -> T:
        return await self._in_workspace(self._worktrees, name, "worktree", operation)

    async def _in_checkout(self, name: str, operation: Callable[[Workspace], T]) -> T:
        return await self._in_workspace(self._checkouts, name, "checkout", operation)

    async def _in_workspace(self, parent: Path, name: str, kind: str, operation: Callable[[Workspace], T]) -> T:
        def run() -> T:
            with Workspace.locked(self._bare, parent, name, kind) as workspace:
                return operation(workspace)

        return await in_thread(run)
