import pytest
from brabo_adapters.contracts import ScannerContract

from brabo_acme.scanner import AcmeKeyScanner


class TestAcmeKeyScanner(ScannerContract):
    @pytest.fixture
    def case(self):
        return AcmeKeyScanner(), f'connect("acme_live_{"0" * 24}")'
