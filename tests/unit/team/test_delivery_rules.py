import pytest
from attrs import evolve
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_core import Gate, Refusal, cors_origins, next_gate
from brabo_core.delivery.claims import claims
from brabo_core.delivery.edits import edited
from brabo_core.delivery.reviews import give_verdict
from brabo_core.delivery.suite import SuiteResult, SuiteStatus
from brabo_core.delivery.suite_runs import judge_suite
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.planning.architecture import Architecture, Module
from brabo_core.planning.plan import Assignment, Plan, checked_plan, cost_ceiling
from brabo_core.ports.broker import Network
from brabo_core.ports.reports import Report
from brabo_core.ports.runner import CommandResult

quick = settings(max_examples=200, derandomize=True, deadline=None, database=None)


def module(name, *depends_on, **options):
    return Module(name, "Works.", "Python", depends_on, **options)


@pytest.mark.parametrize(
    ("output", "status"),
    [
        ("Ran 3 tests in 0.001s\n\nOK", "green"),
        ("\x1b[32m4 passed\x1b[0m, 1 skipped in 0.1s", "green"),
        ("Tests:       5 passed, 5 total", "green"),
        ("# tests 2\n# pass 2\n# fail 0", "green"),
        ("  7 passing (12ms)", "green"),
        ("test result: ok. 3 passed; 0 failed; 0 ignored", "green"),
        ("ok  \texample/pkg\t0.004s", "green"),
        ("Tests run: 9, Failures: 0, Errors: 0, Skipped: 0", "green"),
        ("12 examples, 0 failures", "green"),
        ("", "no_tests"),
        ("All good!", "no_tests"),
        ("Ran 0 tests in 0.000s\n\nOK", "no_tests"),
        ("Ran 2 tests in 0.000s\n\nOK (skipped=2)", "no_tests"),
        ("test result: ok. 0 passed; 0 failed", "no_tests"),
        ("ok  \texample/pkg\t0.004s [no tests to run]", "no_tests"),
        ("=== 1 failed, 3 passed in 0.1s ===", "red"),
        ("Ran 3 tests in 0.001s\n\nFAILED (failures=1)", "red"),
        ("# pass 2\n# fail 1", "red"),
    ],
)
def test_exit_0_is_judged_by_the_runners_summary(output, status):
    assert judge_suite(CommandResult(0, output), None).status == status


@pytest.mark.parametrize(
    ("exit_code", "report", "status"),
    [
        (0, Report(2, 2, 0, 0), "green"),
        (1, Report(2, 2, 0, 0), "red"),
        (None, Report(2, 2, 0, 0), "red"),
        (0, Report(2, 1, 1, 0), "red"),
        (0, Report(2, 0, 0, 2), "no_tests"),
    ],
)
def test_a_report_outranks_the_summary_but_not_the_exit_code(exit_code, report, status):
    assert judge_suite(CommandResult(exit_code, "9 passed"), report).status == status


@quick
@given(st.lists(st.booleans(), max_size=30))
def test_no_gate_is_skipped_and_corrections_run_out(verdicts):
    gate, corrections, approvals = Gate.QA, 0, 0
    for approved in verdicts:
        step = next_gate(gate, approved=approved, corrections=corrections)
        approvals = approvals + 1 if approved else 0
        assert step.exhausted == (not approved and corrections == 3)
        assert (step.gate is Gate.USER) == (approvals == 2)
        if step.exhausted or step.gate is Gate.USER:
            break
        gate, corrections = step.gate or Gate.QA, step.corrections


def test_no_verdict_approves_a_red_an_unrun_or_another_commit():
    task = Task("T1", "S1", "Count", "Do it.", gate=Gate.QA, commit="abc")
    for suite in (None, SuiteResult(SuiteStatus.RED, "")):
        with pytest.raises(Refusal, match="red or have not run"):
            give_verdict(evolve(task, suite=suite), Gate.QA, "abc", True, "Fine.", [])
    with pytest.raises(Refusal, match="no longer"):
        give_verdict(evolve(task, suite=SuiteResult(SuiteStatus.GREEN, "")), Gate.QA, "old", True, "Fine.", [])


