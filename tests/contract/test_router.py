import pytest
from support.jev import FakeOpenRouter

from brabo_adapters.contracts.router import RouterContract


class TestJev(RouterContract):
    @pytest.fixture
    def backend(self):
        with FakeOpenRouter() as backend:
            yield backend
