"""Where a project's things are on disk."""

import hashlib
import os
import re
from pathlib import Path

from attrs import frozen

from brabo_app.settings import Settings
from brabo_core.ports.repository import RepositoryPaths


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
    def sandbox_home(self) -> Path:
        return self.settings.work / self.project / "home"

    @property
    def repository(self) -> RepositoryPaths:
        return RepositoryPaths(self.folder, self.state / "repository.git", self.settings.work / self.project / "trees")


def project_id(folder: Path, generation: int) -> str:
    """A folder that was emptied and given a new brief is a new project, of the next generation."""
    name = re.sub(r"[^a-z0-9]+", "-", folder.name.lower()).strip("-")[:24] or "project"
    digest = hashlib.sha256(os.fsencode(folder)).hexdigest()[:10]
    return f"{name}-{digest}" + (f"-{generation}" if generation > 1 else "")
