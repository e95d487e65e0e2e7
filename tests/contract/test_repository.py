import pytest

from brabo_adapters.contracts.repository import RepositoryContract
from brabo_adapters.git.repository import GitRepository


class TestGitRepository(RepositoryContract):
    @pytest.fixture
    def make_repository(self):
        return GitRepository
