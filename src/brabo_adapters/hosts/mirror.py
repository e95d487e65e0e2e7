"""Git between Brabo's repository and the host's. Every method blocks."""

import os
import re
from pathlib import Path

from attrs import frozen

from brabo_adapters.git import diffs, trunk
from brabo_adapters.git.bare import SYSTEM_EMAIL, Bare
from brabo_adapters.git.folder import FETCH, Folder
from brabo_adapters.git.merging import Merged, merge
from brabo_adapters.git.process import Git, Result
from brabo_adapters.git.pulls import pushed
from brabo_adapters.hosts import patience
from brabo_adapters.hosts.address import Access
from brabo_core.errors import BraboError, Refusal
from brabo_core.ports.git import PullRequest

_HOST_TRUNK = "refs/host/trunk"
_PROXIES = ("https_proxy", "HTTPS_PROXY", "all_proxy", "ALL_PROXY", "no_proxy", "NO_PROXY")
_CERTIFICATES = {"SSL_CERT_FILE": "GIT_SSL_CAINFO", "SSL_CERT_DIR": "GIT_SSL_CAPATH"}
_SETTINGS = {"http.followRedirects": "false", "http.lowSpeedLimit": "1", "http.lowSpeedTime": "60"}
_STATUSES = {401: "could not read Username|Authentication failed", 404: r"repository '.*' not found"}


@frozen
class Mirror:
    bare: Bare
    folder: Path
    access: Access

    def follow_trunk(self) -> str:
        with self.bare.locked("trunk") as bare:
            name, followed = bare.trunk(), bare.git.resolve(_HOST_TRUNK)
            heads, default = self._heads(name)
            folder = Folder(self.folder, bare)
            if name not in heads and not self._heads("*")[0]:
                self._push(name, heads.setdefault(name, bare.trunk_head()))
            elif default and not followed and trunk.may_be_renamed(folder, default):
                name = default
            if name not in heads:
                raise Refusal(
                    "unknown_trunk",
                    f"{self.access.address} has no branch {name}; push it there, or name another trunk.",
                )
            self._fetch(f"refs/heads/{name}", heads[name])
            trunk.replace(folder, name, heads[name])
            if followed != heads[name]:
                bare.move(_HOST_TRUNK, heads[name])
            return heads[name]

    def push(self, branch: str, commit: str) -> None:
        self.bare.require_task_branch(branch)
        commit = self.bare.known_commit(commit)
        base = self.bare.git.resolve(_HOST_TRUNK) or self.follow_trunk()
        for entry in self.bare.git.entries("log", "-z", "--format=%h %ce", f"{base}..{commit}"):
            if entry.partition(" ")[2] != SYSTEM_EMAIL:
                raise Refusal(
                    "unpushed_commits",
                    f"{branch} holds your commit {entry.split()[0]}, which the host's trunk lacks; push it yourself.",
                )
        self._push(branch, commit)
        self.bare.move(pushed(branch), commit)

    def require_pushed(self, branch: str) -> None:
        self.bare.require_task_branch(branch)
        if not self.bare.git.resolve(pushed(branch)):
            raise Refusal("unknown_branch", f"{branch} has not been pushed; push it first.")

    def head_of(self, branch: str) -> str:
        return self._heads(branch)[0].get(branch, "")

    def span(self, pull: PullRequest, reference: str, base: str) -> tuple[str, str]:
        """The commits between which it differs. Only the host knows the `base` of one that fast-forwarded."""
        start = self._fetch_trunk()
        self._fetch(reference, pull.head)
        if pull.merge_commit:
            start = base if pull.merge_commit == pull.head else f"{pull.merge_commit}^"
        head = self.bare.known_commit(pull.head)
        return diffs.fork_point(self.bare.git, self.bare.known_commit(start), head), head

    def trial_merge(self, head: str, reference: str) -> Merged:
        self._fetch(reference, head)
        return merge(self.bare, self.bare.known_commit(head), self._fetch_trunk())

    def _fetch_trunk(self) -> str:
        """The host's trunk, leaving Brabo's where it is."""
        name = self.bare.trunk()
        head = self.head_of(name) or self.bare.trunk_head()
        self._fetch(f"refs/heads/{name}", head)
        return head

    def _heads(self, pattern: str) -> tuple[dict[str, str], str]:
        """The branches that match and the default one, with the latter's name."""
        listed = self._run("ls-remote", "--symref", self.access.git_url, "HEAD", f"refs/heads/{pattern}")
        text = os.fsdecode(listed.output)
        heads = {name: id for id, name in re.findall(r"^([0-9a-f]+)\trefs/heads/(.+)$", text, re.MULTILINE)}
        if default := re.search(r"^ref: refs/heads/(.+)\tHEAD\n([0-9a-f]+)\tHEAD$", text, re.MULTILINE):
            return {default[1]: default[2], **heads}, default[1]
        return heads, ""

    def _fetch(self, reference: str, commit: str) -> None:
        with self.bare.locked("fetch") as bare:
            # Not a look at the one object: an interrupted fetch leaves a commit without its files.
            whole = ("rev-list", "--quiet", "--objects", "--not", "--all", "--not", "--end-of-options", commit)
            if bare.git.attempt(*whole).status:
                self._run(*FETCH, self.access.git_url, reference)

    def _push(self, branch: str, commit: str) -> None:
        """Never forced: what someone else pushed to the branch is theirs."""
        result = self._git.attempt("push", "--porcelain", self.access.git_url, f"{commit}:refs/heads/{branch}")
        report = os.fsdecode(result.output)
        if "\t[rejected]" in report:
            raise Refusal(
                "branch_diverged",
                f"{branch} on {self.access.address} has commits that Brabo did not push; "
                "merge its pull request there, or put the branch back.",
            )
        if "\t[remote rejected]" in report:
            why = self.access.quoted(f"{result.errors} {report.partition('[remote rejected]')[2].splitlines()[0]}")
            raise Refusal("protected_branch", f"The rules of {self.access.address} refuse a push to {branch}: {why}")
        if result.status:
            raise self._failure(result)

    def _run(self, *arguments: str) -> Result:
        if (result := self._git.attempt(*arguments)).status:
            raise self._failure(result)
        return result

    def _failure(self, result: Result) -> BraboError:
        stated = re.search(r"(?:returned error:|HTTP) (\d{3})\b", result.errors)
        implied = (status for status, text in _STATUSES.items() if re.search(text, result.errors))
        status = int(stated[1]) if stated else next(implied, 0)
        return patience.failure(self.access, status, self.access.quoted(result.errors))

    @property
    def _git(self) -> Git:
        address = self.access.address
        proxies = () if address.on_this_machine else _PROXIES
        return self.bare.git.with_settings(_SETTINGS).with_environment(
            GIT_ALLOW_PROTOCOL=address.scheme,
            GIT_TERMINAL_PROMPT="0",
            # How git hands `-c` to its own children; GIT_CONFIG_COUNT would need git 2.31.
            GIT_CONFIG_PARAMETERS=f"'http.extraHeader=Authorization: Basic {self.access.basic}'",
            **{name: os.environ[name] for name in proxies if name in os.environ},
            **{theirs: os.environ[name] for name, theirs in _CERTIFICATES.items() if os.environ.get(name)},
        )
