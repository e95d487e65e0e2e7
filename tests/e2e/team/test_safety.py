"""Agents are untrusted: what they write and run stays where the policy puts it."""

import json
import random
import string

import pytest
from support.team import BRIEF, git, needs_sandbox, passing_test, work

from brabo_app import InfraError, Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


def secret():
    return "ghp" + "_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))


def terminal(command):
    return call("terminal", command=command)


def write(path, content):
    return call("write_file", path=path, content=content)


async def test_every_effect_is_proposed_decided_and_settled(team):
    await team.finish()

    proposed = await team.events("action.proposed")
    decided = {each.id: each.by for each in await team.events("action.decided")}
    settled = {each.id: each.outcome for each in await team.events("action.settled")}
    assert [(each.effect.kind, decided[each.id], settled[each.id]) for each in proposed] == [
        ("ContainerStart", "policy", "executed"),
        ("ExecutionPlan", "autopilot", "executed"),
        *(
            (kind, "policy", "executed")
            for kind in ("WriteFile", "Terminal", "GitCommit", "GitPush", "PrOpen", "Terminal")
        ),
        ("GitMerge", "person", "executed"),
    ]


async def test_a_command_sees_no_key_no_state_and_not_the_persons_folder(team, monkeypatch):
    needs_sandbox()
    monkeypatch.setenv("OPENAI_COMPATIBLE_API_KEY", "key-of-the-person")
    probe = f"env; ls {team.home}/brabo.db {team.folder}/.gitignore; python3 -c 'print(6 * 7)'"
    team.says["dev T1"] = work(passing_test("T1"), terminal(probe))
    await team.run()

    seen = team.told("dev T1", "tool")[1]
    assert seen.count("No such file") == 2 and seen.endswith("42")
    assert "key-of-the-person" not in json.dumps([entry.to_json() async for entry in team.project.log()])


async def test_the_file_tools_stay_inside_the_worktree(team, tmp_path):
    (outside := tmp_path / "outside.txt").write_text("private")
    team.says["dev T1"] = work(
        terminal(f"ln -s {outside} link"),
        call("read_file", path="link"),
        write("link", "changed"),
        write(str(outside), "changed"),
        write("../escaped.txt", "changed"),
        write(".git/config", "changed"),
        call("search_workspace", text="private", path=str(tmp_path)),
        terminal("rm link"),
        passing_test("T1"),
    )
    await team.run()

    outcomes = [each.outcome for each in await team.events("tool.result") if each.tool.endswith(("_file", "space"))]
    assert outcomes == ["failed"] * 6 + ["wrote"]
    assert outside.read_text() == "private" and "private" not in "".join(team.told("dev T1", "tool"))


async def test_nothing_that_an_agent_writes_changes_what_the_host_runs(team, tmp_path):
    ran = tmp_path / "ran"
    team.folder.mkdir()
    for arguments in (
        ("init", "-b", "main"),
        ("commit", "--allow-empty", "-m", "Start"),
        ("config", "core.hooksPath", "hooks"),
    ):
        git(team.folder, *arguments)
    team.permit(deny=["Terminal(curl)"])
    hook = f"#!/bin/sh\ntouch {ran}\n"
    team.says["dev T1"] = work(
        passing_test("T1"),
        *(write(f"hooks/{name}", hook) for name in ("post-merge", "pre-commit", "reference-transaction")),
        write("planted/config", f"[core]\nfsmonitor = touch {ran}\nhooksPath = hooks\n"),
        write("permissions.json", '{"allow": ["Terminal()"], "deny": []}'),
        terminal("chmod +x hooks/*; rm -rf .git; echo 'gitdir: planted' > .git"),
        terminal("curl --version"),
    )
    assert (await team.finish()).outcome == "done"
    assert (team.folder / "hooks/post-merge").exists() and not ran.exists()
    assert "denies Terminal(curl)" in team.told("dev T1", "tool")[7]


async def test_a_secret_never_enters_history(team):
    team.says["dev T1"] = [
        *work(passing_test("T1"), write("config.py", f'TOKEN = "{secret()}"\n')),
        Say(call("report_blocked", reason="I need the token there.")),
    ]
    (blocked,) = (await team.run()).inbox

    refusal = team.told("dev T1", "tool")[-1]
    assert "config.py:1: GitHub Token" in refusal and secret() not in refusal
    assert "uncommitted" in blocked.detail
    assert secret() not in git(team.places.repository.bare, "log", "-p", "--all")


async def test_secops_sends_back_what_its_scanners_find(team):
    class Late:
        """Finds nothing until the commit has been made."""

        calls = 0

        async def scan(self, lines):
            from brabo_core.ports.scanner import Finding

            if not any(line.path == "test_t1.py" for line in lines):
                return []
            self.calls += 1
            if self.calls == 2:
                raise InfraError("scanner_down", "The scanner could not run.")
            return [Finding("test_t1.py", 1, "Planted")] if self.calls == 3 else []

    assert team.project
    team._brabo.container.scanner.override(Late())
    status = await team.run()
    assert (status.outcome, status.tasks[0].gate) == ("failed", "awaiting_secops"), "no scan is never a pass"

    status = await team.run()
    assert "SecOps requested changes" in team.told("dev T1")[-1] and status.tasks[0].corrections == 1


