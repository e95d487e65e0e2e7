"""`brabo task` on a repository that exists, here and on a real git host."""

import json

import anyio
import pytest
from support.delivery import commit, existing, rounds, task_command, unit_test, waiting, write
from support.hosts.gitea import gitea  # noqa: F401
from support.team import TESTS, git, needs_sandbox, passing_test, rejection, work

from brabo_app import Refusal

pytestmark = pytest.mark.anyio

GREEN = {"test_old.py": unit_test()}
RED = {"test_old.py": unit_test("self.fail('it was always so')")}


async def test_from_the_command_line_two_changes_reach_the_default_branch_and_uncommitted_work_stays(team):
    existing(team, {"Makefile": f"test:\n\t{TESTS} -p 'check*.py'\n", "check_old.py": unit_test()})
    (team.folder / "Makefile").write_text("mine\n")
    (team.folder / "notes.txt").write_text("mine\n")

    first = task_command(team, "Count things")
    assert first.returncode == 3 and "From Makefile" in first.stdout, first.stderr
    assert task_command(team, "Count more").returncode == 3
    assert "notes.txt" not in team.told("dev T1")[0] and not team.requests("creative")
    listed = json.loads(team.cli("prs", "--json").stdout)
    assert [(each["id"], each["state"]) for each in listed] == [("T1", "awaiting_user"), ("T2", "awaiting_user")]
    assert "+++ b/test_t2.py" in team.cli("diff", "2").stdout

    merged = team.cli("merge", "--all")
    assert merged.returncode == 0 and merged.stdout.count("dirty_tree") == 2
    assert (team.folder / "Makefile").read_text() == "mine\n"

    git(team.folder, "restore", "Makefile")
    assert team.cli("run").returncode == 0
    assert git(team.folder, "branch") == "* develop" and git(team.folder, "status", "--porcelain") == "?? notes.txt"
    assert (team.folder / "test_t1.py").exists() and (team.folder / "test_t2.py").exists()


async def test_a_folder_that_is_no_repository_is_refused_untouched(team):
    with pytest.raises(Refusal, match="not a git repository's root"):
        await team.project.task("Count things")
    assert not team.folder.exists()


async def test_with_no_suite_the_person_is_asked_for_the_command_and_then_decides(team):
    existing(team, {"README": "Prose.\n"})
    (question,) = (await team.project.task("Count things", auto=True)).inbox
    assert "Which command runs this project's tests?" in question.title and not team.server.requests

    await team.project.answer(question.id, "none")
    (waiver,) = (await team.project.run(auto=True)).inbox
    assert "no test command" in waiver.detail and not team.requests("qa T1")

    await team.project.approve(waiver.id)
    status = await team.project.run()
    assert "you waived them" in status.inbox[0].detail and status.tasks[0].corrections == 0


async def test_the_trunks_own_failures_go_to_the_person_and_spend_no_correction(team):
    existing(team, RED)
    team.says["dev T1"] = rounds(passing_test("T1", "1 / 0"), passing_test("T1"), write("test_old.py", unit_test()))
    status = await team.project.task("Count things", test=TESTS)
    (waiver,) = status.inbox
    assert [each.result.status for each in await team.events("pr.suite_ran")] == ["red", "inherited"]
    assert "it was always so" in waiver.detail and status.tasks[0].corrections == 1
    assert len(await team.events("project.trunk_tested")) == 1

    await team.project.deny(waiver.id, "Mend it too.")
    status = await team.project.run()
    assert "Mend it too." in team.told("dev T1")[-1]
    assert waiting(status) == [("merge", "T1")] and status.tasks[0].corrections == 1


async def test_wrong_commands_are_put_right_by_repeating_the_task(team):
    existing(team, GREEN)
    (waiver,) = (await team.project.task("Count things", test=TESTS, setup="exit 7", auto=True)).inbox
    assert "exited 7" in waiver.detail and "--setup" in waiver.detail

    status = await team.project.task("Count things", test=TESTS, setup="")
    assert waiting(status) == [("merge", "T1")] and len(await team.events("pr.opened")) == 1


