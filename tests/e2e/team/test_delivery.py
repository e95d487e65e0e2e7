"""From an approved plan to merged pull requests, on real git and in the real sandbox."""

import shutil
import threading

import pytest
from support.delivery import conflicting_tasks, damage, waiting, write
from support.team import BRIEF, git, passing_test, rejection, story, work

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

FAILING = passing_test("T1", "self.assertEqual(1, 2, 'one is not two')")


def report(cases):
    return write("report.xml", f"<testsuite>{cases}</testsuite>")


async def test_a_dependent_task_starts_from_the_trunk_once_the_person_has_merged(team):
    team.tasks, team.depends = {"T1": "core", "T2": "api"}, {"api": ["core"]}

    assert waiting(await team.run()) == [("merge", "T1")]
    assert waiting(await team.run()) == [("merge", "T1")], "not even --auto merges"
    assert not (team.folder / "test_t1.py").exists() and not team.requests("dev T2")

    assert (await team.project.merge("#1")).merged
    assert (team.folder / "test_t1.py").exists()
    assert waiting(await team.run()) == [("merge", "T2")]
    assert "test_t1.py" in team.told("dev T2")[0] and "core.count()" in team.told("dev T2", "system")[0]

    await team.project.merge("T2")
    assert (await team.run()).outcome == "done"
    assert git(team.folder, "status", "--porcelain") == ""
    assert git(team.folder, "log", "--format=%an", "-1", "--", "test_t2.py") == "dev-api[bot]"
    assert not any(team.places.repository.worktrees.iterdir())


async def test_developers_of_different_modules_work_at_once_each_in_its_own_worktree(team):
    team.tasks, both = {"T1": "core", "T2": "api"}, threading.Barrier(2, timeout=60)

    def look_around(_):
        both.wait()
        return Say(call("search_workspace"))

    for task in team.tasks:
        team.says[f"dev {task}"] = [Say(passing_test(task), call("terminal", command="true")), look_around]

    assert (await team.finish()).outcome == "done"
    assert team.told("dev T1", "tool")[2] == ".gitignore\ntest_t1.py"
    assert team.told("dev T2", "tool")[2] == ".gitignore\ntest_t2.py"
    assert {path.name for path in team.folder.glob("*.py")} == {"test_t1.py", "test_t2.py"}


async def test_a_rejection_goes_back_to_the_same_branch_and_pull_request(team):
    team.says["qa T1"] = [rejection("Test the empty case.")]

    (task,) = (await team.run()).tasks
    assert (task.corrections, task.pull_request) == (1, 1)
    assert "Test the empty case." in team.told("dev T1")[-1]
    assert "Test the empty case." in team.told("qa T1")[0], "QA sees its last request"
    first, second = await team.events("pr.opened")
    assert second.reused and first.commit != second.commit


@pytest.mark.rule("RN-762")
async def test_three_corrections_are_the_limit(team):
    team.says["qa T1"] = [rejection()] * 4

    assert waiting(await team.run()) == [("blocked", "T1")]
    (blocked,) = await team.events("task.blocked")
    assert blocked.origin == "policy" and len(team.requests("qa T1")) == 4

    await team.project.unblock("T1", "Leave the empty case.")
    assert waiting(await team.run()) == [("merge", "T1")]
    assert "Leave the empty case." in team.told("dev T1")[-1]


async def test_a_red_suite_goes_back_with_no_model_call_whatever_the_developer_claims(team):
    team.says["dev T1"] = work(FAILING, summary="All the tests pass.")

    assert waiting(await team.run()) == [("merge", "T1")]
    assert [each.result.status for each in await team.events("pr.suite_ran")] == ["red", "green"]
    assert "one is not two" in team.told("dev T1")[-1]
    assert len(team.requests("qa T1")) == 1


