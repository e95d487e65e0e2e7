"""`hosted` is an empty repository on each kind of host in turn, and `forge` on each fake."""

import pytest

from support.git import Project
from support.hosts.github import FakeGitHub
from support.hosts.gitlab import FakeGitLab

FAKES = {"github": FakeGitHub, "gitlab": FakeGitLab}


@pytest.fixture(params=FAKES)
def forge(request, tmp_path_factory):
    with FAKES[request.param](tmp_path_factory.mktemp("forge")) as fake:
        yield fake


@pytest.fixture(params=[*FAKES, "gitea"])
def hosted(request, tmp_path_factory):
    if request.param == "gitea":
        yield request.getfixturevalue("gitea").create()
    else:
        with FAKES[request.param](tmp_path_factory.mktemp("forge")) as fake:
            yield fake


def on(hosted, project):
    project.host = hosted.adapter(project.paths, hosted.remote)
    return project


async def published(hosted, root):
    """A project whose trunk is on the host."""
    project = on(hosted, await Project.adopting(root))
    await project.host.follow_trunk()
    return project
