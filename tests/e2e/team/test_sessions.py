"""A session stays open while work waits, closes when it is idle, and opens again."""

from functools import partial

import anyio
import pytest
from support.crashing import crash, move_clock
from support.team import BRIEF, passing_test

from brabo_app import Refusal
from brabo_app.project import running
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

BLOCKED = Say(call("report_blocked", reason="Which things?"))
WORKFLOW = {"path": ".github/workflows/ci.yml", "content": "on: push\njobs:\n  test:\n    runs-on: ubuntu-24.04\n"}
ROUTE = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="None.")
COMPOSE = {"path": "compose.yaml", "content": "services:\n  app:\n    build: .\n"}
RUN = {
    "command": "docker compose up",
    "urls": [{"label": "App", "url": "http://localhost:8080", "kind": "web"}],
    "env_example": False,
}


@pytest.fixture
def closes(team, monkeypatch):
    async def closes(seconds):
        move_clock(monkeypatch, running, seconds)
        return await team.project.close_if_idle()

    return closes


async def test_only_a_host_that_sends_heartbeats_has_sessions_closed(team, closes):
    await team.project.run(BRIEF)
    assert not await closes(86_400)


async def test_a_conversation_holds_its_session_for_eight_hours(team, closes):
    await team.project.run(BRIEF)
    await team.project.heartbeat()

    assert not await closes(8 * 3600 - 60) and await closes(8 * 3600 + 1)
    assert (await team.project.status()).closed == "conversation_idle_timeout"


@pytest.mark.rule("RN-776", "RN-856")
async def test_a_task_that_waits_for_anyone_holds_its_session_without_limit(team, closes):
    team.says["dev T1"] = [BLOCKED]
    await team.run()
    await team.project.heartbeat()
    assert not await closes(86_400), "blocked"
    await team.project.unblock("T1")
    assert not await closes(86_400), "unblocked, and not yet claimed"
    await team.run()
    assert not await closes(86_400), "awaiting its merge"
    await team.project.reject("T1", "Again.")
    assert not await closes(86_400), "sent back"

    await team.finish()
    assert await closes(86_400 + 31)
    assert (await team.project.status()).closed == "heartbeat_timeout"


@pytest.mark.rule("RN-856")
async def test_a_task_that_cannot_be_claimed_yet_holds_its_session(team, closes):
    await team.plan_waits()
    await team.project.stop_sandbox()
    await team.project.approve((await team.project.inbox())[0].id)
    assert (await team.project.run()).tasks[0].status == "todo"
    await team.project.heartbeat()

    assert not await closes(86_400)


@pytest.mark.rule("RN-956")
async def test_a_closed_session_refuses_talk_and_its_agents_go_on_once_it_is_reopened(team):
    await team.project.run(BRIEF)
    with pytest.raises(Refusal, match="The session is open"):
        await team.project.reopen()
    await team.project.close()
    events = len(await team.events())
    with pytest.raises(Refusal, match="The session is closed"):
        await team.project.chat("creative", "Hello.")
    assert len(await team.events()) == events

    await team.restart()
    await team.project.reopen()
    assert (await team.events("session.reopened"))[0].closed_for == "closed_by_person"
    assert (await team.project.chat("creative", "Hello.")).text == "That is my part."
    await team.project.approve("ready")
    assert (await team.project.run()).stage == "plan"


@pytest.mark.rule("RN-856")
async def test_closing_blocks_a_task_that_nobody_is_at_and_it_is_claimed_again_before_any_other(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await crash(team, "tool.result", "T1/dev")
    await team.project.consult("po", "Anything?")

    await team.project.close()
    (blocked,) = await team.events("task.blocked")
    assert (blocked.task, blocked.origin, blocked.code) == ("T1", "policy", "session_closed") and blocked.preserved

    await team.project.unblock("T1")
    team.says["dev T1"] = [Say(call("terminal", command="test -e test_t1.py"), call("report_done", summary="Kept."))]
    status = await team.run()
    assert [each.task for each in await team.events("task.claimed")] == ["T1", "T1"]
    assert status.inbox[0].kind == "merge" and "Kept." in status.inbox[0].detail


async def test_closing_stops_a_developer_at_work_and_ends_the_run(team):
    team.says["dev T1"] = [Say(passing_test("T1"), call("terminal", command="sleep 600"))]
    with anyio.fail_after(120):
        async with anyio.create_task_group() as tasks:

            def close_in_the_command(entry):
                if getattr(getattr(entry.event, "effect", None), "target", "") == "sleep 600":
                    tasks.start_soon(team.project.close)

            status = await team.project.run(BRIEF, auto=True, wait=True, on_event=close_in_the_command)
    assert status.tasks[0].blocked and (await team.events("task.blocked"))[0].preserved


@pytest.mark.rule("RN-924")
async def test_a_correction_that_reaches_infra_in_mid_turn_outlives_a_crash_and_is_delivered_once(team):
    def proposal(title):
        files = [{"path": "Dockerfile", "content": f"FROM python:3.13-slim\n# {title}\n"}, COMPOSE]
        return Say(call("propose_infra_pr", files=files, run=RUN, title=title, summary="Runs it."))

    team.says["architect"] = [Say(*team.architecture(), ROUTE)]
    team.says["infra"] = [Say(call("delegate_workflows", request="Run unittest.")), proposal("First")]
    team.says["infra-workflows"] = [Say(call("emit_infra_delegation_result", files=[WORKFLOW]))]
    await team.plan_waits()
    await crash(team, "agent.replied", "s1/infra", during=partial(team.project.chat, "infra", "Which port?"))
    await team.project.reject("INFRA1", "Pin the image.")
    team.says["infra"] = [Say("8080."), Say("Lost."), proposal("Second"), Say("Done.")]
    await crash(team, "agent.replied", "s1/infra", skip=1, during=team.project.run)

    await team.project.run()
    said = [str(message["content"]) for message in team.requests("infra")[-1]["messages"]]
    (correction,) = [at for at, text in enumerate(said) if "Pin the image." in text]
    assert said.index("8080.") < correction, "after the turn that was resumed"
    assert "# Second" in await team.project.diff("INFRA1")
