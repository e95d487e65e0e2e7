import random
import string

import pytest

from brabo_adapters.contracts.scanner import ScannerContract
from brabo_adapters.scanners.secrets import SecretScanner


class TestSecretScanner(ScannerContract):
    @pytest.fixture
    def case(self):
        token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
        return SecretScanner(), f'connect("{token}")'
