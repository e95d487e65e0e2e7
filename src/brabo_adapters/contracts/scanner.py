"""What every scanner must do."""

import asyncio

import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.ports.scanner import AddedLine, Scanner

_ORDINARY = ("", "def total(prices):", "    return sum(prices)", "# Ação 🐆")


class ScannerContract(Contract):
    """Give it the fixture `case`: the scanner, and a line of text that it must report."""

    @pytest.fixture
    def case(self) -> tuple[Scanner, str]:
        self._missing("case", "the scanner, and a line of text that it must report")

    async def test_ordinary_code_passes(self, case: tuple[Scanner, str]) -> None:
        scanner, _ = case
        assert not await scanner.scan([]), "a commit that only deletes has no lines, and passes"
        lines = [AddedLine("app.py", number, text) for number, text in enumerate(_ORDINARY, 1)]
        assert not await scanner.scan(lines), "a finding blocks a commit, so plain code must have none"

    async def test_every_place_is_reported(self, case: tuple[Scanner, str]) -> None:
        scanner, offence = case
        places = {("a.py", 7), ("a.py", 900), ("-odd name/ação.py", 1)}
        lines = [AddedLine("a.py", 3, "x = 1"), *(AddedLine(*place, offence) for place in sorted(places))]
        found = {(finding.path, finding.line) for finding in await scanner.scan(lines)}
        assert found == places, "each offending line is reported under the path and number it was given"

    async def test_a_finding_does_not_repeat_the_text(self, case: tuple[Scanner, str]) -> None:
        scanner, offence = case
        findings = await scanner.scan([AddedLine("a.py", 1, offence)])
        assert findings and all(finding.kind for finding in findings), "a finding says what kind it is"
        pieces = {offence[start : start + 12] for start in range(max(len(offence) - 11, 1))}
        repeated = any(piece in finding.kind for finding in findings for piece in pieces)
        assert not repeated, "findings go to the log and to a model, so they never quote what was found"

    async def test_a_comment_does_not_silence_it(self, case: tuple[Scanner, str]) -> None:
        scanner, offence = case
        for comment in ("pragma: allowlist secret", "gitleaks:allow", "nosec", "nosemgrep"):
            above = AddedLine("a.py", 1, "# pragma: allowlist nextline secret")
            findings = await scanner.scan([above, AddedLine("a.py", 2, f"{offence}  # {comment}")])
            assert findings, f"agents write the comments, so {comment!r} must not exempt a line"

    async def test_awkward_lines_hide_nothing(self, case: tuple[Scanner, str]) -> None:
        scanner, offence = case
        texts = "\0\x1b[0m\udcff", "word " * 20_000, offence
        findings = await scanner.scan([AddedLine("a.py", n, text) for n, text in enumerate(texts, 1)])
        assert {finding.line for finding in findings} == {3}, "binary or very long lines do not end the scan"

    async def test_scans_are_independent(self, case: tuple[Scanner, str]) -> None:
        scanner, offence = case
        scans = (scanner.scan([AddedLine("a.py", 1, text)]) for text in (offence, "x = 1") * 3)
        verdicts = [bool(findings) for findings in await asyncio.gather(*scans)]
        assert verdicts == [True, False] * 3, "developers commit concurrently, and each scan sees only its own"
