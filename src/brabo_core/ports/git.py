"""Where pull requests live."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Protocol

from attrs import field

from brabo_core.values import frozen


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


@frozen
class Remote:
    url: str = ""
    """The repository's HTTP(S) address, with no credentials. Empty for the one that the folder calls origin."""
    token: str = field(default="", repr=False)
    """Empty for the one in the host's usual environment variable."""


class GitHost(Protocol):
    """An operation on an unknown pull request raises `Refusal("unknown_pull_request", …)`.

    A server's failures are `InfraError`: `git_host_auth`, `git_host_not_found`, `git_host_rate_limit`,
    `git_host_unavailable`.
    """

    @property
    def remote(self) -> bool:
        """Whether pushes and pull requests leave Brabo's own repository."""
        ...

    async def check(self) -> None:
        """Raise what would stop the work (no token, no such repository, no right to push), creating nothing."""
        ...

    async def follow_trunk(self) -> str:
        """Bring the host's trunk into Brabo's repository and return its head. An empty host is given ours."""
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
        """Merge exactly `head`, then follow the trunk. One already merged is returned as it is.

        Refusals: `head_changed`, `merge_conflict`, `pull_request_closed`.
        """
        ...

    async def close(self, number: int) -> None:
        """Idempotent. The branch stays."""
        ...
