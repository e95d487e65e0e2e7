"""Stopping is not crashing, and neither loses anything."""

import signal
import subprocess

import anyio
import pytest
from support.team import BRIEF, git, passing_test

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

SLOW_COMMAND = call("terminal", command="echo once >> ran; sleep 600")


async def until(condition):
    with anyio.fail_after(60):
        while not condition():
            await anyio.sleep(0.02)


def command_has_begun(team):
    return (team.places.repository.worktrees / "dev-core/ran").exists


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
async def test_a_run_stopped_in_a_command_goes_on_and_does_not_run_it_again(team, stop):
    team.says["dev T1"] = [Say(passing_test("T1"), SLOW_COMMAND), Say(call("terminal", command="true"))]
    with subprocess.Popen(team.command(*team.run_arguments(), "--auto"), stdout=subprocess.PIPE, text=True) as run:
        await until(command_has_begun(team))
        run.send_signal(stop)
        output = run.communicate(timeout=60)[0]

    clean = stop != signal.SIGKILL
    assert (run.returncode == 130 and "Go on with: brabo run" in output) is clean
    assert [each.reason for each in await team.events("run.stopped")] == ["interrupted"] * clean
    assert (await team.finish()).outcome == "done"
    assert "outcome is unknown" in team.told("dev T1", "tool")[1]
    assert (team.folder / "ran").read_text() == "once\n" and (team.folder / "test_t1.py").exists()
    assert len(await team.events("action.proposed")) == len(await team.events("action.settled"))


async def test_a_run_cancelled_after_every_few_events_still_delivers_the_same(team):
    team.tasks, team.depends, stops = {"T1": "core", "T2": "api"}, {"api": ["core"]}, 0
    await team.project.run(BRIEF)

    while (status := await team.project.status()).outcome != "done":
        assert stops < 200 and all(item.kind in ("merge", "ready", "approval") for item in status.inbox), status.inbox
        if status.inbox and status.inbox[0].kind == "merge":
            await team.project.merge(status.inbox[0].id)
        stops += 1
        with anyio.CancelScope() as scope:

            def stop_soon(entry, scope=scope):
                if entry.event.type.startswith(("task.", "pr.", "handoff", "plan", "sandbox", "repository")):
                    scope.cancel()

            await team.project.run(auto=True, on_event=stop_soon)
        await team.restart()

    assert stops > 10
    assert [each.number for each in await team.events("pr.opened")] == [1, 2]
    assert git(team.folder, "ls-files").split() == [".gitignore", "test_t1.py", "test_t2.py"]


async def test_a_waiting_run_notices_decisions_from_another_process(team):
    async def decide():
        for kind, words in (("ready", ["approve"]), ("approval", ["approve"]), ("merge", ["merge"])):
            while [item.kind for item in await team.project.inbox()] != [kind]:
                await anyio.sleep(0.02)
            if kind == "merge":
                assert "Another run is driving" in (await anyio.to_thread.run_sync(team.cli, "run")).stderr
            assert (await anyio.to_thread.run_sync(team.cli, *words)).returncode == 0

    await team.project.run(BRIEF)
    with anyio.fail_after(120):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(decide)
            assert (await team.project.run(wait=True)).outcome == "done"


async def test_cancelling_a_task_stops_its_running_command(team):
    team.says["dev T1"] = [Say(SLOW_COMMAND)]

    async def cancel():
        await until(command_has_begun(team))
        await team.project.cancel("T1")

    with anyio.fail_after(60):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(cancel)
            status = await team.run()
    assert status.outcome == "done" and status.tasks[0].status == "cancelled"


@pytest.mark.parametrize("who", ["po", "dev T1", "qa T1"])
async def test_a_provider_failure_waits_for_the_person_and_the_next_run_goes_on(team, who):
    team.says[who] = [lambda _: 1 / 0]

    status = await team.run()
    assert status.outcome == "failed" and "origin infra" in status.inbox[0].title
    assert len(team.requests(who)) == 1

    status = await team.finish()
    assert status.outcome == "done" and status.tasks[0].corrections == 0


async def test_the_state_is_the_same_from_its_checkpoint_as_from_the_log(team):
    team.says["qa T1"] = [Say(call("emit_qa_verdict", verdict="changes_requested", summary="No.", items=["Mend it."]))]
    await team.restart(budget_usd=9, models={"openai-compatible:scripted": {"input": 1, "output": 1}})
    await team.run()
    live = (await team.project._open()).state

    await team.restart()
    restored = await team.project._open()
    assert restored.journal.checkpointed == restored.journal.position and restored.state == live

    await restored.store.save_checkpoint(restored.journal.stream, b"not a checkpoint")
    await team.restart()
    assert (await team.project._open()).state == live


async def test_a_folder_with_no_project_is_a_named_refusal(team):
    with pytest.raises(Refusal, match="There is no project"):
        await team.project.run()
    assert not (team.home / "brabo.db").exists()


async def test_an_interrupted_merge_is_not_taken_up_by_a_run_and_can_be_asked_for_again(team):
    team.tasks = {"T1": "core", "T2": "api"}
    team.tests += "; test ! -e ~/slow || { touch ~/begun; sleep 600; }"
    await team.run()
    await team.project.merge("T1")
    (slow := team.places.sandbox_home / "slow").touch()
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(team.project.merge, "T2")
        await until(slow.with_name("begun").exists)
        tasks.cancel_scope.cancel()
    slow.unlink()

    (item,) = (await team.run()).inbox
    assert item.kind == "merge" and "It was interrupted" in item.detail
    assert (await team.project.merge("T2")).merged
