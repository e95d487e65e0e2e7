"""What goes on by itself after a crash, what waits for the person, and what is never done twice."""

import subprocess
import sys
from functools import partial
from pathlib import Path

import anyio
import pytest
from support import postgres
from support.crashing import crash, move_clock
from support.team import BRIEF, git, needs_sandbox, passing_test, rule

from brabo_app import Refusal
from brabo_app.testing import Say, call
from brabo_app.work import jobs

pytestmark = pytest.mark.anyio
postgres_url = postgres.postgres_url

PLAN = call("record_plan", goal="Count well", steps=[{"text": "Write the test", "status": "done"}])
RESTARTED = "The system was restarted"


def notes(request):
    return [text for message in request["messages"] if RESTARTED in (text := str(message["content"]))]


async def resumes(team):
    return [(each.kind, each.subject) for each in await team.events("work.began") if each.resumed]


@pytest.mark.rule("RN-919", "RN-922")
async def test_a_developer_resumes_from_its_preserved_commit_with_its_diary(team):
    team.says["dev T1"] = [Say(PLAN, passing_test("T1"), call("terminal", command="echo once >> ran"))]
    await crash(team, "tool.result", "T1/dev", skip=2)

    assert (await team.finish()).outcome == "done"
    (note,) = notes(team.requests("dev T1")[1])
    unknown, plan, done = (note.index(part) for part in ("- terminal", "Goal: Count well", "- write_file"))
    assert note.index("No outcome was recorded") < unknown < plan < note.index("do not repeat") < done
    assert (team.folder / "ran").read_text() == "once\n"
    (preserved,) = await team.events("task.work_preserved")
    assert git(team.places.repository.bare, "show", "--format=", "--name-only", preserved.commit).split() == [
        "ran",
        "test_t1.py",
    ]
    assert await resumes(team) == [("develop", "T1")] and not await team.events("task.blocked")
    assert RESTARTED not in str(await team.events()), "the note is for that turn, and is no message of anyone's"


@pytest.mark.rule("RN-922")
async def test_a_developer_that_crashes_twice_is_blocked_with_its_work_kept(team):
    await crash(team, "tool.result", "T1/dev")
    await crash(team, "agent.replied", "T1/dev")
    asked = len(team.requests("dev T1"))

    (item,) = (await team.run()).inbox
    assert (item.kind, item.id) == ("blocked", "T1") and "one automatic resume" in item.detail
    assert len(team.requests("dev T1")) == asked and (await team.events("task.blocked"))[0].preserved

    await team.project.unblock("T1")
    await crash(team, "agent.replied", "T1/dev")
    assert (await team.finish()).outcome == "done", "the person's word gave the resume back"


@pytest.mark.rule("RN-920")
async def test_a_turn_resumes_once_and_then_waits_for_the_person(team):
    team.says["creative"] = [Say(rule("Things are counted")), Say("Lost."), Say("Lost again."), Say("Done.")]
    await crash(team, "agent.replied", skip=1)
    await crash(team, "agent.replied")
    assert notes(team.requests("creative")[-1])

    for _ in range(2):  # or a supervisor that restarts the run would pay for a crash loop
        (item,) = (await team.run()).inbox
        assert item.commands == ("continue creative",) and len(team.requests("creative")) == 3
    assert (await team.project.continue_turn("creative")).text.startswith("Done.")
    assert len(await team.events("artifact.business_rule")) == 1


@pytest.mark.rule("RN-920", "RN-922", "RN-923")
@pytest.mark.parametrize(
    ("thread", "command"), [("s1/po", "continue po"), ("T1/dev", 'unblock T1 "NOTE"'), ("T1/qa", "resume-gate T1")]
)
async def test_an_old_crash_waits_for_the_person(team, monkeypatch, thread, command):
    await crash(team, "agent.replied", thread)
    move_clock(monkeypatch, jobs, 901)

    (item,) = (await team.run()).inbox
    assert item.commands[0] == command and "15 minutes" in item.title + item.detail


async def test_a_message_takes_up_a_turn_however_long_ago_it_crashed(team, monkeypatch):
    await crash(team, "agent.replied")
    move_clock(monkeypatch, jobs, 86_400)

    assert (await team.project.chat("creative", "Are you there?")).ended
    assert team.told("creative")[-1].startswith("Are you there?") and not await team.events("work.failed")


