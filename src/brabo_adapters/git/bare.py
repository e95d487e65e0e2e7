"""Brabo's own repository: its locks, references, commits and records."""

import fcntl
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from brabo_adapters.git.process import Git
from brabo_core.errors import InfraError, Refusal

SYSTEM_AUTHOR = "brabo[bot]"
SYSTEM_EMAIL = "brabo@brabo.invalid"
"""The committer of every commit that Brabo makes."""
SEED = "refs/seed"
"""The commit that Brabo started an empty folder with."""

_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "",
    "core.fsync": "committed,reference",
    "core.fsyncMethod": "batch",
    "core.protectHFS": "true",
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "submodule.recurse": "false",
}

# These outrank any .gitattributes, which could otherwise hide lines from a diff or disguise a conflict.
_ATTRIBUTES = "* !diff !merge !conflict-marker-size !filter !ident !working-tree-encoding\n"


@frozen
class Bare:
    path: Path
    locks: tuple[int, ...] = ()

    @property
    def records(self) -> Path:
        """What Brabo keeps beside git's own files."""
        return self.path / "brabo"

    @property
    def isolated(self) -> Git:
        """Git in no repository yet, with none of the machine's configuration."""
        environment = {
            "HOME": str(self.records),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_ATTR_NOSYSTEM": "1",
            "GIT_ALLOW_PROTOCOL": "file",
            "GIT_DEFAULT_REF_FORMAT": "files",
            **_identity("COMMITTER", SYSTEM_AUTHOR),
        }
        return Git((), environment, self.locks).with_settings(_SETTINGS)

    @property
    def git(self) -> Git:
        return self.isolated.with_options("-C", str(self.path), f"--git-dir={self.path}")

    def git_on(self, files: Path, index: Path) -> Git:
        """Git on a folder of files. The repository is named, so a `.git` in that folder is never read."""
        git = self.git.with_options("-C", str(files), f"--work-tree={files}")
        return git.with_environment(GIT_INDEX_FILE=str(index))

    def create(self, object_format: str) -> None:
        for stale in self.path.glob("*.lock"):
            stale.unlink()
        self.git.run("init", "--quiet", "--bare", "--template=", f"--object-format={object_format}")
        write_durably(self.path / "info" / "attributes", _ATTRIBUTES)
        # Whether the person trusts their folder is asked of their own git, when the project is opened.
        write_durably(self.records / ".gitconfig", "[safe]\n\tdirectory = *\n")

    @contextmanager
    def locked(self, name: str) -> Iterator["Bare"]:
        """Exclude other threads and processes. The kernel releases the lock of one that dies."""
        if not self.records.is_dir():
            raise self._not_open()
        descriptor = os.open(self.records / f"{name}.flock", os.O_RDWR | os.O_CREAT, 0o600)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield evolve(self, locks=(*self.locks, descriptor))
        finally:
            os.close(descriptor)

    def read(self, record: str) -> Any:
        try:
            return json.loads((self.records / f"{record}.json").read_bytes())
        except FileNotFoundError:
            return None

    def write(self, record: str, value: object) -> None:
        write_durably(self.records / f"{record}.json", json.dumps(value))

    def forget(self, record: str) -> None:
        (self.records / f"{record}.json").unlink(missing_ok=True)

    def trunk(self) -> str:
        if (record := self.read("trunk")) is None:
            raise self._not_open()
        return str(record["name"])

    def trunk_head(self) -> str:
        return self.git.line("rev-parse", "--verify", f"refs/heads/{self.trunk()}")

    def known_commit(self, commit: str) -> str:
        found = commit.isprintable() and self.git.resolve(f"{commit}^{{commit}}")
        if not found:
            raise Refusal("unknown_commit", f"The project's repository has no commit {commit!r}.")
        return found

    def is_branch_name(self, name: str) -> bool:
        plain = name.isprintable() and not name.startswith("-") and name != "HEAD" and len(name.encode()) < 250
        return plain and self.isolated.attempt("check-ref-format", f"refs/heads/{name}").status == 0

    def require_task_branch(self, branch: str) -> None:
        if not self.is_branch_name(branch):
            raise Refusal("invalid_branch", f"{branch!r} cannot name a branch; use one like brabo/t3-login.")
        if branch.casefold() == self.trunk().casefold():
            raise Refusal("invalid_branch", f"{branch!r} is the trunk; work on a branch and merge it.")

    def move(self, reference: str, commit: str, *, expected: str | None = None) -> None:
        """Move a reference, only from `expected` if that is given ("" for one that must not exist)."""
        with self.locked("references") as bare:
            # Every writer holds the lock above, so git's own lock files can only be a dead process's.
            for name in (reference, "HEAD"):
                (self.path / f"{name}.lock").unlink(missing_ok=True)
            bare.git.run("update-ref", reference, commit, *(() if expected is None else (expected,)))

    def commit(self, tree: str, parents: tuple[str, ...], message: str, author: str = SYSTEM_AUTHOR) -> str:
        text = message.replace("\0", "").strip() + "\n"
        return self.git.with_environment(**_identity("AUTHOR", author)).line(
            "commit-tree", tree, *(f"-p{parent}" for parent in parents), stdin=text.encode(errors="replace")
        )

    def _not_open(self) -> InfraError:
        return InfraError("git_failed", f"There is no repository at {self.path}; open the project first.")


def _identity(role: str, name: str) -> dict[str, str]:
    shown = "".join(c for c in name if c.isprintable() and c not in "<>")[:200]
    mailbox = re.sub(r"[^a-z0-9]+", "-", shown.lower().removesuffix("[bot]")).strip("-")
    return {
        f"GIT_{role}_NAME": shown if any(map(str.isalnum, shown)) else "unknown",
        f"GIT_{role}_EMAIL": f"{mailbox or 'unknown'}@brabo.invalid",
    }


def write_durably(path: Path, text: str) -> None:
    """Readers see the old text or the new one. Writers of one path must share a lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    with draft.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)