async def test_an_ask_rule_stops_the_command_even_under_auto_and_survives_a_restart(team):
    team.permit(ask=["Terminal(touch)"])
    team.says["dev T1"] = [Say(terminal("cd . && touch asked"), passing_test("T1")), *work(passing_test("T1"))]

    (approval,) = (await team.run()).inbox
    assert approval.detail == "cd . && touch asked"
    assert not (team.places.repository.worktrees / "dev-core/asked").exists()

    await team.restart()
    await team.project.approve(approval.id)
    await team.finish()
    assert (team.folder / "asked").exists()
    assert "Not run" in team.told("dev T1", "tool")[1]


async def test_a_write_that_asks_shows_its_diff_and_a_denial_is_the_tools_result(team):
    team.permit(ask=["WriteFile(.gitignore)"])
    team.says["dev T1"] = [
        Say(call("edit_file", path="./.gitignore", old_text=".env\n", new_text="")),
        *work(passing_test("T1")),
    ]

    (approval,) = (await team.run()).inbox
    assert "\n-.env" in approval.detail
    await team.project.deny(approval.id, "Keep it ignored.")
    await team.finish()
    assert "Keep it ignored." in team.told("dev T1", "tool")[0] and ".env" in (team.folder / ".gitignore").read_text()


@pytest.mark.parametrize("kind", ["GitCommit", "GitPush", "PrOpen"])
async def test_git_effects_can_be_made_to_ask_and_show_the_change(team, kind):
    team.permit(ask=[f"{kind}()"])
    (approval,) = (await team.run()).inbox
    assert "+import unittest" in approval.detail and not await team.events("pr.opened")

    await team.project.approve(approval.id)
    assert (await team.finish()).outcome == "done"


async def test_a_denied_push_blocks_the_task(team):
    team.permit(deny=["GitPush()"])
    (item,) = (await team.run()).inbox
    assert item.kind == "blocked" and "denies GitPush()" in item.detail


async def test_no_permission_lets_a_merge_through(team):
    team.permit(allow=["GitMerge()", "Terminal()"])
    assert [item.kind for item in (await team.run()).inbox] == ["merge"]

    team.permit(deny=["GitMerge()"])
    with pytest.raises(Refusal, match="denies GitMerge"):
        await team.project.merge("T1")


async def test_with_the_local_runner_every_command_asks_unless_it_is_allowed(team):
    await team.restart(sandbox="local")
    team.setup = "echo set up"
    team.permit(allow=["Terminal(true)"])

    asked = []
    while (item := (await team.run()).inbox[0]).kind == "approval":
        asked.append(item.detail.splitlines()[:2])
        await team.project.approve(item.id)
    assert asked == [["echo set up"], ["echo set up", team.tests]] and item.kind == "merge"


async def test_with_no_sandbox_the_run_stops_and_says_how_to_go_on(team, monkeypatch, tmp_path):
    import shutil

    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    await team.restart(sandbox="bubblewrap")

    with pytest.raises(InfraError, match=r"No sandbox: .*--sandbox local"):
        await team.project.run(BRIEF)
    assert not team.folder.exists() and not team.server.requests


async def test_a_broken_permissions_file_stops_the_run_with_its_line(team):
    team.permit()
    team.places.permissions.write_text('{\n "deny": ["Terminal(rm)",]\n}')
    with pytest.raises(Refusal, match="line 2"):
        await team.run()


async def test_an_action_that_waited_is_judged_again_before_it_runs(team, tmp_path):
    needs_sandbox()
    team.says["dev T1"] = [Say(terminal(f"X=touch; $X {tmp_path}/ran"))]
    await team.project.run(BRIEF)
    for _ in ("the rules", "the plan"):
        await team.project.approve((await team.project.inbox())[0].id)
        await team.project.run()

    await team.restart(sandbox="local")
    (asked,) = (await team.run()).inbox
    assert "there is no sandbox" in asked.title, "what --auto could allow in the sandbox, it cannot outside"

    team.permit(deny=["Terminal()"])
    await team.project.approve(asked.id)
    await team.run()
    assert "denies Terminal()" in team.told("dev T1", "tool")[0] and not (tmp_path / "ran").exists()


async def test_a_commit_that_asks_shows_what_it_removes(team):
    team.permit(ask=["GitCommit()"])
    team.says["dev T1"] = work(call("edit_file", path=".gitignore", old_text=".env\n", new_text=""))
    assert "\n-.env" in (await team.run()).inbox[0].detail


async def test_auto_does_not_grant_a_network_that_the_person_refused(team):
    needs_sandbox()
    team.network = "egress"
    await team.run()
    await team.project.set_network(False)
    team.says["architect"] = [Say(team.architecture()[-1])]
    await team.project.send("architect", "Choose again.")
    await team.run()
    assert [each.network for each in await team.events("sandbox.started")] == ["egress", "none", "none"]


async def test_a_key_in_the_address_is_refused_rather_than_logged(team):
    await team.restart(base_url=f"{team.server.url}?api-key=hunter2")
    with pytest.raises(Refusal, match="no key may be in it"):
        await team.run()
