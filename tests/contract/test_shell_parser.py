import pytest

from brabo_adapters.contracts import ShellParserContract
from brabo_adapters.shell import parse_command


class TestShellParser(ShellParserContract):
    @pytest.fixture
    def parse(self):
        return parse_command
