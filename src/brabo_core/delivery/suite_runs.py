"""What a run of the project's tests proves. Green is exit 0 and evidence that a test passed."""

import re
from collections import Counter
from collections.abc import Sequence

from attrs import evolve

from brabo_core.delivery.corrections import Gate
from brabo_core.delivery.dropped_tests import dropped_tests
from brabo_core.delivery.events import SuiteRan
from brabo_core.delivery.reviews import give_verdict
from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.delivery.tasks import Task
from brabo_core.events import Event
from brabo_core.ports.reports import Report
from brabo_core.ports.runner import CommandResult
from brabo_core.text import keep_head_and_tail

_KEPT_OUTPUT_CHARACTERS = 4000
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_PASSED = re.compile(
    r"\b(\d+) (?:tests? )?pass(?:ed|ing)\b"  # pytest, jest, vitest, cargo, mocha, ava
    r"|^[#\u2139] pass +(\d+)"  # node, tape
    r"|^# \{ total: \d+, pass: (\d+)"  # tap
    r"|^ *(\d+) pass$"  # bun
    r"|^100% tests passed, 0 tests failed out of (\d+)"  # CTest
    r"|^Ran (\d+) tests? in"  # unittest
    r"|Tests run: (\d+), Failures: 0, Errors: 0"  # Maven
    r"|^(\d+) (?:example|run|test|spec)s?, (?:\d+ assertions, )?0 failures"  # RSpec, minitest, ExUnit, Jasmine
    r"|^OK \((\d+) tests?"  # PHPUnit
    r"|Passed: +(\d+)",  # dotnet
    re.MULTILINE,
)
_GO_PACKAGE_PASSED = re.compile(r"^ok[ \t]+\S+[ \t]+(?:[\d.]+s|\(cached\))(?!.*no tests)", re.MULTILINE)
_UNITTEST_SKIPPED = re.compile(r"^OK \(skipped=(\d+)", re.MULTILINE)
_SKIPPED = re.compile(
    r"^[#\u2139] skipped +(\d+)|^OK \(skipped=(\d+)|^ +(\d+) pending$"
    r"|^(?!Test Suites:| Test Files)(?=.*\d passed\b).*?\b(\d++) (?:skipped|ignored)\b",
    re.MULTILINE,
)
_FAILED = re.compile(
    r"^(?:=+ |[ \t]*Tests:? +)?[1-9]\d* failed\b|^ +[1-9]\d* failing$|^[#\u2139] fail +[1-9]|^FAILED \(|^FAIL\t",
    re.MULTILINE,
)
_COUNTS_OF_FAILED = re.compile(
    r"(?:^[#\u2139] fail +|(?<!expected )(?:failures|errors)=|\b(?=\d+ (?:tests? )?fail(?:ed|ing|ures?)\b))(\d+)",
    re.MULTILINE,
)
_GO_TEST_FAILED = re.compile(r"^--- FAIL: ", re.MULTILINE)
_NONE_RAN = re.compile(r"(?i)\bno tests (?:ran|found)\b|\bNo test files found\b")
_NETWORK_FAILURE = re.compile(
    r"name resolution|Could not resolve (?:host|proxy)|Could not transfer artifact"
    r"|Name or service not known|Network is unreachable|NewConnectionError"
    r"|ReadTimeoutError|dns error|dial tcp|\bE(?:NOTFOUND|AI_AGAIN|CONNREFUSED|CONNRESET|TIMEDOUT|NETUNREACH)\b"
)


NO_SUITE = SuiteResult(SuiteStatus.INHERITED, "The project has no test command.", no_report="no_report")