@pytest.mark.rule("RN-923")
async def test_a_review_resumes_once_with_its_plan_and_resume_gate_gives_the_resume_back(team):
    team.says["qa T1"] = [Say(PLAN)]
    await crash(team, "agent.replied", "T1/qa", skip=1)
    with pytest.raises(Refusal, match="No review of T1 is parked"):
        await team.project.resume_gate("T1")
    await crash(team, "agent.replied", "T1/qa")
    assert "Goal: Count well" in notes(team.requests("qa T1")[-1])[0]

    (item,) = (await team.run()).inbox
    assert item.commands == ("resume-gate T1",) and len(team.requests("qa T1")) == 3

    await team.project.resume_gate("T1")
    await crash(team, "agent.replied", "T1/qa")
    assert (await team.finish()).outcome == "done"
    assert len(await team.events("pr.suite_ran")) == 1


async def test_clean_stops_spend_no_resume_and_never_expire(team, monkeypatch):
    for stop in range(3):
        with anyio.CancelScope() as scope:

            def cancel_in_the_turn(entry, scope=scope):
                if entry.thread == "T1/dev" and entry.event.type == "action.proposed":
                    scope.cancel()

            team.says["dev T1"] = [Say(call("terminal", command=f"sleep 60{stop}"))]
            await team.project.run(BRIEF, auto=True, on_event=cancel_in_the_turn)
        await team.restart()
    move_clock(monkeypatch, jobs, 86_400)

    assert (await team.finish()).outcome == "done"
    assert not await resumes(team) and not notes(team.requests("dev T1")[-1])


async def test_a_turn_that_had_stopped_for_an_approval_survives_a_crash_of_any_age(team, monkeypatch):
    team.permit(ask=["Terminal(echo)"])
    team.says["dev T1"] = [Say(passing_test("T1"), call("terminal", command="echo once >> ran"))]
    await team.plan_waits()
    await team.project.approve((await team.project.inbox())[0].id)
    await crash(team, "turn.paused", "T1/dev", after=True, during=team.project.run)
    move_clock(monkeypatch, jobs, 86_400)

    await team.project.approve((await team.project.inbox())[0].id)
    assert (await team.finish()).outcome == "done"
    assert (team.folder / "ran").read_text() == "once\n"


@pytest.mark.rule("RN-919")
async def test_a_pull_request_or_comment_that_a_crash_kept_out_of_the_log_is_not_made_again(team):
    await crash(team, "pr.opened")
    await crash(team, "pr.verdict_posted")

    assert (await team.finish()).outcome == "done"
    assert len(await team.host.list()) == 1
    assert [each.author for each in await team.host.comments(1)] == ["qa[bot]", "secops[bot]"]


@pytest.mark.rule("RN-919")
async def test_a_resume_never_starts_a_merge_and_finds_one_that_took_place(team):
    team.tasks = {"T1": "core", "T2": "api"}
    await team.run()
    await crash(team, "project.trunk_merged", during=partial(team.project.merge, "T1"))
    await crash(team, "work.began", after=True, during=partial(team.project.merge, "T2"))

    status = await team.run()
    assert [task.status for task in status.tasks] == ["done", "in_review"]
    assert sorted(pull.state for pull in await team.host.list()) == ["merged", "open"]
    assert "A crash came before it" in status.inbox[0].detail and (team.folder / "test_t1.py").exists()
    assert (await team.project.merge("T2")).merged


async def test_a_merge_of_a_proposal_that_crashed_is_settled_by_the_next_run(team):
    adr = call("propose_adr", title="Use SQLite", context="Why.", decision="It.", consequences="So.")
    team.says["architect"] = [Say(*team.architecture(), adr)]
    await team.plan_waits()
    await crash(team, "proposal.decided", during=partial(team.project.merge, "ADR1"))

    await team.project.run()
    assert (team.folder / "docs/adr/0001-use-sqlite.md").exists()
    assert (await team.events("action.settled"))[-1].outcome == "executed"
    assert len(await team.events("action.proposed")) == len(await team.events("action.settled")) + 1  # the plan waits


@pytest.mark.parametrize(
    "arguments",
    [
        ("crashes.py", "--store", "sqlite", "--kills", "8"),
        ("crashes.py", "--store", "postgres", "--kills", "8", "--seed", "2"),
        ("cluster.py", "--projects", "3", "--lease", "4"),
    ],
    ids=" ".join,
)
def test_a_short_form_of_the_benchmark_passes(arguments, request):
    needs_sandbox()
    if "sqlite" not in arguments:
        request.getfixturevalue("postgres_url")  # which skips where there is no server
    script, *options = arguments
    command = [sys.executable, Path(__file__).parents[3] / "benchmarks" / script, *options]
    ran = subprocess.run(command, capture_output=True, text=True, timeout=900)
    assert ran.returncode == 0 and "resumes by the person" in ran.stdout, ran.stderr
