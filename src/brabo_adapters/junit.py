"""JUnit XML, as test runners write it. The file comes from the sandbox, so it is not trusted."""

from lxml import etree

from brabo_core.errors import Refusal
from brabo_core.ports.reports import (
    MAX_CASES,
    MAX_FAILURE_CHARACTERS,
    MAX_NAME_CHARACTERS,
    MAX_RECORDED_FAILURES,
    MAX_REPORT_BYTES,
    FailedCase,
    Report,
)
from brabo_core.text import shorten

_NOT_RUN = frozenset({"notrun", "disabled", "skipped"})


def read_report(data: bytes) -> Report:
    """Count the cases themselves: the totals that a suite declares include reruns, or are simply wrong.

    An error counts as a failure, and a failure outweighs a skip in the same case.
    """
    cases = list(_parse(data).iter("{*}testcase"))
    if len(cases) > MAX_CASES:
        raise Refusal("report_too_large", f"The report has {len(cases):,} cases; the limit is {MAX_CASES:,}.")
    failures = []
    skipped = 0
    for case in cases:
        problem = next(case.iterchildren("{*}failure", "{*}error"), None)
        if problem is not None:
            failures.append((case, problem))
        elif case.find("{*}skipped") is not None or case.get("status") in _NOT_RUN:
            skipped += 1
    return Report(
        total=len(cases),
        passed=len(cases) - len(failures) - skipped,
        failed=len(failures),
        skipped=skipped,
        failures=tuple(_describe(case, problem) for case, problem in failures[:MAX_RECORDED_FAILURES]),
    )


class _DoctypeGuard:
    """A parser target. It hears of a DOCTYPE in any encoding, before the entities in it are read."""

    def doctype(self, *declaration: str | None) -> None:
        raise Refusal("report_has_doctype", "The report has a DOCTYPE, which is never read; write it without.")

    def close(self) -> None:
        """lxml requires it of a target."""


def _parse(data: bytes) -> etree._Element:
    if len(data) > MAX_REPORT_BYTES:
        raise Refusal(
            "report_too_large",
            f"The report is over {MAX_REPORT_BYTES:,} bytes; leave the tests' captured output out of it.",
        )
    try:
        guard = etree.XMLParser(target=_DoctypeGuard(), resolve_entities=False)  # type: ignore[arg-type]
        etree.fromstring(data, guard)
        root = etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        reason = shorten(str(error), MAX_FAILURE_CHARACTERS)
        raise Refusal("report_invalid", f"The report is not well-formed XML: {reason}") from error
    name = root.tag.rpartition("}")[2]
    if name not in ("testsuites", "testsuite"):
        found = shorten(name, MAX_NAME_CHARACTERS)
        raise Refusal("report_invalid", f"The report's root is <{found}>, not JUnit's <testsuites> or <testsuite>.")
    return root


def _describe(case: etree._Element, problem: etree._Element) -> FailedCase:
    name, group = case.get("name", "").strip(), case.get("classname", "").strip()
    if group and group != name:
        name = f"{group}.{name}"
    summary, details = problem.get("message", "").strip(), (problem.text or "").strip()
    # Some runners put only "Failed" in the attribute; others repeat it at the top of the text.
    message = details if details.startswith(summary) else f"{summary}\n{details}".strip()
    return FailedCase(
        shorten(name, MAX_NAME_CHARACTERS),
        shorten(message or problem.get("type", ""), MAX_FAILURE_CHARACTERS),
    )
