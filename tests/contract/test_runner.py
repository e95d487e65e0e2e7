import pytest

from brabo_adapters.contracts.runner import RunnerContract
from brabo_adapters.runners.local import LocalRunner


class TestLocalRunner(RunnerContract):
    @pytest.fixture
    def runner(self):
        return LocalRunner()
