"""The result of running the project's tests."""

from enum import StrEnum

from brabo_core.ports.reports import Report
from brabo_core.values import frozen


class SuiteStatus(StrEnum):
    GREEN = "green"
    RED = "red"
    NO_TESTS = "no_tests"
    SETUP_FAILED = "setup_failed"
    INHERITED = "inherited"
    """Not green, and neither is the trunk, in the same way: the person decides."""


@frozen
class SuiteResult:
    status: SuiteStatus
    summary: str
    report: Report | None = None
    no_report: str = ""
    """Why there is none: `no_report`, or the code with which the file was refused."""
    output: str = ""
    failed: int = 0
    """How many tests failed, as far as the report or the summary tells."""
    dropped: tuple[str, ...] = ()
    """The trunk's tests that the change deletes or switches off, unless the person has agreed to that."""

    @property
    def is_proof(self) -> bool:
        return self.status is SuiteStatus.GREEN and not self.dropped

    @property
    def findings(self) -> tuple[str, ...]:
        cases = [f"{case.name}: {case.message}" for case in self.report.failures] if self.report else []
        return (*self.dropped, *(cases or filter(None, [self.output])))
