"""Following a project as it goes, and the views that a host's screens are made of."""

from brabo_app.project.base import ProjectBase


class Watching(ProjectBase):
    pass
