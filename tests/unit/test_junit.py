import pytest

from brabo_adapters.junit import read_report
from brabo_core.errors import Refusal
from brabo_core.ports.reports import MAX_CASES, MAX_REPORT_BYTES, FailedCase

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16le", "utf-16be", "utf-32le", "iso-8859-1"]


def suite(cases):
    return f"<testsuite>{cases}</testsuite>".encode()


def declared(text, encoding):
    return f'<?xml version="1.0" encoding="{encoding.removesuffix("-sig")}"?>{text}'.encode(encoding)


def refusal(data):
    with pytest.raises(Refusal) as raised:
        read_report(data)
    return raised.value.code


@pytest.mark.parametrize(
    ("case", "outcome"),
    [
        ("<testcase/>", "passed"),
        ("<testcase><failure/></testcase>", "failed"),
        ("<testcase><error/></testcase>", "failed"),
        ("<testcase><skipped/></testcase>", "skipped"),
        ('<testcase status="notrun"/>', "skipped"),
        ('<testcase status="disabled"/>', "skipped"),
        ("<testcase><skipped/><failure/><error/></testcase>", "failed"),
        ("<testcase><flakyFailure/><flakyError/></testcase>", "passed"),
        ("<testcase><failure/><rerunFailure/><rerunFailure/></testcase>", "failed"),
        ('<testcase time="1,204.5"/>', "passed"),
        ("<testcase><!-- x --><system-out><![CDATA[<!DOCTYPE html><failure/>]]></system-out></testcase>", "passed"),
        ("<testsuite><testsuite><testcase/></testsuite></testsuite>", "passed"),
        ('<testcase xmlns="urn:runner"><failure/></testcase>', "failed"),
    ],
)
def test_a_case_has_one_outcome(case, outcome):
    report = read_report(suite(case))
    assert (report.total, getattr(report, outcome)) == (1, 1)
    assert report.passed + report.failed + report.skipped == 1


def test_cases_are_counted_whatever_the_suite_declares():
    twice = '<testsuite tests="9"><testcase name="same"/></testsuite>' * 2
    report = read_report(f'<testsuites tests="173" failures="4">{twice}</testsuites>'.encode())
    assert (report.total, report.passed, report.failed) == (2, 2, 0)


def test_a_report_may_be_empty():
    assert read_report(b"<testsuites/>").total == 0


@pytest.mark.parametrize(
    ("failure", "message"),
    [
        ('<failure message="1 != 2"/>', "1 != 2"),
        ("<failure>\n panicked </failure>", "panicked"),
        ('<failure message="Failed">cart_test.go:9</failure>', "Failed\ncart_test.go:9"),
        ('<failure message="1 != 2">1 != 2 at line 9</failure>', "1 != 2 at line 9"),
        ('<error type="Timeout"/>', "Timeout"),
    ],
)
def test_a_failure_is_described(failure, message):
    report = read_report(suite(f'<testcase classname="Cart" name="adds">{failure}</testcase>'))
    assert report.failures == (FailedCase("Cart.adds", message),)


def test_descriptions_are_capped_but_counts_are_not():
    cases = (f'<testcase name="{n}{"n" * 300}"><failure>{"m" * 900}</failure></testcase>' for n in range(25))
    report = read_report(suite("".join(cases)))
    assert report.failed == 25
    assert [(len(case.name), len(case.message)) for case in report.failures] == [(200, 500)] * 20
    assert report.failures[0].name.startswith("0n")


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_the_declared_encoding_is_read(encoding):
    data = declared('<testsuite><testcase name="ação"><failure/></testcase></testsuite>', encoding)
    assert read_report(data).failures[0].name == "ação"


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", ["bare", "external", "file", "expanding"])
def test_a_doctype_is_refused(encoding, kind, tmp_path):
    (tmp_path / "private").write_text("private")
    uri = (tmp_path / "private").as_uri()
    growth = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    doctype = {
        "bare": "",
        "external": f'SYSTEM "{uri}"',
        "file": f'[<!ENTITY e9 SYSTEM "{uri}">]',
        "expanding": f'[<!ENTITY e0 "ha">{growth}]',
    }[kind]
    text = f"<!-- first --><!DOCTYPE testsuite {doctype}><testsuite>&e9;</testsuite>"
    assert refusal(declared(text, encoding)) == "report_has_doctype"


def test_size_is_limited():
    largest = b"<testsuite/>".ljust(MAX_REPORT_BYTES)
    assert read_report(largest).total == 0
    assert refusal(largest + b" ") == "report_too_large"


def test_the_number_of_cases_is_limited():
    assert read_report(suite("<testcase/>" * MAX_CASES)).total == MAX_CASES
    assert refusal(suite("<testcase/>" * (MAX_CASES + 1))) == "report_too_large"


@pytest.mark.parametrize(
    "data",
    [
        b"",
        b"3 passed",
        b"<testsuite><testcase>",
        b"<html><testcase/></html>",
        b"<testsuite>&undeclared;</testsuite>",
        b"<testsuite>\xff\0</testsuite>",
        b'<?xml version="1.0" encoding="unheard-of"?><testsuite/>',
        pytest.param(b"<testsuite>" * 5000 + b"</testsuite>" * 5000, id="deep"),
    ],
)
def test_anything_else_is_invalid(data):
    assert refusal(data) == "report_invalid"
