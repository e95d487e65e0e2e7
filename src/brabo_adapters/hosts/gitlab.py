"""GitLab, where a pull request is a merge request."""

from collections.abc import Mapping
from typing import ClassVar

from brabo_adapters.hosts import patience
from brabo_adapters.hosts.address import Access
from brabo_adapters.hosts.api import Api, Json
from brabo_adapters.hosts.dialect import Dialect, Posted
from brabo_adapters.hosts.host import RemoteHost
from brabo_core.ports.git import PullRequest, PullRequestState

# The rest, "opened" and the "locked" of a merge under way, are open.
_ENDED = {"merged": PullRequestState.MERGED, "closed": PullRequestState.CLOSED}
_UNDECIDED = ("unchecked", "checking", "preparing", "approvals_syncing")


class GitLabDialect(Dialect):
    token_variables = ("GITLAB_TOKEN",)
    public_hosts: ClassVar = dict.fromkeys(("gitlab.com", "www.gitlab.com", "altssh.gitlab.com"), "gitlab.com")
    git_user = "oauth2"
    pulls = "merge_requests"
    pulls_enabled = "merge_requests_enabled"
    comments = "merge_requests/{}/notes"
    comment_order: ClassVar = {"order_by": "created_at", "sort": "asc"}
    head_reference = "refs/merge-requests/{}/head"
    closing = ("PUT", {"state_event": "close"})

    async def locate(self, access: Access) -> str:
        depth = await _prefix_depth(access)
        path = "%2F".join(access.address.segments[depth:])
        return f"{access.address.root(depth)}/api/v4/projects/{path}"

    def open_from(self, access: Access, branch: str) -> Mapping[str, str]:
        return {"state": "opened", "source_branch": branch}

    def opening(self, branch: str, trunk: str, title: str, body: str) -> Json:
        return {"source_branch": branch, "target_branch": trunk, "title": title, "description": body}

    def merging(self, head: str, repository: Json) -> Json:
        return {"sha": head, "squash": repository.get("squash_option") != "never"}

    def is_undecided(self, data: Json, complaint: str) -> bool:
        return data["state"] == "locked" or data.get("detailed_merge_status") in _UNDECIDED

    def why_blocked(self, data: Json) -> str:
        status = data.get("detailed_merge_status")
        return "" if status in (None, "mergeable") else f"({status})"

    def read_pull(self, data: Json) -> Posted:
        state, head = _ENDED.get(data["state"], PullRequestState.OPEN), data["sha"] or ""
        landed = data["merge_commit_sha"] or data["squash_commit_sha"] or head  # a fast-forward has neither
        pull = PullRequest(
            number=data["iid"],
            title=data["title"],
            body=data["description"] or "",
            author=(data["author"] or {}).get("username", ""),
            branch=data["source_branch"],
            head=head,
            state=state,
            merge_commit=landed if state is PullRequestState.MERGED else "",
            url=data["web_url"],
        )
        base = (data.get("diff_refs") or {}).get("base_sha") or ""
        return Posted(pull, data["target_branch"], base, data["source_project_id"] != data["target_project_id"])

    def read_comment(self, data: Json) -> tuple[str, str] | None:
        return None if data["system"] else (data["author"]["username"], data["body"])


async def _prefix_depth(access: Access) -> int:
    """An address does not show where the server's prefix ends and the groups begin.

    It is asked with no token, since the paths above the prefix may belong to another application.
    """
    address, anonymous = access.address, Api(access, {})
    if address.host == "gitlab.com" or len(address.segments) == 2:
        return 0
    for depth in range(len(address.segments) - 1):
        reply = await anonymous.call("GET", f"{address.root(depth)}/api/v4/version", accept=range(300, 600))
        if isinstance(reply.json, dict) and (
            reply.json.get("message") == "401 Unauthorized" or "revision" in reply.json
        ):
            return depth
    raise patience.unavailable(access, "no GitLab answers at any part of that address")


class GitLab(RemoteHost):
    dialect = GitLabDialect()
