"""The `GitHost` port with no server: pull requests live in the project's bare repository."""

from collections.abc import Callable, Sequence
from typing import TypeVar

from brabo_adapters.git import diffs
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.process import in_thread, printable
from brabo_adapters.git.pulls import Pulls
from brabo_core.ports.git import Comment, PullRequest
from brabo_core.ports.repository import RepositoryPaths

T = TypeVar("T")


class LocalGitHost:
    """Refusals of its own: `invalid_branch`, `unknown_branch`, `unknown_commit`, `change_too_large`."""

    def __init__(self, paths: RepositoryPaths) -> None:
        self._bare = Bare(paths.bare.absolute())

    @property
    def remote(self) -> bool:
        return False

    async def check(self) -> None:
        """There is no server, and so no token or right that could be missing."""

    async def follow_trunk(self) -> str:
        return await in_thread(self._bare.trunk_head)

    async def push(self, branch: str, commit: str) -> None:
        await self._run(lambda pulls: pulls.push(branch, commit))

    async def open(self, branch: str, title: str, body: str, author: str) -> PullRequest:
        return await self._run(lambda pulls: pulls.open(branch, title, body, author))

    async def get(self, number: int) -> PullRequest | None:
        return await self._run(lambda pulls: pulls.get(number))

    async def list(self) -> Sequence[PullRequest]:
        return await self._run(Pulls.all)

    async def comment(self, number: int, comment: Comment) -> None:
        await self._run(lambda pulls: pulls.comment(number, comment))

    async def comments(self, number: int) -> Sequence[Comment]:
        return await self._run(lambda pulls: pulls.comments(number))

    async def files(self, number: int) -> Sequence[str]:
        files = await self._run(lambda pulls: diffs.changed_files(self._bare.git, *pulls.span(number)))
        return tuple(map(printable, files))

    async def diff(self, number: int) -> str:
        patch = await self._run(lambda pulls: diffs.patch(self._bare.git, *pulls.span(number)))
        return patch.decode(errors="replace")

    async def merge(self, number: int, head: str, by: str) -> PullRequest:
        return await self._run(lambda pulls: pulls.merge(number, head, by))

    async def close(self, number: int) -> None:
        await self._run(lambda pulls: pulls.close(number))

    async def _run(self, operation: Callable[[Pulls], T]) -> T:
        def run() -> T:
            with self._bare.locked("pulls") as bare:
                return operation(Pulls(bare))

        return await in_thread(run)