async def test_exit_0_with_no_test_is_not_green(team):
    team.tests = "true"
    assert waiting(await team.run()) == [("approval", (await team.events("action.proposed"))[-1].id)]
    assert {each.result.status for each in await team.events("pr.suite_ran")} == {"inherited"}
    assert not team.requests("qa T1")


@pytest.mark.rule("RN-996")
async def test_the_junit_report_is_read_by_the_system(team):
    team.tests = "cp report.xml .brabo-qa/junit.xml"
    team.says["dev T1"] = [
        *work(report('<testcase name="sums"><failure message="2 != 3"/></testcase>')),
        *work(report('<testcase name="sums"/><testcase name="later"><skipped/></testcase>')),
    ]
    (merge,) = (await team.run()).inbox
    assert "sums: 2 != 3" in team.told("dev T1")[-1]
    assert "1 passed, 1 skipped (JUnit report)" in merge.detail


@pytest.mark.rule("RN-996")
async def test_a_report_that_the_tests_did_not_write_is_never_read(team):
    team.setup, team.tests = "mkdir -p .brabo-qa && cp report.xml .brabo-qa/junit.xml", "true"
    team.says["dev T1"] = work(report('<testcase name="forged"/>'))
    await team.run()
    first = (await team.events("pr.suite_ran"))[0].result
    assert (first.status, first.no_report) == ("inherited", "no_report")


async def test_the_suite_runs_on_a_clean_checkout_after_setup(team):
    team.setup = "mkdir -p .venv && touch .venv/installed"
    test = passing_test("T1", "import os; assert os.listdir('.venv') == ['installed']")
    team.says["dev T1"] = work(test, call("terminal", command="ls .venv; touch .venv/by-hand"))

    assert waiting(await team.run()) == [("merge", "T1")]
    assert team.told("dev T1", "tool")[1] == "Exit 0.\ninstalled"
    assert [each.result.status for each in await team.events("pr.suite_ran")] == ["green"]


async def test_a_network_failure_in_setup_is_infra_and_spends_no_correction(team):
    team.setup = "test ! -e test_t1.py || test -e ~/online || { echo 'Could not resolve host: registry'; exit 1; }"

    status = await team.run()
    assert status.outcome == "failed" and "origin infra" in status.inbox[0].title

    (team.places.sandbox_home / "online").touch()
    status = await team.run()
    assert waiting(status) == [("merge", "T1")] and status.tasks[0].corrections == 0


async def test_the_persons_rejection_spends_no_correction_and_needs_a_new_review(team):
    (shown,) = (await team.run()).inbox
    await team.project.reject("1", "Name it better.")
    with pytest.raises(Refusal, match="has not passed its reviews"):
        await team.project.merge("T1")

    status = await team.run()
    assert status.tasks[0].corrections == 0 and "Name it better." in team.told("dev T1")[-1]
    assert len(team.requests("qa T1")) == 2 and "→ Name it better. (the person's word" in team.told("qa T1")[0]
    with pytest.raises(Refusal, match="new commit since you saw it"):
        await team.project.merge("T1", commit=shown.commit)
    assert (await team.project.merge("T1", commit=status.inbox[0].commit)).merged
    with pytest.raises(Refusal, match="in the trunk already"):
        await team.project.merge("T1")


