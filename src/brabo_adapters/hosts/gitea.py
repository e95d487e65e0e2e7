"""Gitea, at a host's root or under a sub-path."""

from collections.abc import Mapping
from typing import ClassVar

from attrs import evolve

from brabo_adapters.hosts.address import Access
from brabo_adapters.hosts.api import Json
from brabo_adapters.hosts.dialect import Dialect, Posted
from brabo_adapters.hosts.host import RemoteHost

_STYLES = {
    "squash": "allow_squash_merge",
    "merge": "allow_merge_commits",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


class GiteaDialect(Dialect):
    token_variables = ("GITEA_TOKEN",)
    page_size: ClassVar = {"limit": 50}
    merge_method = "POST"

    async def locate(self, access: Access) -> str:
        return "/".join((access.address.root(-2), "api/v1/repos", *access.address.segments[-2:]))

    def open_from(self, access: Access, branch: str) -> Mapping[str, str]:
        return {"state": "open"}

    def merging(self, head: str, repository: Json) -> Json:
        allowed = [style for style, flag in _STYLES.items() if repository.get(flag)] or ["merge"]
        return {"head_commit_id": head, "Do": allowed[0]}

    def is_undecided(self, data: Json, complaint: str) -> bool:
        return "try again later" in complaint

    def base_of(self, data: Json) -> str:
        return str(data["merge_base"])

    def read_pull(self, data: Json) -> Posted:
        posted = super().read_pull(data)
        # Once the branch is deleted, only the label still names it.
        return posted._replace(pull=evolve(posted.pull, branch=data["head"]["label"]))


class Gitea(RemoteHost):
    dialect = GiteaDialect()
