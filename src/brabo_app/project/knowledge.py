"""Searching a project, and what the team has learnt on it."""

from brabo_app.project.base import ProjectBase


class Knowledge(ProjectBase):
    pass