async def test_a_cancelled_task_closes_its_pull_request_and_leaves_nothing_to_the_next(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await team.run()
    await team.project.cancel("T1")

    status = await team.finish()
    assert status.outcome == "done" and [task.status for task in status.tasks] == ["cancelled", "done"]
    assert [path.name for path in team.folder.glob("*.py")] == ["test_t2.py"]
    host = team.host
    assert [each.state for each in await host.list()] == ["closed", "merged"]
    assert [comment.author for comment in await host.comments(2)] == ["qa[bot]", "secops[bot]"]


@pytest.mark.rule("RN-1010")
async def test_a_conflict_goes_to_the_developer_and_its_markers_are_never_committed(team):
    team.tasks = {"T1": "core", "T2": "api"}
    team.says["dev T1"] = work(passing_test("T1"), write("NOTES", "core\n"))
    team.says["dev T2"] = [*work(passing_test("T2"), write("NOTES", "api\n")), *work(), *work(write("NOTES", "both\n"))]
    await team.run()
    await team.project.merge("T1")

    merge = await team.project.merge("T2")
    assert not merge.merged and "conflicts with it in NOTES" in merge.problem
    status = await team.finish()
    assert "conflict markers: NOTES" in team.told("dev T2")[-1]
    assert any("Conflict markers remain in NOTES" in result for result in team.told("dev T2", "tool"))
    assert status.outcome == "done" and status.tasks[1].corrections == 0
    assert (team.folder / "NOTES").read_text() == "both\n"
    assert "<<<<<<<" not in git(team.folder, "log", "-p", "-m", "--all")


async def test_five_developers_that_all_conflict_lose_nothing(team):
    conflicting_tasks(team, 6)
    assert not await damage(team, await team.finish())
    assert len(await team.events("task.returned")) >= 4


async def test_two_green_pull_requests_cannot_make_the_trunk_red(team):
    team.tasks = {"T1": "core", "T2": "api"}
    team.says["dev T2"] = work(passing_test("T2", "import os; assert not os.path.exists('test_t1.py')"))
    await team.run()
    await team.project.merge("T1")

    merge = await team.project.merge("T2")
    assert not merge.merged and "not green" in merge.problem and not (team.folder / "test_t2.py").exists()


async def test_the_persons_commits_are_picked_up_and_their_uncommitted_work_is_left_alone(team):
    await team.run()
    (team.folder / "mine.txt").write_text("committed\n")
    git(team.folder, "add", ".")
    git(team.folder, "commit", "-m", "Mine")
    (team.folder / "mine.txt").write_text("not yet\n")

    merge = await team.project.merge("T1")
    assert merge.merged and "dirty_tree" in merge.problem
    assert waiting(await team.run()) == [("stalled", "folder")]
    assert (team.folder / "mine.txt").read_text() == "not yet\n"

    git(team.folder, "commit", "-am", "Mine again")
    assert (await team.run()).outcome == "done"
    assert (team.folder / "test_t1.py").exists() and (team.folder / "mine.txt").read_text() == "not yet\n"


async def test_a_blocked_tasks_work_is_kept_as_a_commit(team):
    team.says["dev T1"] = [Say(write("half.py", "pass\n"), call("report_blocked", reason="The contract is unclear."))]

    (item,) = (await team.run()).inbox
    assert (item.kind, item.detail) == ("blocked", "The contract is unclear.")
    (blocked,) = await team.events("task.blocked")
    assert git(team.places.repository.bare, "show", f"{blocked.preserved}:half.py") == "pass"


async def test_a_developer_that_only_talks_is_reminded_then_blocked(team):
    team.says["dev T1"] = [Say("It is done."), Say("Really.")]
    (item,) = (await team.run()).inbox
    assert item.kind == "blocked" and "origin model" in item.title and "without calling report_done" in item.detail


async def test_reporting_needs_a_command_that_passed(team):
    done, red, green = call("report_done", summary="Done."), *(call("terminal", command=c) for c in ("false", "true"))
    team.says["dev T1"] = [Say(FAILING, done), Say(green, red, done), Say(passing_test("T1"), green, done)]

    assert waiting(await team.run()) == [("merge", "T1")]
    results = team.told("dev T1", "tool")
    assert "no command has exited 0" in results[1] and "this same reply failed" in results[4]
    assert len(team.requests("dev T1")) == 3


async def test_a_story_that_touches_a_module_with_no_task_there_is_shown_to_that_modules_developer(team):
    team.tasks = {"T1": "core", "T2": "report"}
    epic, first, one, _ = team.backlog()
    two = call("create_task", story_id="S2", title="Render", description="Do it.")
    team.says["po"] = [Say(epic, first, story("Export", requirements=["Says cannot write PATH"]), one, two)]
    placed = call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["report", "core"]}])
    team.says["architect"] = [Say(*team.architecture(), placed)]

    await team.run()
    assert all("Says cannot write PATH" in team.told(who)[0] for who in ("dev T1", "qa T1"))
    assert "python3 3." in team.told("architect", "system")[0]


