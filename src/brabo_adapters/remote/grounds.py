"""A project's folders on the runner's machine, and what the host may use each for.

The host may name only places that do not nest, so that no command can turn the way to another into a symlink.
"""

import re
from pathlib import Path
from typing import Self

from attrs import frozen

from brabo_adapters.git.bare import write_durably
from brabo_adapters.remote.roots import Roots, outside
from brabo_core.errors import Refusal
from brabo_core.ports.repository import RepositoryPaths

_SHELVES = ("trees", "checkouts", "homes")
"""The folders that hold places, and so are not places themselves."""


@frozen
class Grounds:
    project: str
    folder: Path
    home: Path

    @classmethod
    def at(cls, project: str, folder: Path, home: Path) -> Self:
        if not re.fullmatch(r"[A-Za-z0-9][\w.-]{0,99}", project, re.ASCII):
            raise Refusal("invalid_project", f"{project!r} is not a project's name; copy the one that the host shows.")
        grounds = cls(project, folder.resolve(), home.resolve())
        for own in grounds.own:
            if overlap(own, grounds.folder):
                fix = "choose another --dir or BRABO_HOME"
                raise Refusal("folder_not_usable", f"{folder} overlaps {own}, where Brabo keeps its own files; {fix}.")
        if grounds._recorded not in (None, grounds.folder):
            fix = f"serve that folder, or delete {grounds.state} to start afresh"
            raise Refusal("other_folder", f"On this machine, {project} belongs to {grounds._recorded}; {fix}.")
        return grounds

    @property
    def own(self) -> tuple[Path, Path]:
        """Brabo's state and the work of all its projects."""
        return self.home, self.home.with_name(f"{self.home.name}-work").resolve()

    @property
    def state(self) -> Path:
        return self.home / "runner" / self.project

    @property
    def work(self) -> Path:
        return self.own[1] / "runner" / self.project

    @property
    def roots(self) -> Roots:
        return Roots(self.folder, self.work)

    @property
    def repository(self) -> RepositoryPaths:
        return RepositoryPaths(self.folder, self.state / "repository.git", self.work / "trees")

    def create(self) -> None:
        for folder in (self.state, self.work):
            try:
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            except OSError as error:
                message = f"{folder} cannot be created ({error.strerror}); choose another BRABO_HOME."
                raise Refusal("folder_not_usable", message) from error

    def record(self) -> None:
        """So that another host's project of the same name is not given this one's history."""
        write_durably(self.state / "folder", str(self.folder))

    def place(self, path: Path) -> Path:
        """Where a command may write."""
        names = path.relative_to(self.work).parts if path.is_relative_to(self.work) else ()
        depth = 2 if names and names[0].casefold() in _SHELVES else 1
        if len(names) != depth or path.is_symlink() or path.parent.is_symlink():
            raise outside(path)
        return path

    def place_or_folder(self, path: Path) -> Path:
        return path if path == self.folder else self.place(path)

    @property
    def _recorded(self) -> Path | None:
        """None too if that folder is gone, as after a move."""
        try:
            folder = Path((self.state / "folder").read_text(encoding="utf-8"))
        except OSError:
            return None
        return folder if (folder / ".git").exists() else None


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
