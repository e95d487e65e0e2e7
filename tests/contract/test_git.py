import pytest
from support.git import Project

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
