"""The person's folder, which Brabo only reads and fast-forwards."""

import os
import re
import shlex
from pathlib import Path

from attrs import frozen

from brabo_adapters.git.bare import SEED, Bare
from brabo_adapters.git.process import Git, printable
from brabo_core.ports.repository import Advance
from brabo_core.text import shorten

FETCH = (
    "fetch",
    "--quiet",
    "--no-tags",
    "--no-recurse-submodules",
    "--no-write-fetch-head",
    "--update-shallow",
)

_FINDS_CONFIGURATION = (
    "HOME",
    "XDG_CONFIG_HOME",
    "GIT_CONFIG_GLOBAL",
    "GIT_CONFIG_SYSTEM",
    "GIT_CONFIG_NOSYSTEM",
    "SUDO_UID",
)


@frozen
class Folder:
    path: Path
    bare: Bare

    @property
    def is_repository(self) -> bool:
        return (self.path / ".git").exists()

    @property
    def reader(self) -> Git:
        """Git as the person has configured it. Only for commands that read references and settings."""
        environment = {name: os.environ[name] for name in _FINDS_CONFIGURATION if name in os.environ}
        return Git(("-C", str(self.path)), environment)

    @property
    def git(self) -> Git:
        return self.bare.isolated.with_options("-C", str(self.path), "--git-dir=.git", "--work-tree=.")

    def command(self, *arguments: str) -> str:
        """A git command for the person to paste."""
        return f"`{shlex.join(('git', '-C', str(self.path), *arguments))}`"

    def settings(self) -> dict[str, str]:
        entries = (entry.partition("\n") for entry in self.reader.entries("config", "--list", "-z"))
        return {key: value if has_value else "true" for key, has_value, value in entries}

    def branch(self) -> str:
        """The branch that is checked out, or "" for a detached HEAD."""
        return self.git.line("symbolic-ref", "--quiet", "HEAD", accept=(0, 1)).removeprefix("refs/heads/")

    def head_of(self, branch: str) -> str:
        return self.git.resolve(f"refs/heads/{branch}") if self.is_repository else ""

    def initialise(self, trunk: str) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        if not self.is_repository:
            object_format = self.bare.git.line("rev-parse", "--show-object-format")
            self.bare.isolated.run("init", "--quiet", f"--object-format={object_format}", str(self.path))
        self.git.run("symbolic-ref", "HEAD", f"refs/heads/{trunk}")

    def advance(self) -> Advance:
        if not self.is_repository:
            return Advance("", "", "fetch_failed", f"{self.path} is no longer a git repository.")
        trunk, target, before = self.bare.trunk(), self.bare.trunk_head(), self.git.resolve("HEAD")

        def refused(reason: str, detail: str) -> Advance:
            return Advance(before, before, reason, detail)

        if (branch := self.branch()) != trunk:
            where = printable(branch) or "a detached HEAD"
            return refused("other_branch", f"The folder is on {where}; run {self.command('switch', trunk)}.")
        if before == target:
            return Advance(before, before)
        settings = self.settings()
        if odd := next((key for key in settings if re.match(r"(filter|hook)\..*=", key)), None):
            return refused("fetch_failed", f"Git cannot switch off the setting {odd!r}; rename it without =.")
        git = self._writer(trunk, settings)
        if (fetch := git.attempt(*FETCH, str(self.bare.path), f"refs/heads/{trunk}")).status:
            return refused("fetch_failed", fetch.complaint)
        if before and git.is_ancestor(target, before):
            return Advance(before, before)
        diverged = before and not git.is_ancestor(before, target)
        if diverged and before != self.bare.git.resolve(SEED):
            pull = self.command("pull", "--no-rebase", str(self.bare.path), trunk)
            return refused("diverged", f"The folder's {trunk} has commits that Brabo's lacks; run {pull}.")
        status = (
            "status",
            "--porcelain",
            "-z",
            "--no-renames",
            "--untracked-files=no",
            "--ignore-submodules",
        )
        if dirty := git.with_options("--no-optional-locks").entries(*status):
            files = shorten(", ".join(repr(printable(entry[3:])) for entry in dirty), 300)
            return refused("dirty_tree", f"Commit or stash the changes to {files}.")
        careful = ("--ff-only", "--no-overwrite-ignore", "--no-autostash", "--no-verify-signatures")
        # Brabo's own first commit is the only one that ever gives way, to a git host's history.
        move = ("checkout", "--no-overwrite-ignore", "-B", trunk) if diverged else ("merge", *careful)
        if (result := git.attempt(*move, "--quiet", target)).status:
            untracked = re.search(r"^error: .*untracked", result.errors, re.IGNORECASE | re.MULTILINE)
            return refused("untracked_conflict" if untracked else "dirty_tree", result.complaint)
        return Advance(before, target)

    def _writer(self, trunk: str, theirs: dict[str, str]) -> Git:
        """Git with the person's line endings, and none of the commands that an agent's files could select."""
        configuration = Path(os.environ.get("XDG_CONFIG_HOME") or "~/.config")
        attributes = Path(theirs.get("core.attributesfile", configuration / "git" / "attributes"))
        settings: dict[str, str] = {
            **{key: theirs[key] for key in ("core.autocrlf", "core.eol") if key in theirs},
            "core.attributesFile": str(attributes.expanduser()),
            "core.alternateRefsCommand": "true",
            f"branch.{trunk}.mergeOptions": "",
        }
        for key in theirs:
            section = key.rpartition(".")[0]
            if section.startswith("filter."):
                settings |= {f"{section}.{name}": "" for name in ("clean", "smudge", "process", "required")}
            elif section.startswith("hook."):
                settings[f"{section}.enabled"] = "false"
        return self.git.with_settings(settings)
