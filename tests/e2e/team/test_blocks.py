"""Caps, blocks, pauses and the circuit breaker."""

from collections import Counter

import pytest
from support.delivery import SECRET, blocking, provider_errors, shell, waiting, write
from support.team import BRIEF, git, passing_test, rejection, work

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


def notices(team):
    return [text for text in team.told("dev-lead") if "has blocked" in text or "has stalled" in text]


@pytest.mark.rule("RN-910")
async def test_no_more_developers_or_reviews_are_at_work_than_their_caps(team):
    team.tasks = {"T1": "a", "T2": "b", "T3": "c"}
    await team.restart(max_developers=2, max_reviews=1)
    assert len((await team.run()).inbox) == 3

    doing, most = {}, Counter()
    for event in await team.events("work.began", "task.reported", "pr.verdict"):
        if event.type == "work.began":
            doing[event.subject] = event.kind
        else:
            del doing[event.task]
        most |= Counter(doing.values())
    assert (most["develop"], most["qa"]) == (2, 1)


@pytest.mark.rule("RN-777")
async def test_a_blocked_task_is_set_aside_and_its_own_developer_takes_it_up_once_unblocked(team):
    team.tasks = {"T1": "core", "T2": "core", "T3": "api"}
    team.says["dev T1"] = [blocking("Which unit?", write("half.py", "pass\n"))]
    assert sorted(waiting(await team.run())) == [("blocked", "T1"), ("merge", "T2"), ("merge", "T3")]
    assert "is not to be redone\nT1 Task 1" in team.told("dev T2")[0]
    assert "half.py" not in await team.project.diff("T2")

    await team.project.unblock("T1", "Metres.")
    await team.run()
    assert len(team.requests("dev T1")) == 1, "its developer is held until the pull request before it is decided"

    assert (await team.finish()).outcome == "done"
    assert "Metres." in team.told("dev T1")[-1] and (team.folder / "half.py").exists()
    assert git(team.folder, "log", "--format=%an", "-1", "--", "test_t1.py") == "dev-core[bot]"


@pytest.mark.rule("RN-1059")
async def test_three_blocks_in_a_row_stop_a_developer_until_the_person_rearms_it(team):
    team.tasks = dict.fromkeys(["T1", "T2", "T3", "T4"], "core")
    for id in ("T1", "T2", "T3"):
        team.says[f"dev {id}"] = [blocking()]
    assert waiting(await team.run())[-1] == ("stopped", "dev-core") and not team.requests("dev T4")

    await team.run()
    (stall,) = await team.events("execution.stalled")
    assert (stall.causes, stall.unfinished) == (("T1", "T2", "T3", "dev-core"), 4)
    assert "dev-core, stopped" in notices(team)[-1]
    assert not {"rearm", "unblock"} & team.tool_names("dev-lead")

    wrong = team.cli("rearm", "dev-api")
    assert wrong.returncode == 1 and "Stopped: dev-core" in wrong.stderr
    assert team.cli("rearm", "dev-core").returncode == 0
    assert ("merge", "T4") in waiting(await team.run())


@pytest.mark.rule("RN-1012")
async def test_only_a_block_that_the_developer_reports_wakes_the_dev_lead_who_can_ask_the_architect(team):
    team.tasks = {"T1": "core", "T2": "api"}
    team.says["dev T1"], team.says["dev T2"] = [blocking("No contract has count.")], [Say("Done."), Say("Really.")]
    team.says["dev-lead"] = [Say(team.plan()), Say(call("ask_architect", request="Add count to the contract."))]
    await team.run()

    (told,) = [text for text in notices(team) if "has blocked" in text]
    assert "dev-core has blocked T1 Task 1: No contract has count." in told and "blocked T2" not in told
    assert "Add count to the contract." in team.told("architect")[-1]


async def test_with_no_credit_the_developer_stops_and_goes_on_when_rearmed(team):
    team.tasks = {"T1": "core", "T2": "core"}
    with provider_errors(team) as errors:
        errors["dev T1"] = [(402, "Insufficient credits")]
        assert waiting(await team.run()) == [("stopped", "dev-core")]
        (blocked,) = await team.events("task.blocked")
        assert (blocked.origin, blocked.code, blocked.resume_at) == ("infra", "insufficient_credit", 0)
        assert not team.requests("dev T2")

        await team.project.rearm()
        assert waiting(await team.run()) == [("merge", "T1")]
        assert "Do it." in team.told("dev T1")[0]