@pytest.mark.parametrize("waived", [True, False])
async def test_a_trunk_that_turned_red_is_the_persons_to_decide_at_the_merge(team, waived):
    existing(team, GREEN)
    await team.project.task("Count things", test=TESTS)
    commit(team, {"test_old.py": unit_test("import time; self.fail(time.time())")})
    assert not (await team.project.merge("T1")).merged

    (waiver,) = await team.project.inbox()
    await (team.project.approve if waived else team.project.deny)(waiver.id)
    team.says["dev T1"] = work(write("test_old.py", unit_test()))
    status = await team.project.run()
    assert waiting(status) == ([] if waived else [("merge", "T1")]) and not status.tasks[0].corrections
    assert (team.folder / "test_t1.py").exists() == waived
    assert ("The tests must pass." in team.told("dev T1")[-1]) != waived


async def test_merging_all_goes_on_past_one_that_is_refused(team):
    existing(team, GREEN)
    await team.project.task("Count things", test=TESTS)
    await team.project.task("Count more")
    team.permit(deny=["GitMerge(brabo/t1-count-things)"])
    assert [each.merged for each in await team.project.merge_all()] == [False, True]


async def test_a_whole_team_on_gitea_with_the_merge_made_on_its_site(team, gitea):  # noqa: F811
    hosted = gitea.create()
    await team.restart(git_host="gitea", git_remote=hosted.url, git_token=hosted.token, host_poll_seconds=0.2)
    team.tasks, team.says["qa T1"] = {"T1": "core", "T2": "core"}, [rejection("Test the empty case.")]
    (item,) = (await team.run()).inbox
    assert f"{hosted.url}/pulls/1" in item.detail
    qa, approved, secops = (each["body"] for each in hosted.call("GET", "/issues/1/comments"))
    assert "qa[bot]" in qa and "Test the empty case." in qa and "QA approved" in approved and "secops[bot]" in secops

    with anyio.fail_after(120):
        async with anyio.create_task_group() as running:
            running.start_soon(lambda: team.project.run(auto=True, wait=True))
            await anyio.to_thread.run_sync(hosted.merge, 1, "squash")
            async for entry in team.project.log(types=["pr.gate_changed"], follow=True):
                if (entry.event.task, entry.event.gate) == ("T2", "awaiting_user"):
                    break
            assert (await team.project.merge("T2")).merged

    assert [each.on_host for each in await team.events("project.trunk_merged")] == [True, False]
    assert git(team.folder, "rev-parse", "HEAD") == hosted.head() and (team.folder / "test_t2.py").exists()
    kept = [path for root in team.folder.parent.iterdir() for path in root.rglob("*") if path.is_file()]
    assert not [path for path in kept if hosted.token.encode() in path.read_bytes()]


async def test_on_a_git_host_a_push_asks_and_a_pull_request_closed_there_drops_its_task(team, gitea):  # noqa: F811
    existing(team, GREEN)
    hosted = gitea.create()
    await team.restart(git_host="gitea", git_remote=hosted.url, git_token=hosted.token)
    team.says["dev T1"] = work(passing_test("T1"))
    status = await team.project.task("Count things", test=TESTS)
    for asked in ("Push", "Open a pull request"):
        assert status.inbox[0].title.startswith(asked) and "test_t1.py" in status.inbox[0].detail
        await team.project.approve(status.inbox[0].id)
        status = await team.project.run()
    assert waiting(status) == [("merge", "T1")] and hosted.call("GET", "/pulls/1")["base"]["ref"] == "develop"

    hosted.call("PATCH", "/pulls/1", {"state": "closed"})
    assert [task.status for task in (await team.project.run()).tasks] == ["cancelled"]


async def test_the_network_is_no_longer_asked_for_once_the_setup_that_needed_it_is_gone(team):
    needs_sandbox()
    existing(team, GREEN)
    (asked,) = (await team.project.task("Count things")).inbox
    assert asked.action == "Network" and "pytest" in asked.detail
    assert waiting(await team.project.task("Count things", test=TESTS, setup="")) == [("merge", "T1")]
