"""Reading a test report."""

from typing import Protocol

from brabo_core.values import frozen

MAX_REPORT_BYTES = 2 * 1024 * 1024
MAX_CASES = 20_000
MAX_RECORDED_FAILURES = 20
MAX_NAME_CHARACTERS = 200
MAX_FAILURE_CHARACTERS = 500


@frozen
class FailedCase:
    name: str
    message: str


@frozen
class Report:
    total: int
    passed: int
    failed: int
    skipped: int
    failures: tuple[FailedCase, ...] = ()
    """The first `MAX_RECORDED_FAILURES`; the counts cover the whole report."""


class ReportReader(Protocol):
    def __call__(self, data: bytes, /) -> Report:
        """Refusals: `report_too_large`, `report_has_doctype`, `report_invalid`."""
        ...
