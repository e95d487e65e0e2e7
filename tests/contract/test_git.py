import pytest
from support.git import Project
from support.hosts.fixtures import hosted, published  # noqa: F401
from support.hosts.gitea import gitea  # noqa: F401

from brabo_adapters.contracts.git import GitHostContract


class TestLocalGitHost(GitHostContract):
    @pytest.fixture
    async def project(self, tmp_path):
        return await Project.adopting(tmp_path)

    @pytest.fixture
    def host(self, project):
        return project.host

    @pytest.fixture
    def commit_on(self, project):
        return project.commit_on


class TestRemoteHost(TestLocalGitHost):
    @pytest.fixture
    async def project(self, hosted, tmp_path):  # noqa: F811
        return await published(hosted, tmp_path)
