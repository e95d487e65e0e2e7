"""What differs between hosts: routes and field names. The defaults are GitHub's, which Gitea follows."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from brabo_adapters.hosts.address import Access
from brabo_adapters.hosts.api import Json
from brabo_core.ports.git import PullRequest, PullRequestState


class Posted(NamedTuple):
    """A pull request as the host has it: its author is an account, and its body may be signed."""

    pull: PullRequest
    target: str
    base: str
    from_fork: bool


class Dialect(ABC):
    token_variables: ClassVar[tuple[str, ...]]
    public_hosts: ClassVar[Mapping[str, str]] = {}
    """The names that an origin may have, each with the site that it stands for."""
    git_user: ClassVar[str] = "x-access-token"
    headers: ClassVar[Mapping[str, str]] = {}
    page_size: ClassVar[Mapping[str, int]] = {"per_page": 100}

    pulls = "pulls"
    pulls_enabled = "has_pull_requests"
    comments = "issues/{}/comments"
    comment_order: ClassVar[Mapping[str, str]] = {}
    head_reference = "refs/pull/{}/head"
    closing: ClassVar[tuple[str, Json]] = ("PATCH", {"state": "closed"})
    merge_method = "PUT"

    @abstractmethod
    async def locate(self, access: Access) -> str:
        """The repository's URL in the API."""

    @abstractmethod
    def open_from(self, access: Access, branch: str) -> Mapping[str, str]:
        """A query that lists at least the branch's open pull requests."""

    @abstractmethod
    def merging(self, head: str, repository: Json) -> Json:
        """A request to merge `head` and nothing later, in a way that the repository allows."""

    @abstractmethod
    def is_undecided(self, data: Json, complaint: str) -> bool:
        """Whether a merge was declined only because the host was still working out if it can be done."""

    def why_blocked(self, data: Json) -> str:
        """What a declined merge's own message leaves out."""
        return ""

    def opening(self, branch: str, trunk: str, title: str, body: str) -> Json:
        return {"head": branch, "base": trunk, "title": title, "body": body}

    def base_of(self, data: Json) -> str:
        return str(data["base"]["sha"])

    def read_pull(self, data: Json) -> Posted:
        head, base = data["head"], data["base"]
        unmerged = PullRequestState.OPEN if data["state"] == "open" else PullRequestState.CLOSED
        pull = PullRequest(
            number=data["number"],
            title=data["title"],
            body=data["body"] or "",
            author=(data["user"] or {}).get("login", ""),
            branch=head["ref"],
            head=head["sha"],
            state=PullRequestState.MERGED if data["merged_at"] else unmerged,
            # Until the merge, GitHub puts a trial merge's commit there.
            merge_commit=(data["merge_commit_sha"] or head["sha"]) if data["merged_at"] else "",
            url=data["html_url"],
        )
        return Posted(pull, base["ref"], self.base_of(data), (head["repo"] or {}).get("id") != base["repo"]["id"])

    def read_comment(self, data: Json) -> tuple[str, str] | None:
        """The account and the text, or None for a notice of the host's own."""
        return (data["user"] or {}).get("login", ""), data["body"]