def judge_suite(run: CommandResult, report: Report | None, no_report: str = "") -> SuiteResult:
    output = _COLOUR.sub("", run.output)
    passed = report.passed if report else _passed_by_summary(output)
    failed = report.failed if report else _failed_by_summary(output)
    if run.exit_code is None:
        status, summary = SuiteStatus.RED, "The tests did not finish in time."
    elif report and report.failed:
        status, summary = SuiteStatus.RED, f"{report.failed} of {report.total} tests failed."
    elif run.exit_code and not failed and (report.total == 0 if report else _NONE_RAN.search(output)):
        status, summary = SuiteStatus.NO_TESTS, "The test command found no test to run."
    elif run.exit_code:
        status, summary = SuiteStatus.RED, f"The test command exited {run.exit_code}."
    elif not report and _FAILED.search(output):
        status, summary = SuiteStatus.RED, "The test command exited 0, but its summary reports failures."
    elif not passed:
        status, summary = SuiteStatus.NO_TESTS, "The test command exited 0, but nothing shows that a test ran."
    else:
        skipped = report.skipped if report else _skipped_by_summary(output)
        counts = f"{passed} passed, {skipped} skipped" if skipped else f"{passed} passed"
        source = "JUnit report" if report else "the runner's summary"
        return SuiteResult(SuiteStatus.GREEN, f"{counts} ({source}).", report, no_report)
    return SuiteResult(status, summary, report, no_report, keep_head_and_tail(output, _KEPT_OUTPUT_CHARACTERS), failed)


def beside_trunk(result: SuiteResult, trunk: SuiteResult, *, existing: bool) -> SuiteResult:
    """What the developer answers for. In an `existing` repository that leaves out a trunk that does not even run."""
    if result.status is SuiteStatus.NO_TESTS and trunk.status is not SuiteStatus.GREEN and not trunk.failed:
        return evolve(result, status=SuiteStatus.INHERITED, summary=f"{result.summary} The trunk has no suite either.")
    if result.status is not trunk.status or not (trunk.failed or existing):
        return result
    if result.report and trunk.report and len(trunk.report.failures) == trunk.failed:
        old = {case.name for case in trunk.report.failures}
        if new := tuple(case for case in result.report.failures if case.name not in old):
            summary = f"{result.summary} The trunk has {trunk.failed} failures of its own; mend those listed here."
            return evolve(result, summary=summary, report=evolve(result.report, failures=new))
    if result.failed > trunk.failed or bool(result.failed) != bool(trunk.failed):
        return result
    summary = f"{result.summary} Without this change too: {trunk.summary}"
    return evolve(result, status=SuiteStatus.INHERITED, summary=summary)


def record_suite(task: Task, commit: str, result: SuiteResult, diff: str = "") -> list[Event]:
    """A suite that is not green goes back to the developer with no model call."""
    dropped = Counter(dropped_tests(diff)) - Counter(task.may_drop)
    ran = SuiteRan(task.id, commit, lacking(result, list(dropped.elements())))
    if result.status in (SuiteStatus.GREEN, SuiteStatus.INHERITED):
        return [ran]
    return [ran, *give_verdict(task, Gate.QA, commit, False, result.summary, result.findings or [result.summary])]


def lacking(result: SuiteResult, dropped: Sequence[str]) -> SuiteResult:
    """What a run that goes on to its reviews is worth without some of the trunk's tests."""
    if result.status not in (SuiteStatus.GREEN, SuiteStatus.INHERITED) or not dropped:
        return result
    summary = f"{result.summary} The change removes or skips tests that the trunk has."
    return evolve(result, summary=summary, dropped=tuple(dropped))


def setup_failed(run: CommandResult) -> SuiteResult:
    how = "did not finish in time" if run.exit_code is None else f"exited {run.exit_code}"
    output = keep_head_and_tail(run.output, _KEPT_OUTPUT_CHARACTERS)
    return SuiteResult(SuiteStatus.SETUP_FAILED, f"The setup command {how} on a clean checkout.", output=output)


def is_network_failure(run: CommandResult) -> bool:
    return run.exit_code != 0 and _NETWORK_FAILURE.search(run.output) is not None


def _passed_by_summary(output: str) -> int:
    counted = sum(int(found[found.lastindex or 1][:9]) for found in _PASSED.finditer(output))
    skipped = sum(int(count[:9]) for count in _UNITTEST_SKIPPED.findall(output))
    return max(counted - skipped, 0) or len(_GO_PACKAGE_PASSED.findall(output))


def _failed_by_summary(output: str) -> int:
    return sum(int(count[:9]) for count in _COUNTS_OF_FAILED.findall(output)) + len(_GO_TEST_FAILED.findall(output))


def _skipped_by_summary(output: str) -> int:
    return sum(int(found[found.lastindex or 1][:9]) for found in _SKIPPED.finditer(output))
