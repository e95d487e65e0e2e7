"""The scanner suite can fail: each fault is caught by a named check."""

import pytest

from brabo_adapters.contracts.scanner import ScannerContract
from brabo_core.ports.scanner import Finding

pytestmark = pytest.mark.anyio

OFFENCE = "launch_the_missiles()"


class Cautious:
    async def scan(self, lines):
        return [Finding(line.path, line.line, "Anything") for line in lines]


class Quotes:
    async def scan(self, lines):
        return [Finding(path, number, f"Found {text}") for path, number, text in lines if OFFENCE in text]


class CountsForItself:
    async def scan(self, lines):
        return [Finding(line.path, n, "Launch") for n, line in enumerate(lines, 1) if OFFENCE in line.text]


class ObeysComments(CountsForItself):
    async def scan(self, lines):
        return await super().scan([line for line in lines if "allowlist" not in line.text])


@pytest.mark.parametrize(
    ("broken", "check", "message"),
    [
        (Cautious, "ordinary_code_passes", "plain code"),
        (Quotes, "a_finding_does_not_repeat_the_text", "never quote"),
        (CountsForItself, "every_place_is_reported", "path and number"),
        (ObeysComments, "a_comment_does_not_silence_it", "must not exempt"),
    ],
)
async def test_the_fault_is_caught(broken, check, message):
    with pytest.raises(AssertionError, match=message):
        await getattr(ScannerContract(), f"test_{check}")((broken(), OFFENCE))
