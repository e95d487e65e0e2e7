"""Where pull requests live."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from attrs import frozen


class PullRequestState(StrEnum):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


@frozen
class PullRequest:
    number: int
    title: str
    body: str
    author: str
    branch: str
    head: str
    state: PullRequestState
    merge_commit: str = ""
    url: str = ""


@frozen
class Comment:
    author: str
    text: str


class GitHost(Protocol):
    """An operation on an unknown pull request raises `Refusal("unknown_pull_request", …)`."""

    @property
    def remote(self) -> bool:
        """Whether pushes and pull requests leave Brabo's own repository."""
        ...

    async def push(self, branch: str, commit: str) -> None:
        """Make `commit` the head of the branch's pull request. Idempotent."""
        ...

    async def open(self, branch: str, title: str, body: str, author: str) -> PullRequest:
        """Open a pull request from a pushed branch into the trunk, or return the branch's open one."""
        ...

    async def get(self, number: int) -> PullRequest | None: ...

    async def list(self) -> Sequence[PullRequest]: ...

    async def comment(self, number: int, comment: Comment) -> None: ...

    async def comments(self, number: int) -> Sequence[Comment]: ...

    async def files(self, number: int) -> Sequence[str]:
        """The files that it changes, after its merge too."""
        ...

    async def diff(self, number: int) -> str: ...

    async def merge(self, number: int, head: str, by: str) -> PullRequest:
        """Merge exactly `head`; one already merged is returned as it is.

        Refusals: `head_changed`, `merge_conflict`, `pull_request_closed`.
        """
        ...

    async def close(self, number: int) -> None:
        """Idempotent. The branch stays."""
        ...
