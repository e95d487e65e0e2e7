import json
import subprocess

import pytest
from attrs import evolve

from brabo_adapters.junit import read_report
from brabo_core.delivery.blocks import block_for, resume
from brabo_core.delivery.claims import Parallelism
from brabo_core.delivery.events import TaskAlreadyDone, TaskBlocked
from brabo_core.delivery.execution import CLOSED, Execution
from brabo_core.delivery.findings import unwaived
from brabo_core.delivery.probe import Probe
from brabo_core.delivery.stacks import find_stack
from brabo_core.delivery.suite_runs import beside_trunk, judge_suite
from brabo_core.delivery.tasks import Task
from brabo_core.errors import Code, Origin
from brabo_core.flow.changes import title_of
from brabo_core.ports.reports import FailedCase, Report
from brabo_core.ports.runner import CommandResult
from brabo_core.ports.scanner import AddedLine, Finding
from brabo_core.turn.events import Failure

TASK = Task("T1", "S1", "Count", "Do it.", "core")
PREFLIGHT = "HTTP/1.0 204 OK\r\nAccess-Control-Allow-Origin: {}\r\nAccess-Control-Allow-Headers: {}\r\n\r\n"


@pytest.mark.rule("RN-910")
def test_the_default_caps():
    assert Parallelism() == Parallelism(developers=5, reviews=4)


@pytest.mark.rule("RN-903")
@pytest.mark.parametrize(("code", "named"), [(Code.RATE_LIMIT, "usage limit"), (Code.TIMEOUT, "passing failure")])
def test_a_passing_failure_resumes_after_1_3_and_10_minutes_and_then_waits_for_the_person(code, named):
    task, waits = TASK, []
    for _ in range(4):
        blocked = block_for(task, Failure(Origin.INFRA, code, "It failed.", transient=True), now=1000)
        assert named in blocked.reason and ("change the developer's model" in blocked.reason) == (code == "rate_limit")
        waits.append(blocked.resume_at)
        task = task.after(blocked).after(resume(task))
    assert waits == [1060, 1180, 1600, 0]


def test_the_breaker_counts_only_different_tasks_in_a_row_that_the_developer_answers_for():
    execution = Execution()

    def block(id, origin=Origin.MODEL, code=""):
        execution.follow(TaskBlocked(id, origin, "Why.", code), evolve(TASK, id=id))

    for id in ("T1", "T2"):
        block(id)
    execution.follow(TaskAlreadyDone("T3", "It was there."), TASK)
    for blocked in (("T4",), ("T4",), ("T5",), ("T6", Origin.INFRA), ("T7", Origin.POLICY, CLOSED)):
        block(*blocked)
    assert not execution.tripped
    block("T8")
    assert list(execution.tripped) == ["core"]


def failing(*names):
    cases = tuple(FailedCase(name, "No.") for name in names)
    return judge_suite(CommandResult(int(bool(names)), ""), Report(9, 9 - len(names), len(names), 0, cases))


@pytest.mark.parametrize(
    ("mine", "trunks", "status", "listed"),
    [("a", "", "red", "a"), ("a", "ab", "inherited", "a"), ("ac", "ab", "red", "c"), ("ab", "a", "red", "b")],
)
def test_a_developer_answers_only_for_failures_that_the_trunk_lacks(mine, trunks, status, listed):
    result = beside_trunk(failing(*mine), failing(*trunks), existing=True)
    assert (result.status, result.findings) == (status, (f"{listed}: No.",))


@pytest.mark.parametrize(
    "failed",
    ["{} failed, 3 passed", "# pass  3\n# fail  {}", "FAILED (failures={})", "9 examples, {} failures", "go"],
)
def test_with_no_report_the_counts_of_failures_are_compared(failed):
    one, two = (
        judge_suite(CommandResult(1, "--- FAIL: TestIt (0.00s)\n" * n if failed == "go" else failed.format(n)), None)
        for n in (1, 2)
    )
    assert beside_trunk(one, one, existing=False).status == "inherited"
    assert beside_trunk(two, one, existing=True).status == "red"


@pytest.mark.parametrize(
    "output",
    [
        "# tests 153\n# pass  153\n\n# ok",
        "# { total: 4, pass: 4 }",
        "  5 tests passed",
        "5 specs, 0 failures",
        " 5 pass\n 0 fail",
        "100% tests passed, 0 tests failed out of 5",
    ],
)
def test_more_runners_summaries_are_green(output):
    assert judge_suite(CommandResult(0, output), None).status == "green"


def test_a_waiver_follows_its_line_and_holds_for_no_other_text_or_file():
    def found(path, number, text, waived=()):
        return unwaived([Finding(path=path, line=number, kind="key")], [AddedLine(path, number, text)], waived)

    waived = found("a.py", 1, "key = 1")
    assert not found("a.py", 7, "key = 1", waived)
    assert found("a.py", 1, "key = 2", waived) and found("b.py", 1, "key = 1", waived)


