"""The sandbox and the policy, as the person meets them."""

import subprocess

import anyio
import pytest
from support.team import BRIEF, needs_sandbox, passing_test, work

from brabo_app import Person, Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

ROUTE = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="None.")


def terminal(command):
    return call("terminal", command=command)


@pytest.mark.rule("RN-502")
async def test_with_the_sandbox_stopped_no_task_is_claimed_and_its_start_wakes_them(team):
    await team.plan_waits()
    await team.project.stop_sandbox()
    assert [item.id for item in (await team.run()).inbox] == ["sandbox"]
    assert not await team.events("task.claimed") and not team.requests("dev T1")

    with pytest.raises(Refusal, match="maintainer"):
        await team.project.start_sandbox(by=Person("someone", "developer"))
    await team.project.start_sandbox()
    assert (await team.finish()).outcome == "done"


@pytest.mark.rule("RN-502")
async def test_stopping_the_sandbox_ends_a_command_and_loses_no_work(team):
    async def stop_it():
        while not (team.places.repository.worktrees / "dev-core/begun").exists():
            await anyio.sleep(0.02)
        await team.project.stop_sandbox()

    team.says["dev T1"] = [Say(passing_test("T1"), terminal("echo once >> begun; sleep 600"))]
    with anyio.fail_after(60):
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(stop_it)
            assert [item.id for item in (await team.run()).inbox] == ["sandbox"]
    await team.project.start_sandbox()
    assert (await team.finish()).outcome == "done" and (team.folder / "begun").read_text() == "once\n"


@pytest.mark.rule("RN-566", "RN-906")
async def test_the_agents_are_refused_a_start_of_another_mode_and_no_network_for_a_stack_that_needs_it(team):
    needs_sandbox()
    module = {"name": "core", "responsibility": "Counts.", "stack": "Node with Express"}
    team.says["architect"] = [
        Say(call("create_module_map", modules=[module]), team.architecture()[-1], *team.architecture(), ROUTE)
    ]
    team.says["infra"] = [Say(call("container_start_via_runner"))]
    await team.plan_waits()

    assert "core (Node with Express) uses Node" in team.told("architect", "tool")[1]
    assert len(await team.events("artifact.project_image")) == 1
    assert "call propose_container_start instead" in team.told("infra", "tool")[0]
    assert not await team.events("action.proposed")


async def test_the_network_of_a_run_with_no_sandbox_is_no_grant_to_a_later_one(team):
    needs_sandbox()
    team.network = "egress"
    await team.restart(sandbox="local")
    await team.plan_waits()
    assert "run with no sandbox" in team.cli("sandbox").stdout

    await team.restart(sandbox="bubblewrap")
    assert "Let the sandbox reach the network" in [item.title for item in (await team.project.run()).inbox]
    assert (await team.project.sandbox()).frozen.network == "none"
    assert "egress, which is yours to grant" in team.cli("sandbox").stdout

    await team.run()
    shown = team.cli("sandbox").stdout
    assert "not limited" in shown and "python:3.12-slim" not in shown, "what bubblewrap does not apply is not claimed"


async def test_a_command_reaches_no_other_worktree(team):
    needs_sandbox()
    team.tasks, trees = {"T1": "core", "T2": "other"}, team.places.repository.worktrees
    await team.restart(max_developers=1)
    team.says["dev T2"] = work(passing_test("T2"), terminal(f"ls {trees}; mv {trees}/dev-other {trees}/dev-core"))
    await team.run()
    assert (trees / "dev-core/test_t1.py").exists()
    assert team.told("dev T2", "tool")[1].startswith("Exit 1.\ndev-other\nmv: ")


async def test_an_action_decided_at_once_from_several_processes_runs_once(team):
    team.permit(ask=["Terminal(echo)"])
    team.says["dev T1"] = [Say(terminal("echo once >> ran")), *work(passing_test("T1"))]
    (asked,) = (await team.run()).inbox

    with pytest.raises(Refusal, match="developer or above"):
        await team.project.approve(asked.id, by=Person("someone", "viewer"))
    deciders = [subprocess.Popen(team.command("approve", asked.id), stderr=subprocess.PIPE) for _ in range(3)]
    assert sorted(b"decided already" in each.communicate()[1] for each in deciders) == [False, True, True]
    await team.finish()
    assert (team.folder / "ran").read_text() == "once\n"
    assert [each.id for each in await team.events("action.decided")].count(asked.id) == 1


async def test_an_approval_is_for_that_call_alone_and_always_allow_for_that_command_alone(team):
    await team.restart(sandbox="local")
    team.permit(allow=[])
    commands = ["touch a", "touch a", "touch a", "touch a b", "sudo -V"]
    team.says["dev T1"] = [Say(terminal(command)) for command in commands]

    async def asked():
        (item,) = (await team.run()).inbox
        shown.append(item.detail)
        return item.id

    shown = []
    await team.project.approve(await asked())
    with pytest.raises(Refusal, match="maintainer"):
        await team.project.always_allow(id := await asked(), by=Person("someone", "developer"))
    assert await team.project.always_allow(id) == ["Terminal(touch a $)"]
    await team.project.deny(await asked(), "No.")
    with pytest.raises(Refusal, match="sudo always asks"):
        await team.project.always_allow(await asked())
    assert shown == ["touch a", "touch a", "touch a b", "sudo -V"]
    assert "sudo" not in team.places.permissions.read_text()


@pytest.mark.parametrize(
    ("arguments", "exit_code", "said"),
    [
        (["ls 2>&1 | head"], 0, "allow: it runs in the sandbox."),
        (["cd x && make", "--sandbox", "local"], 3, "ask: permissions.json does not allow `make`, and there is no"),
        (["CI=1 rm x", "--agent", "dev-core"], 1, "deny: permissions.json denies Terminal(rm)."),
    ],
)
def test_policy_check_explains_a_decision(team, arguments, exit_code, said):
    team.permit(allow=[], agents={"dev-*": {"deny": ["Terminal(rm)"]}})
    ran = team.cli("policy", "check", *arguments)
    assert ran.returncode == exit_code and ran.stdout.startswith(said)


async def test_a_permissions_file_that_is_a_link_to_nothing_does_not_read_as_empty(team, tmp_path):
    team.permit()
    team.places.permissions.unlink()
    team.places.permissions.symlink_to(tmp_path / "moved.json")
    with pytest.raises(Refusal, match="link to nothing"):
        await team.project.run(BRIEF)
