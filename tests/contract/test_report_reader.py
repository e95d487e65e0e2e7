import pytest

from brabo_adapters.contracts import ReportReaderContract
from brabo_adapters.junit import read_report


class TestJUnit(ReportReaderContract):
    @pytest.fixture
    def read(self):
        return read_report
