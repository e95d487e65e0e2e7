import random
import string

import pytest
from support.semgrep import semgrep_program

from brabo_adapters.contracts.scanner import ScannerContract
from brabo_adapters.scanners.secrets import SecretScanner
from brabo_adapters.scanners.semgrep import SemgrepScanner


class TestSecretScanner(ScannerContract):
    @pytest.fixture
    def case(self):
        token = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))
        return SecretScanner(), f'connect("{token}")'


class TestSemgrepScanner(ScannerContract):
    @pytest.fixture
    def case(self):
        return SemgrepScanner(program=semgrep_program()), 'os.system(f"convert {name}")'