@pytest.mark.rule("RN-903")
async def test_a_rate_limit_is_named_and_the_task_resumes_by_itself_with_its_work_kept(team):
    with provider_errors(team) as errors:

        def then_limited(_):
            errors["dev T1"] = [(429, "Slow down")] * 3
            return Say(write("half.py", "pass\n"))

        team.says["dev T1"] = [then_limited]
        await team.restart(resume_delays=(0.2,))
        status = await team.run()

    (blocked,) = await team.events("task.blocked")
    assert "usage limit was reached (429)" in blocked.reason and "network" not in blocked.reason
    assert git(team.places.repository.bare, "show", f"{blocked.preserved}:half.py") == "pass"
    assert waiting(status) == [("merge", "T1")] and status.tasks[0].corrections == 0
    assert not await team.events("execution.stalled")


async def test_a_wrong_key_blocks_nothing_and_the_next_run_goes_on(team):
    with provider_errors(team) as errors:
        errors["dev T1"] = [(401, "Bad key")]
        assert waiting(await team.run()) == [("failure", "T1")]
        assert waiting(await team.run()) == [("merge", "T1")] and not await team.events("task.blocked")


async def test_a_tasks_budget_stops_it_and_asks(team):
    await team.restart(task_budget_usd=0.05, models={"openai-compatible:scripted": {"input": 1, "output": 10}})
    team.says["dev T1"] = [Say("Thinking. " * 4000, shell("true"))]
    (asked,) = (await team.run()).inbox
    assert asked.kind == "approval" and "budget" in asked.title and len(team.requests("dev T1")) == 1


async def test_work_that_cannot_be_committed_stays_in_the_worktree_and_holds_the_module(team):
    team.tasks = {"T1": "core", "T2": "core"}
    team.says["dev T1"] = [blocking("Stuck.", write("key.py", f"KEY = '{SECRET}'\n"))]
    (item,) = (await team.run()).inbox
    assert "still in the worktree" in item.detail and SECRET not in item.detail and not team.requests("dev T2")
    assert (team.places.repository.worktrees / "dev-core/key.py").exists()


@pytest.mark.rule("RN-900")
async def test_the_readme_keeps_its_how_to_run_section_whatever_tool_is_used(team):
    readme = "# App\n\n## Run it on your machine\n\n    make run\n"
    team.tasks = {"T1": "core", "T2": "core"}
    team.says["dev T1"] = work(passing_test("T1"), write("README.md", readme))
    team.says["dev T2"] = [
        Say(write("README.md", "# App\n")),
        *work(shell("sed -i /Run/d README.md")),
        *work(shell("rm README.md")),
        *work(write("README.md", readme), shell("mv README.md NOTES.md")),
        *work(write("README.md", f"{readme}\nMore.\n")),
    ]
    assert (await team.finish()).outcome == "done"
    assert sum("would lose its how-to-run section" in result for result in team.told("dev T2", "tool")) == 4
    assert (team.folder / "README.md").read_text() == f"{readme}\nMore.\n"


@pytest.mark.rule("AT-839")
async def test_the_no_model_developer_waits_for_approvals_and_reaches_a_pull_request(team):
    await team.restart(no_model_developer=True)
    team.permit(ask=["GitPush()", "PrOpen()"])
    for asked in ("Push", "Open a pull request"):
        (item,) = (await team.run()).inbox
        assert item.title.startswith(asked)
        await team.project.approve(item.id)
    await team.run()
    assert "brabo-trial-t1.md" in await team.project.diff("T1") and not team.requests("dev T1")


@pytest.mark.rule("AT-844")
async def test_the_no_model_developer_blocks_on_a_conflict(team):
    await team.restart(no_model_developer=True)
    team.tests = "echo 1 passed"
    await team.run()
    (team.folder / "brabo-trial-t1.md").write_text("Mine.\n")
    git(team.folder, "add", "brabo-trial-t1.md")
    git(team.folder, "commit", "-m", "Mine")
    assert not (await team.project.merge("T1")).merged

    assert waiting(await team.run()) == [("blocked", "T1")]
    (blocked,) = await team.events("task.blocked")
    assert (blocked.origin, blocked.code) == ("code", "merge_conflict")


async def test_a_task_whose_corrections_ran_out_comes_back_on_its_own_branch_after_the_next(team):
    team.tasks = {"T1": "core", "T2": "core"}
    team.says["qa T1"] = [rejection()] * 4
    assert waiting(await team.run()) == [("blocked", "T1"), ("merge", "T2")]
    with pytest.raises(Refusal, match="not blocked"):
        await team.project.unblock("T2")
    await team.project.unblock("T1")

    status = await team.finish()
    assert status.outcome == "done" and [task.pull_request for task in status.tasks] == [1, 2]
    assert (await team.project.run(BRIEF)).outcome == "done"
