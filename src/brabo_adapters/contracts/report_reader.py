"""What every reader of JUnit reports must do. The file comes from the sandbox, so it is not trusted."""

import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.errors import Refusal
from brabo_core.ports.reports import MAX_RECORDED_FAILURES, MAX_REPORT_BYTES, ReportReader

_MIXED = b"""<testsuites><testsuite tests="99" failures="0">
<testcase name="passes"/>
<testcase name="fails"><failure message="expected 2"/></testcase>
<testcase name="crashes"><error message="no such module"/></testcase>
<testsuite><testcase name="waits"><skipped/></testcase></testsuite>
</testsuite></testsuites>"""
_REFUSED = {
    "report_invalid": b"<testsuite><testcase",
    "report_has_doctype": b'<!DOCTYPE testsuite [<!ENTITY name "a">]><testsuite><testcase name="&name;"/></testsuite>',
    "report_too_large": b"<testsuite>%s</testsuite>" % (b" " * MAX_REPORT_BYTES),
}


class ReportReaderContract(Contract):
    """Give it the fixture `read`: the reader."""

    @pytest.fixture
    def read(self) -> ReportReader:
        self._missing("read", "the reader")

    def test_the_cases_themselves_are_counted(self, read: ReportReader) -> None:
        report = read(_MIXED)
        counts = (report.total, report.passed, report.failed, report.skipped)
        assert counts == (4, 1, 2, 1), "declared totals may be wrong, an error is a failure and a skip is no pass"

    def test_a_failure_has_its_name_and_message(self, read: ReportReader) -> None:
        found = [(failure.name, failure.message) for failure in read(_MIXED).failures]
        assert found == [("fails", "expected 2"), ("crashes", "no such module")], "the developer is told what to fix"

    def test_only_the_first_failures_are_recorded(self, read: ReportReader) -> None:
        report = read(b"<testsuite>%s</testsuite>" % (b'<testcase name="a"><failure/></testcase>' * 50))
        found = (report.failed, len(report.failures))
        assert found == (50, MAX_RECORDED_FAILURES), "all are counted, but the list goes to the log and to a model"

    def test_an_empty_report_shows_that_nothing_ran(self, read: ReportReader) -> None:
        assert read(b'<testsuite tests="3"/>').total == 0, "a run is green only with evidence that a test ran"

    @pytest.mark.parametrize("code", _REFUSED)
    def test_a_bad_report_is_refused_by_name(self, read: ReportReader, code: str) -> None:
        try:
            outcome: object = read(_REFUSED[code])
        except Refusal as refusal:
            outcome = refusal.code
        assert outcome == code, "a report that cannot be trusted raises Refusal with this code, and is never a pass"
