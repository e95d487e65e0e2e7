"""From what a sandbox may see to bubblewrap's arguments."""

import errno
import os
from collections.abc import Iterable, Mapping
from enum import Enum, auto
from pathlib import Path

from attrs import frozen

_MAX_LINKS = 40


class Access(Enum):
    HIDDEN = auto()
    READ = auto()
    WRITE = auto()
    PRIVATE = auto()
    """Empty, writable, and gone when the command ends."""


@frozen
class Route:
    """Where a path really is, and the symlinks on the way, which the sandbox needs too."""

    real: Path
    links: Mapping[Path, str]

    def crosses(self, folders: Iterable[Path]) -> bool:
        return any(within(step, folder) for folder in folders for step in (self.real, *self.links))


def within(path: Path, folder: Path) -> bool:
    """As `Path.is_relative_to`, which is too slow to call for every mount of every command."""
    return path.parts[: len(folder.parts)] == folder.parts


def trace(path: Path) -> Route:
    real, links, followed = Path("/"), {}, 0
    pending = list(reversed(path.absolute().parts))
    while pending:
        name = pending.pop()
        step = real.parent if name == ".." else real / name
        if not step.is_symlink():
            real = step
        elif (followed := followed + 1) > _MAX_LINKS:
            raise OSError(errno.ELOOP, os.strerror(errno.ELOOP), str(path))
        else:
            target = step.readlink()
            links[step] = str(target)
            pending += reversed(target.parts)
    return Route(real, links)


def mount_arguments(access: Mapping[Path, Access], links: Mapping[Path, str]) -> list[str]:
    """Each path gets the access of the nearest entry at or above it. With none, it is not there."""
    arguments: list[str] = []
    sealed = ["/"]
    above = [(Path("/"), Access.HIDDEN)]
    for path in sorted({*access, *links}, key=lambda path: path.parts):
        while not within(path, above[-1][0]):
            above.pop()
        inherited, wanted, name = above[-1][1], access.get(path), str(path)
        absent = inherited in (Access.HIDDEN, Access.PRIVATE)
        if wanted is None:
            arguments += ["--symlink", links[path], name] if absent else []
            continue
        if wanted is inherited or (wanted is Access.HIDDEN and (absent or not os.access(path, os.F_OK))):
            continue
        above.append((path, wanted))
        match wanted:
            case Access.READ:
                arguments += ["--ro-bind-try", name, name]
            case Access.WRITE:
                arguments += ["--bind", name, name]
            case Access.PRIVATE:
                arguments += ["--tmpfs", name]
            case Access.HIDDEN if path.is_dir():
                arguments += ["--tmpfs", name]
                sealed.append(name)
            case Access.HIDDEN:
                arguments += ["--dev-bind", os.devnull, name]
    return arguments + [word for name in sealed for word in ("--remount-ro", name)]
