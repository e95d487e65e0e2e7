"""Finding out what is in a worktree.

Git is never left to walk one: `git add` and `git status` run commands from a nested repository's
configuration, block on a FIFO, and pass over a folder that they cannot read.
"""

import os
import stat
from collections.abc import Iterable
from pathlib import Path

from attrs import Factory, define

from brabo_adapters.git.diffs import NEVER_STAGED
from brabo_adapters.git.process import Git, execute, joined
from brabo_core.errors import InfraError

_READ_BY_GIT = (".gitignore", ".gitattributes")
_MAX_FOLDER_PATH = 600  # with the worktree's own path and a file name, within every platform's limit
_SUBMODULE_MODE = "160000"


@define
class Survey:
    """Paths from the worktree's root. Only `tracked` holds any that are ignored."""

    tracked: set[str]
    """The index's files, whether or not they are still there."""
    kept: list[str] = Factory(list)
    """Those that are."""
    new: list[str] = Factory(list)
    new_folders: list[str] = Factory(list)
    """Each comes before those inside it."""
    dependencies: list[str] = Factory(list)
    foreign: list[str] = Factory(list)
    """Nested repositories, filled submodules and folders too deep to enter."""
    debris: list[str] = Factory(list)
    """FIFOs, sockets, and a `.git` in a tracked folder."""


def survey(git: Git, root: Path, trunk_folders: set[str]) -> Survey:
    """Compare the worktree with the index, first making it safe for git to read and write."""
    modes = {entry.split("\t", 1)[1]: entry[:6] for entry in git.entries("ls-files", "--stage", "-z")}
    submodules = {path for path, mode in modes.items() if mode == _SUBMODULE_MODE}
    found = Survey(tracked=modes.keys() - submodules)
    _walk(root, found, _folders_above(modes), submodules, trunk_folders)

    # Folders are asked about first, so that the files of a large ignored one need not be.
    ignored = _ignored(git, [*found.new_folders, *found.dependencies, *found.foreign])
    found.new = [path for path in found.new if _parent(path) not in ignored]
    ignored |= _ignored(git, found.new)
    for paths in (found.new, found.new_folders, found.dependencies, found.foreign):
        paths[:] = [path for path in paths if path not in ignored]
    return found


def _walk(root: Path, found: Survey, known: set[str], submodules: set[str], trunk_folders: set[str]) -> None:
    pending = [""]
    while pending:
        folder = pending.pop()
        entries = _open_up(root / folder)
        has_git = any(entry.name == ".git" for entry in entries)
        if folder in submodules:
            if has_git:
                delete(root / folder / ".git")  # git would read its HEAD when it checks out the submodule
            if entries:
                found.foreign.append(folder)
            continue
        if folder not in known:
            if has_git or len(os.fsencode(folder)) > _MAX_FOLDER_PATH:
                found.foreign.append(folder)
                continue
            found.new_folders.append(folder)
        for entry in entries:
            path = f"{folder}/{entry.name}" if folder else entry.name
            if entry.name == ".git":
                if folder:
                    found.debris.append(path)
            elif entry.name in _READ_BY_GIT and _would_block(entry.path):
                (root / path).unlink()
            elif entry.is_dir(follow_symlinks=False):
                tracked = path in known or path in submodules or path in trunk_folders
                installed = entry.name in NEVER_STAGED or entry.name.endswith(".egg-info")
                (found.dependencies if installed and not tracked else pending).append(path)
            elif not (entry.is_symlink() or entry.is_file()):
                found.debris.append(path)
            elif path in found.tracked:
                found.kept.append(path)
            elif entry.name in NEVER_STAGED and entry.is_symlink():
                found.dependencies.append(path)
            else:
                found.new.append(path)


def _open_up(folder: Path) -> list[os.DirEntry[str]]:
    mode = folder.lstat().st_mode
    if mode & stat.S_IRWXU != stat.S_IRWXU:
        folder.chmod(mode | stat.S_IRWXU)
    with os.scandir(folder) as entries:
        return list(entries)


def _would_block(path: str) -> bool:
    try:
        mode = Path(path).stat().st_mode
    except OSError:
        return False
    return not (stat.S_ISREG(mode) or stat.S_ISDIR(mode))


def _ignored(git: Git, paths: list[str]) -> set[str]:
    if not paths:
        return set()
    asked = joined(f"./{path}" for path in paths)  # a leading colon would be pathspec magic
    answer = git.entries("check-ignore", "--no-index", "-z", "--stdin", stdin=asked, accept=(0, 1))
    return {path.removeprefix("./") for path in answer}


def _folders_above(paths: Iterable[str]) -> set[str]:
    folders = {""}
    for path in paths:
        while (path := _parent(path)) not in folders:
            folders.add(path)
    return folders


def _parent(path: str) -> str:
    return path.rpartition("/")[0]


def delete(path: Path) -> None:
    """Delete whatever is there, however deep or read-only, following no link."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
    elif execute(["rm", "-rf", str(path)], {}).status:
        execute(["chmod", "-R", "u+rwX", str(path)], {})
        if (result := execute(["rm", "-rf", str(path)], {})).status:
            raise InfraError("git_failed", f"{path} could not be deleted: {result.complaint}")
