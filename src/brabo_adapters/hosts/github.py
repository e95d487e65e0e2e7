"""GitHub, GitHub Enterprise Cloud and GitHub Enterprise Server."""

from collections.abc import Mapping
from typing import ClassVar

from brabo_adapters.hosts.address import Access
from brabo_adapters.hosts.api import Json
from brabo_adapters.hosts.dialect import Dialect
from brabo_adapters.hosts.host import RemoteHost

_METHODS = {"squash": "allow_squash_merge", "merge": "allow_merge_commit", "rebase": "allow_rebase_merge"}


class GitHubDialect(Dialect):
    token_variables = ("GITHUB_TOKEN", "GH_TOKEN")
    public_hosts: ClassVar = dict.fromkeys(("github.com", "www.github.com", "ssh.github.com"), "github.com")
    # The version after this one no longer names a merge's commit.
    headers: ClassVar = {"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": "2022-11-28"}

    async def locate(self, access: Access) -> str:
        address = access.address
        hosted = address.host == "github.com" or address.host.endswith(".ghe.com")
        root = f"https://api.{address.host}" if hosted else f"{address.root(-2)}/api/v3"
        return "/".join((root, "repos", *address.segments[-2:]))

    def open_from(self, access: Access, branch: str) -> Mapping[str, str]:
        return {"state": "open", "head": f"{access.address.segments[-2]}:{branch}"}

    def merging(self, head: str, repository: Json) -> Json:
        allowed = (method for method, flag in _METHODS.items() if repository.get(flag))
        return {"sha": head, "merge_method": next(allowed, "merge")}

    def is_undecided(self, data: Json, complaint: str) -> bool:
        return data["mergeable"] is None or "branch was modified" in complaint


class GitHub(RemoteHost):
    dialect = GitHubDialect()
