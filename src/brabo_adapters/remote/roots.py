"""A path crosses as a root's label and the names below it, so neither side can name anything else of the other's."""

from pathlib import Path

from attrs import frozen

from brabo_adapters.files.confined import is_git, quoted
from brabo_core.errors import InfraError


@frozen
class Roots:
    folder: Path
    work: Path

    def holds(self, path: Path) -> bool:
        return path.is_relative_to(self.folder) or path.is_relative_to(self.work)

    def encode(self, path: Path) -> list[str]:
        for label, root in (("work", self.work), ("folder", self.folder)):
            if path.is_relative_to(root):
                return [label, *path.relative_to(root).parts]
        raise outside(path)

    def decode(self, value: list[str]) -> Path:
        label, *names = value
        root = {"work": self.work, "folder": self.folder}.get(label)
        if root is None or not all(map(_is_plain, names)):
            raise outside("/".join(value))
        return root.joinpath(*names)


def _is_plain(name: str) -> bool:
    return name not in ("", ".", "..") and "/" not in name and name.isprintable() and not is_git(name)


def outside(path: Path | str) -> InfraError:
    return InfraError("outside_runner", f"{quoted(str(path))} is not a place that the runner serves for this.")
