import re

import pytest
from attrs import evolve

from brabo_adapters.contracts import ReportReaderContract
from brabo_adapters.junit import read_report
from brabo_core.errors import Refusal
from brabo_core.ports.reports import Report


def believes_the_totals(data):
    return evolve(read_report(data), total=int(re.search(rb'tests="(\d+)"', data)[1]))


def overlooks_errors(data):
    return read_report(re.sub(rb"<error[^>]*>", b"", data))


def shrugs(data):
    try:
        return read_report(data)
    except Refusal:
        return Report(0, 0, 0, 0)


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "explanation"),
    [
        (believes_the_totals, "an_empty_report_shows_that_nothing_ran", [], "evidence that a test ran"),
        (overlooks_errors, "the_cases_themselves_are_counted", [], "an error is a failure"),
        (shrugs, "a_bad_report_is_refused_by_name", ["report_invalid"], "never a pass"),
    ],
)
def test_the_fault_is_caught(broken, check, arguments, explanation):
    with pytest.raises(AssertionError, match=explanation):
        getattr(ReportReaderContract(), f"test_{check}")(broken, *arguments)