@quick
@given(st.data())
def test_claims_respect_modules_and_dependencies_and_every_task_is_reached(data):
    names = [f"m{n}" for n in range(data.draw(st.integers(1, 8)))]
    modules = {
        name: module(name, *data.draw(st.sets(st.sampled_from(names[:at]))) if at else ())
        for at, name in enumerate(names)
    }
    owners = data.draw(st.lists(st.sampled_from(names), min_size=1, max_size=15))
    tasks = {f"T{n}": Task(f"T{n}", "S1", "Tâche/../x", "", owner) for n, owner in enumerate(owners)}
    while any(task.unfinished for task in tasks.values()):
        for claim in claims(tasks, list(tasks), modules):
            task = tasks[claim.task]
            assert claim.branch == f"brabo/{task.id.lower()}-tache-x"
            assert not any(each.unfinished for each in tasks.values() if each.module in modules[task.module].depends_on)
            tasks[task.id] = task.after(claim)
        working = [task for task in tasks.values() if task.holds_module]
        assert 0 < len(working) == len({task.module for task in working}) <= 5
        done = data.draw(st.sampled_from(working))
        tasks[done.id] = evolve(done, status=TaskStatus.DONE, under_way=False)


@quick
@given(st.binary(max_size=20), st.binary(max_size=20), st.text(st.characters(codec="utf-8", exclude_characters="\r\n")))
def test_an_edit_keeps_every_other_byte(before, after, new):
    assert edited(before + b"<the passage>" + after, "<the passage>", new) == before + new.encode() + after


def test_an_edit_that_overlaps_itself_is_ambiguous():
    with pytest.raises(Refusal, match="2 times"):
        edited(b"aaa", "aa", "b")
    assert edited(b"a\r\nb\r\n", "\nb", "\nc\nd") == b"a\r\nc\r\nd\r\n"


@pytest.mark.rule("RN-802")
def test_the_ceiling_counts_each_modules_first_task_twice():
    assert cost_ceiling([Assignment(f"T{n}", "one") for n in range(8)], 500_000).developers == 4_500_000
    assert (
        cost_ceiling([Assignment("T1", "a"), Assignment("T2", "a"), Assignment("T3", "b")], 500_000).developers
        == 2_500_000
    )


def test_a_plan_needs_a_task_for_a_module_that_others_depend_on_unless_its_code_exists():
    tasks, plan = {"T1": Task("T1", "S1", "Serve", "")}, Plan((Assignment("t1", "api"),), "make test")
    with pytest.raises(Refusal, match="api depends on store, which has no task"):
        checked_plan(plan, tasks, Architecture({"api": module("api", "store"), "store": module("store")}))
    existing = Architecture({"api": module("api", "store"), "store": module("store", exists=True)})
    assert checked_plan(plan, tasks, existing).assignments == (Assignment("T1", "api"),)


@pytest.mark.parametrize(
    ("modules", "cause"),
    [
        ([], "1 to 40"),
        ([module("a"), module("a")], "named once"),
        ([module("../a")], "cannot name a module"),
        ([module("lead")], "cannot name a module"),
        ([module("a", "b")], "the map lacks"),
        ([module("a", "b"), module("b", "a")], "cycle"),
    ],
)
def test_a_bad_module_map_is_refused_with_its_cause(modules, cause):
    with pytest.raises(Refusal, match=cause):
        Architecture().create_map(modules)


@pytest.mark.parametrize("image", ["python", "python:latest", "host:5000/python", "python:3 --privileged"])
def test_an_image_must_be_pinned(image):
    with pytest.raises(Refusal, match="tag or digest"):
        Architecture().choose_image(image, Network.NONE, "It has Python.")


def test_cors_defaults_to_both_loopback_names_on_the_published_port():
    assert cors_origins(8080) == ("http://localhost:8080", "http://127.0.0.1:8080")
    assert cors_origins(8080, "https://a.example/, https://b.example") == ("https://a.example", "https://b.example")