@pytest.mark.rule("RN-880", "RN-885")
@pytest.mark.parametrize(
    ("name", "answer", "problem"),
    [
        ("docs", "HTTP/1.0 200 OK\r\n\r\n<a href='https://github.com/swagger-api/swagger-ui'>", ""),
        ("docs", "HTTP/1.0 200 OK\r\n\r\n<script src='//cdn.example/swagger-ui-dist/a.js'>", "pin swagger-ui"),
        ("docs", "HTTP/1.0 404 No\r\n\r\n", "got 404"),
        ("preflight-1", "HTTP/1.0 204 OK\r\n\r\n", "from http://127.0.0.1:8080 got no Access-Control-Allow-Origin"),
        ("preflight-0", PREFLIGHT.format("http://localhost:3000", "*"), "got no Access-Control-Allow-Origin"),
        ("preflight-0", PREFLIGHT.format("*", "*"), "lacks authorization in"),
        ("preflight-0", "", "no answer"),
        ("openapi", 'HTTP/1.0 200 OK\r\n\r\n{"swagger": "2.0"}', "OpenAPI 3"),
        ("openapi", "HTTP/1.0 200 OK\r\n\r\n[]", "OpenAPI 3"),
    ],
)
def test_the_judgement_of_a_running_app(name, answer, problem):
    allowed = PREFLIGHT.format("*", "Authorization, Content-Type")
    answers = {"preflight-0": allowed, "preflight-1": allowed, "docs": "HTTP/1.0 200 OK\r\n\r\n"}
    answers |= {"openapi": 'HTTP/1.0 200 OK\r\n\r\n{"openapi": "3.1.0"}', name: answer}
    found = Probe("serve", 3000, 8080).problems({key: text.encode() for key, text in answers.items()})
    assert len(found) == bool(problem) and problem in "".join(found)


@pytest.mark.parametrize(
    ("files", "setup", "test"),
    [
        (
            {"pyproject.toml": "[project.optional-dependencies]\ntests = []", "tests/test_a.py": ""},
            ".[tests]",
            "pytest",
        ),
        ({"pyproject.toml": "[dependency-groups]\ndev = []", "test_a.py": ""}, "-q --group dev pytest", "pytest"),
        ({"setup.py": "setup(extras_require={'test': []})", "a_test.py": ""}, "-e '.[test]'", "pytest"),
        ({"setup.py": "", "setup.cfg": "[options.extras_require]\ntesting = a"}, "-e '.[testing]'", None),
        ({"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  mock>=4\n  py27: a\n  -r b"}, ". 'mock>=4' pytest", None),
        ({"pyproject.toml": "[tool.poetry.group.dev.dependencies]\nfreezegun = '*'"}, "-q freezegun pytest", None),
        ({"requirements/dev.txt": "", "requirements/tests.txt": ""}, "-q -r requirements/tests.txt pytest", None),
        ({"requirements.txt": "", "manage.py": "", "shop/tests.py": ""}, "-r requirements.txt", "manage.py test"),
        ({"pyproject.toml": "not toml", "tox.ini": "nor ini", "tests.py": ""}, "pytest", "python_files=tests.py"),
        ({"Cargo.toml": "", "scripts/test_release.py": ""}, "cargo fetch", "cargo test"),
        ({"package.json": json.dumps({"scripts": {"test": "jest"}}), "yarn.lock": ""}, "yarn install", "npm test"),
        ({"package.json": json.dumps({"scripts": {"test": "echo no test specified"}})}, "", None),
        ({"package.json": "[]", "go.mod": ""}, "go mod download", "go test"),
        ({"Makefile": "all:\ntest: all\n"}, "", "make test"),
        ({"testing.py": ""}, "", None),
    ],
)
def test_the_commands_are_found_in_the_repository(files, setup, test):
    stack = find_stack(files, {path: text.encode() for path, text in files.items()})
    assert setup in stack.setup and (test in stack.test if test else not stack.test)


def test_gradles_reports_are_joined_and_its_exit_code_is_kept(tmp_path):
    for name in ("app", "lib"):
        (folder := tmp_path / name / "build/test-results/test").mkdir(parents=True)
        (folder / "TEST-a.xml").write_text('<?xml version="1.0"?>\n<testsuite><testcase name="a"/></testsuite>\n')
    (tmp_path / ".brabo-qa").mkdir()
    (tmp_path / "gradlew").write_text("#!/bin/sh\nexit 3\n")
    (tmp_path / "gradlew").chmod(0o755)
    assert subprocess.run(["sh", "-c", find_stack(["gradlew"], {}).test], cwd=tmp_path).returncode == 3
    assert read_report((tmp_path / ".brabo-qa/junit.xml").read_bytes()).passed == 2


def test_a_long_change_is_titled_by_whole_clauses_or_words():
    assert title_of("Add  a flag\nIt is quiet.") == "Add a flag"
    assert title_of("Add a --quiet flag to the command, " + "so that " * 9) == "Add a --quiet flag to the command"
    assert title_of("word " * 30) == "word " * 13 + "word…" and len(title_of("x" * 200)) == 72
