"""Deciding whether a folder can be a project's, and which branch is its trunk. Nothing here writes."""

import os
import re
import shlex
from pathlib import Path

from attrs import frozen

from brabo_adapters.git.folder import Folder
from brabo_adapters.git.process import INSTALL_GIT, Git
from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

_NOT_CONTENT = {".git", ".DS_Store"}
_OLDEST_GIT = (2, 30)


@frozen
class Adoption:
    trunk: str
    named: bool
    """Whether the person chose the trunk, now or earlier."""
    empty: bool
    """The folder has no commits and no files, so Brabo fills it."""


def inspect(folder: Folder, trunk: str | None) -> Adoption:
    _require_git()
    if trunk is not None and not folder.bare.is_branch_name(trunk):
        raise Refusal("unknown_trunk", f"{trunk!r} cannot name a branch; name the trunk, such as main.")
    record = folder.bare.read("trunk") or {"name": "", "named": False}
    named = trunk is not None or record["named"]
    has_files = _has_files(folder.path)

    if not folder.is_repository and has_files:
        raise _without_git(folder)
    if folder.is_repository:
        _require_usable(folder)
        if folder.reader.line("rev-list", "--max-count=1", "--all"):
            chosen = _existing_trunk(folder, trunk or record["name"])
            if not named:
                _refuse_dev_ahead(folder, chosen)
            return Adoption(chosen, named, empty=False)
        if has_files:
            raise Refusal(
                "folder_not_usable",
                f"{folder.path} has no commits, so agents would see none of its files; "
                'run `git add -A && git commit -m "First commit"` in it.',
            )
    if trunk and record["name"] and trunk != record["name"]:
        raise Refusal("unknown_trunk", f"This project's trunk is {record['name']}; name that one, or none.")
    unborn = folder.branch() if folder.is_repository else ""
    return Adoption(trunk or record["name"] or unborn or "main", named, empty=True)


def _require_git() -> None:
    version = Git().line("version")
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        raise InfraError("git_missing", f"This is {version}. {INSTALL_GIT}")


def _has_files(path: Path) -> bool:
    nearest = next(folder for folder in (path, *path.parents) if os.path.lexists(folder))
    if not os.access(nearest, os.F_OK) or not nearest.is_dir():
        raise Refusal("folder_not_usable", f"{nearest} is not a folder; choose another path.")
    if not os.access(nearest, os.R_OK | os.W_OK | os.X_OK):
        raise Refusal("folder_not_usable", f"{nearest} is not writable; fix its permissions or choose another.")
    return nearest == path and any(entry.name not in _NOT_CONTENT for entry in path.iterdir())


def _without_git(folder: Folder) -> Refusal:
    outer = folder.reader.attempt("rev-parse", "--show-toplevel")
    if outer.status == 0:
        root = os.fsdecode(outer.output).removesuffix("\n")
        return Refusal(
            "folder_inside_repository",
            f"{folder.path} is inside the repository at {root}; use that folder, or an empty one.",
        )
    return Refusal(
        "folder_without_git",
        f"{folder.path} has files but no git repository; choose an empty folder, or run "
        f'`cd {shlex.quote(str(folder.path))} && git init && git add -A && git commit -m "First commit"`.',
    )


def _require_usable(folder: Folder) -> None:
    root = folder.reader.attempt("rev-parse", "--show-toplevel")
    if root.status or not folder.path.samefile(os.fsdecode(root.output).removesuffix("\n")):
        why = root.complaint if root.status else "its .git is damaged"
        raise Refusal("folder_not_usable", f"Repair {folder.path} or choose another folder; git says: {why}")
    if any(re.fullmatch(r"remote\..+\.promisor|extensions\.partialclone", key) for key in folder.settings()):
        raise Refusal(
            "folder_not_usable",
            f"{folder.path} is a partial clone, which lacks old files; clone it again without --filter.",
        )


def _existing_trunk(folder: Folder, wanted: str) -> str:
    branches = folder.reader.line("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").splitlines()
    if wanted:
        candidates = [wanted]
    else:
        default = folder.reader.line("symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", accept=(0, 1))
        only = branches if len(branches) == 1 else []
        candidates = [default.removeprefix("refs/remotes/origin/"), "main", "master", folder.branch(), *only]
    if found := next((name for name in candidates if name in branches), None):
        return found
    problem = f"has no branch {wanted}" if wanted else "has no default branch"
    if branches:
        fix = f"name one of these as the trunk: {shorten(', '.join(branches), 200)}"
    else:
        fix = f"run {folder.command('switch', '-c', wanted or 'main')}"
    raise Refusal("unknown_trunk", f"{folder.path} {problem}; {fix}.")


def _refuse_dev_ahead(folder: Folder, trunk: str) -> None:
    head = folder.head_of(trunk)
    dev = folder.head_of("dev") or folder.git.resolve("refs/remotes/origin/dev")
    if dev and dev != head and folder.git.is_ancestor(head, dev):
        raise Refusal(
            "dev_ahead_of_main",
            f"The dev branch is ahead of {trunk}, so agents would start from old code; "
            f"merge dev into {trunk}, or name the one to use as the trunk.",
        )
