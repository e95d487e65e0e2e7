"""Paths that cannot leave a folder, even while a command is changing what is in it.

Each step opens one name in the folder before it and follows no symlink, so nothing is checked and then used.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath

from attrs import define, field

from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

MAX_PATH_BYTES = 1024
MAX_NAME_BYTES = 255
MAX_DEPTH = 64
_MAX_LINKS = 40


def open_folder(name: str, parent: int) -> int:
    return os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)


def is_git(name: str) -> bool:
    return name.casefold() == ".git"


def quoted(path: str) -> str:
    return repr(shorten(path, 200))


@define
class Place:
    """Where a path leads. Nothing need be there yet."""

    _open: list[int]
    """The root, then the leading `parts` that are folders on the way."""
    parts: list[str] = field(factory=list)

    @property
    def name(self) -> str:
        return self.parts[-1] if self.parts else "."

    def parent(self, *, create: bool = False) -> int:
        for name in self.parts[len(self._open) - 1 : -1]:
            if create:
                with suppress(FileExistsError):
                    os.mkdir(name, dir_fd=self._open[-1])
            self._open.append(open_folder(name, self._open[-1]))
        return self._open[-1]

    def mode(self) -> int:
        """0 when there is nothing."""
        try:
            return os.lstat(self.name, dir_fd=self.parent()).st_mode
        except FileNotFoundError:
            return 0

    def back(self) -> None:
        self.parts.pop()
        self.close(keep=max(len(self.parts), 1))

    def close(self, *, keep: int = 0) -> None:
        while len(self._open) > keep:
            os.close(self._open.pop())


@contextmanager
def locate(root: Path, path: str, *, follow_last: bool = True) -> Iterator[Place]:
    """Also turns the system's errors, here and in the block, into Brabo's."""
    _check(path)
    try:
        place = Place([os.open(root, os.O_RDONLY | os.O_DIRECTORY)])
    except OSError as error:
        raise InfraError("files_failed", f"The workspace {root} cannot be opened: {error.strerror}.") from error
    try:
        _walk(place, root, path, follow_last)
        yield place
    except OSError as error:
        raise _explain(error, path) from error
    finally:
        place.close()


def _check(path: str) -> None:
    if any(character < " " or "\ud800" <= character <= "\udfff" for character in path[:MAX_PATH_BYTES]):
        raise Refusal("invalid_path", f"{quoted(path)} holds a control character. Send the path alone.")
    data = path.encode(errors="replace")
    if len(data) > MAX_PATH_BYTES or any(len(name) > MAX_NAME_BYTES for name in data.split(b"/")):
        raise _explain(OSError(errno.ENAMETOOLONG, ""), path)


def _walk(place: Place, root: Path, path: str, follow_last: bool) -> None:
    pending, links = _steps(root, path, path), 0
    while pending:
        name = pending.pop()
        if is_git(name) or (name == ".." and not place.parts):
            raise _outside(path)
        if name == "..":
            place.back()
            continue
        place.parts.append(name)
        if len(place.parts) > MAX_DEPTH:
            raise OSError(errno.ENAMETOOLONG, "")
        if stat.S_ISLNK(place.mode()) and (pending or follow_last):
            if (links := links + 1) > _MAX_LINKS:
                raise OSError(errno.ELOOP, "")
            target = os.readlink(name, dir_fd=place.parent())
            place.back()
            while target.startswith("/") and place.parts:
                place.back()
            pending += _steps(root, target, path)


def _steps(root: Path, target: str, path: str) -> list[str]:
    """Its names, last first. An absolute path counts from the root, if it lies there."""
    pure = PurePosixPath(target)
    if not pure.is_absolute():
        return list(reversed(pure.parts))
    for base in (root.absolute(), root.resolve()):
        if pure.is_relative_to(base):
            return list(reversed(pure.relative_to(base).parts))
    raise _outside(path)


def _outside(path: str) -> Refusal:
    return Refusal(
        "outside_workspace",
        f"{quoted(path)} leads outside the workspace or into .git. Give a path relative to the workspace.",
    )


_REFUSALS = {
    errno.ENOENT: ("file_not_found", "does not exist. Search the workspace for the right path."),
    errno.EISDIR: ("not_a_file", "is a folder. Name a file in it."),
    errno.ENXIO: ("not_a_file", "is not a regular file. Choose another path."),
    errno.ENOTDIR: ("not_a_folder", "goes through a file as if it were a folder. Choose another path."),
    errno.ELOOP: ("invalid_path", "goes through symlinks that do not end. Give the file's own path."),
    errno.EINVAL: ("invalid_path", "is not a usable name, or changed while in use. Check it and try again."),
    errno.ENAMETOOLONG: (
        "invalid_path",
        f"is too long. Keep to {MAX_PATH_BYTES} bytes, {MAX_NAME_BYTES} a name and {MAX_DEPTH} levels.",
    ),
    errno.EACCES: ("permission_denied", "is closed by its permissions or a folder's. Open it with chmod."),
}


def _explain(error: OSError, path: str) -> Refusal | InfraError:
    if error.errno in _REFUSALS:
        code, advice = _REFUSALS[error.errno]
        return Refusal(code, f"{quoted(path)} {advice}")
    return InfraError("files_failed", f"{quoted(path)} could not be used: {error.strerror}.")
