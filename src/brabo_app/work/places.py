"""Where a project's things are on disk."""

import functools
import hashlib
import os
import re
from collections.abc import Sequence
from pathlib import Path

from brabo_app.settings import Settings
from brabo_core.errors import Refusal
from brabo_core.policy.permissions import Pattern, Permissions, read_permissions, with_allowed
from brabo_core.ports.repository import RepositoryPaths
from brabo_core.values import frozen


@frozen
class Places:
    project: str
    folder: Path
    settings: Settings

    @property
    def state(self) -> Path:
        return self.settings.home / "projects" / self.project

    @property
    def permissions(self) -> Path:
        return self.state / "permissions.json"

    @property
    def work(self) -> Path:
        return self.settings.work / self.project

    @property
    def sandbox_home(self) -> Path:
        return self.work / "home"

    @property
    def repository(self) -> RepositoryPaths:
        return RepositoryPaths(self.folder, self.state / "repository.git", self.work / "trees")

    def read_permissions(self) -> Permissions:
        return _parsed(self._permissions_data(), str(self.permissions))

    def allow_always(self, patterns: Sequence[Pattern]) -> None:
        draft = (file := self.permissions.resolve()).with_suffix(".draft")
        draft.parent.mkdir(parents=True, exist_ok=True)
        draft.write_bytes(with_allowed(self._permissions_data(), patterns))
        draft.replace(file)

    def _permissions_data(self) -> bytes:
        """They live with the state, where no agent can write."""
        try:
            return self.permissions.read_bytes()
        except (FileNotFoundError, NotADirectoryError):
            if self.permissions.is_symlink():
                raise Refusal("invalid_permissions", f"{self.permissions} is a link to nothing.") from None
            return b"{}"
        except OSError as error:
            raise Refusal("invalid_permissions", f"{self.permissions} cannot be read: {error.strerror}.") from error


_parsed = functools.lru_cache(maxsize=64)(read_permissions)


def project_id(folder: Path, generation: int) -> str:
    """A folder that was emptied and given a new brief is a new project, of the next generation."""
    name = re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-")[:24] or "project"
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:10]
    return f"{name}-{digest}" + (f"-{generation}" if generation > 1 else "")