async def test_a_task_that_changes_nothing_has_no_pull_request(team):
    team.tasks = {"T1": "core", "T2": "core"}
    team.says["dev T2"] = work(summary="It was there.")
    status = await team.finish()
    assert status.outcome == "done" and status.tasks[1].pull_request is None


@pytest.mark.parametrize(
    ("calls", "why"), [([], "tests do not pass"), ([write("target/app.py", "")], "Nothing that you")]
)
async def test_a_developers_word_does_not_close_a_task_that_left_no_change(team, calls, why):
    team.says["dev T1"] = [*work(*calls, summary="All done."), *work(passing_test("T1"))]
    assert waiting(await team.run()) == [("merge", "T1")]
    assert why in team.told("dev T1", "tool")[len(calls) + 1]
    assert not calls or "never committed" in team.told("dev T1", "tool")[0]


async def test_a_dependency_that_cannot_be_resolved_is_the_developers_to_mend(team):
    team.setup = "test ! -e wrong || { echo 'npm error Could not resolve dependency:'; exit 1; }"
    team.says["dev T1"] = [*work(passing_test("T1"), write("wrong", "")), *work(call("terminal", command="rm wrong"))]
    status = await team.run()
    assert waiting(status) == [("merge", "T1")] and status.tasks[0].corrections == 1


async def test_the_file_tools(team):
    long = "".join(f"line {number:05}\n" for number in range(1, 4001))
    team.says["dev T1"] = work(
        passing_test("T1"),
        write("dos.txt", "one\r\ntwo\r\none more\r\n"),
        call("edit_file", path="dos.txt", old_text="one", new_text="1"),
        call("edit_file", path="dos.txt", old_text="one\ntwo", new_text="1\n2\\u00e9"),
        call("search_workspace", text="MORE"),
        write("long.txt", long),
        call("read_file", path="long.txt"),
        call("read_file", path="long.txt", from_line=2979),
    )
    await team.finish()

    _, _, ambiguous, _, found, _, head, rest, *_ = team.told("dev T1", "tool")
    assert "2 times in the file, at lines 1, 3" in ambiguous
    assert (team.folder / "dos.txt").read_bytes() == b"1\r\n2\\u00e9\r\none more\r\n"
    assert found.startswith("dos.txt:3: one more")
    shown, note = head.rsplit("\n", 1)
    assert note == "[Cut: 32758 of 44000 bytes. Go on with from_line=2979.]" and shown + rest == long


async def test_a_deleted_folder_is_restored_or_with_a_brief_begins_a_new_project(team):
    first = await team.finish()
    shutil.rmtree(team.folder)
    assert (await team.project.run()).outcome == "done" and (team.folder / "test_t1.py").exists()

    shutil.rmtree(team.folder)
    second = await team.project.run(BRIEF)
    assert second.project != first.project and second.stage == "rules" and not second.tasks


async def test_a_rejected_round_and_its_claim_never_enter_the_trunks_history(team):
    team.says["dev T1"] = [
        *work(FAILING, summary="All tests pass."),
        *work(passing_test("T1"), summary="Counts things."),
    ]
    (merge,) = (await team.run()).inbox
    await team.finish()

    history = git(team.folder, "log", "-p", "--format=%an %B")
    assert "dev-core[bot] Task 1 (T1)\n\nCounts things." in history and "Counts things." in merge.detail
    assert not any(left in history + merge.detail for left in ("All tests pass", "one is not two"))
    assert "+import unittest" in await team.project.diff("T1")
