"""A project whose files are only on the runner's machine: the host in one process, `brabo runner` in another."""

import json
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, contextmanager

import anyio
import httpx
import pytest
from support.team import BRIEF, MODEL, git, needs_sandbox, passing_test, work
from support.web import PATIENCE, as_, code, served

from brabo_app import InfraError, Person, Refusal
from brabo_app.demo import replies
from brabo_app.testing import ModelServer, Say, call
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.sandbox import runners
from brabo_core.sandbox.lifecycle import SandboxStopped

pytestmark = pytest.mark.anyio

BRABO = [sys.executable, "-m", "brabo_app"]


@pytest.fixture
def laptop(tmp_path):
    needs_sandbox()
    return tmp_path / "laptop"


@contextmanager
def process(*arguments, **variables):
    options = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*BRABO, *map(str, arguments)], env=os.environ | variables, **options) as started:
        try:
            yield started
        finally:
            started.kill()


def runner(laptop, url, ticket, *options):
    arguments = ("runner", url, "--dir", laptop / "app", "--sandbox", "bubblewrap", *options)
    return process(*arguments, BRABO_HOME=str(laptop / "home"), BRABO_RUNNER_TICKET=ticket)


async def line(started):
    with anyio.fail_after(PATIENCE):
        return await anyio.to_thread.run_sync(started.stdout.readline, abandon_on_cancel=True)


async def until(condition):
    with anyio.fail_after(PATIENCE):
        while not (found := await condition()):
            await anyio.sleep(0.02)
    return found


class Host:
    def __init__(self, team, site, laptop):
        self.team, self.site, self.laptop, self.url = team, site, laptop, f"{site.url}/api/runner"

    async def connected(self):
        return (await self.team.project.sandbox()).runner

    @asynccontextmanager
    async def joined(self, *options):
        with runner(self.laptop, self.url, await self.site.post("runner/tickets", "developer"), *options) as started:
            assert "Serving" in await line(started)
            await until(self.connected)
            yield started
        await self.left()

    async def left(self):
        async def gone():
            return not await self.connected()

        await until(gone)

    async def refusal(self, ticket):
        with pytest.raises(Refusal) as caught, anyio.fail_after(PATIENCE):
            async with type(self.team._brabo)(home=self.laptop / "second", sandbox="local") as brabo:
                await brabo.serve_runner(self.url, ticket, self.laptop / "other")
        return caught.value.code


@pytest.fixture
async def host(team, laptop):
    await team.restart(sandbox="runner")
    async with served(team) as site:
        yield Host(team, site, laptop)


def test_the_demos_project_goes_from_brief_to_merge_with_no_file_on_the_host(laptop, tmp_path):
    folder, home = tmp_path / "host/notes", {"BRABO_HOME": str(tmp_path / "host/home")}
    with ModelServer(replies.reply_to) as model, httpx.Client(timeout=PATIENCE, trust_env=False) as client:
        settings = ("--sandbox", "runner", "--model", MODEL, "--base-url", model.url, "--dir", folder)
        with process("serve", "--port", "0", *settings, **home) as host:
            api, _, token = (host.stdout.readline().split()[-1] for _ in range(3))
            client.base_url, client.headers["authorization"] = api, f"Bearer {token}"
            assert code(client.post("run", json={"brief": replies.BRIEF}))[1] == "runner_offline"
            ticket = subprocess.check_output([*BRABO, "ticket", "--dir", folder], env=os.environ | home, text=True)

            url = api.replace("projects/notes", "runner")
            with runner(laptop, url, ticket, "--mirror", laptop / "mirror") as dialled:
                assert "Serving" in dialled.stdout.readline()
                assert client.post("run", json={"brief": replies.BRIEF, "auto": True}).is_success
                deadline = time.monotonic() + 2 * PATIENCE
                while client.get("run").json()["going"] and time.monotonic() < deadline:
                    for item in client.get("inbox").json():
                        assert item["kind"] == "merge", item
                        client.post(f"tasks/{item['id']}/merge", json={"commit": item["commit"]})
                    time.sleep(0.1)
                assert client.get("status").json()["outcome"] == "done"
                dialled.send_signal(signal.SIGINT)
                assert (dialled.wait(PATIENCE), dialled.stdout.read()) == (0, "")
            host.send_signal(signal.SIGINT)
            assert host.wait(PATIENCE) == 0 and host.stdout.read().strip().endswith("/api/runner")

    for copy in ("app", "mirror"):
        assert "len(text) > MAX_LENGTH" in (laptop / copy / "notes_store/__init__.py").read_text()
        assert (laptop / copy / "notes_api/__main__.py").exists()
    assert git(laptop / "app", "status", "--porcelain") == ""
    assert list((tmp_path / "host").iterdir()) == [tmp_path / "host/home"]
    assert not [path for path in (tmp_path / "host").rglob("*") if path.suffix in (".py", ".git", ".md")]


@pytest.mark.rule("RN-419")
async def test_a_ticket_is_for_one_join_of_one_project_and_a_second_runner_is_refused(team, host, monkeypatch):
    assert code(await host.site.api.post("runner/tickets", headers=as_("viewer"))) == (403, "forbidden")
    ticket, other = (
        await team.project.runner_ticket(),
        await team._brabo.project(team.home.parent / "b").runner_ticket(),
    )
    assert await host.refusal(f"{ticket.partition('.')[0]}.{other.partition('.')[2]}") == "invalid_ticket"
    await (await team.project._open(must_exist=False)).record(runners.issue(f"{ticket}old", "p", time.time() - 601))
    assert await host.refusal(f"{ticket}old") == "invalid_ticket"

    with runner(host.laptop, host.url, ticket) as first:
        await until(host.connected)
        assert await host.refusal(ticket) == "invalid_ticket"
        assert await host.refusal(await team.project.runner_ticket()) == "runner_already_connected"

        await team.project.revoke_runner()
        said = await anyio.to_thread.run_sync(first.stdout.read)
        assert first.wait(PATIENCE) == 1 and "ask for a new one" in said
    secret = ticket.partition(".")[2].encode()
    assert not any(secret in path.read_bytes() for path in team.home.rglob("*") if path.is_file())


@pytest.mark.rule("RN-419")
async def test_a_project_whose_files_are_on_the_host_gives_no_ticket(team):
    await team.plan_waits()
    ran = team.cli("ticket")
    assert ran.returncode == 1 and "a runner needs runner" in ran.stderr


@pytest.mark.rule("RN-420")
async def test_a_command_cut_by_a_lost_runner_is_not_sent_again_and_the_work_waits_for_it(team, host):
    async def begun():
        return list(host.laptop.glob("home-work/runner/*/trees/*/begun"))

    team.says["dev T1"] = [Say(call("terminal", command="echo once >> begun; sleep 600")), *work(passing_test("T1"))]
    async with host.joined():
        await host.site.post("run", brief=BRIEF, auto=True)
        await until(begun)

    assert [item.id for item in await team.project.inbox()] == ["runner"]
    async with host.joined():
        await host.site.waits_for("merge")
        assert (await team.project.merge("T1")).merged
    assert (host.laptop / "app/begun").read_text() == "once\n"
    (cut,) = [each for each in await team.events("action.settled") if each.outcome != "executed"]
    assert cut.outcome == "failed" and "connection was lost" in cut.detail
    assert not await team.events("task.blocked")


@pytest.mark.rule("RN-566")
async def test_infra_is_sent_to_the_runners_tool_which_does_not_undo_the_persons_stop(team, host):
    route = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="None.")
    team.says["architect"] = [Say(*team.architecture(), route)]
    elect = call("propose_container_start", image="python:3.13-slim", rationale="It is newer.")
    async with host.joined():
        await team.plan_waits()
        wrong, right = await team.tools_say("infra", elect, start := call("container_start_via_runner"))
        assert "call container_start_via_runner instead" in wrong and "The runner starts it" in right
        await (await team.project._open()).record(SandboxStopped())
        assert "only they start it again" in (await team.tools_say("infra", start))[0]
    assert len(await team.events("artifact.project_image")) == 1 and not await team.events("sandbox.wanted")


@pytest.mark.rule("RN-1027")
async def test_the_folder_advances_when_the_runner_is_back(team, host):
    mine = host.laptop / "app/test_t1.py"
    async with host.joined():
        await team.run()
        mine.write_text("mine")
        merge = await team.project.merge("T1")
        assert merge.merged and "untracked_conflict" in merge.problem and mine.read_text() == "mine"
    mine.unlink()

    async def advanced():
        return mine.exists()

    async with host.joined():
        await until(advanced)
        assert "unittest" in mine.read_text()


@pytest.mark.rule("RN-420")
async def test_a_runner_that_comes_back_with_no_sandbox_gets_nothing_that_was_judged_for_one(team, host):
    ran = host.laptop / "ran"
    command = Effect(ActionKind.TERMINAL, f"touch {ran}")
    async with host.joined() as first:
        await team.plan_waits()
        wired = team.project._team(await team.project._open())
        await wired.machine.make_folder(folder := wired.places.work / "place")
        with pytest.raises(InfraError, match="not judged for that"):
            async with wired.effects.perform("swapped", command):
                first.kill()
                await host.left()
                async with host.joined("--sandbox", "local"), wired.sandbox.instance("dev-T1", folder) as shell:
                    await team.project.start_sandbox()
                    await wired.log.refresh()
                    await shell(command.target, 10)

    async with host.joined("--sandbox", "local"):
        (asked,) = (await team.run()).inbox
        assert "there is no sandbox" in asked.title
        checked = await anyio.to_thread.run_sync(team.cli, "policy", "check", "ls", "--json")
        assert json.loads(checked.stdout)["verdict"] == "ask"
    assert not ran.exists()


@pytest.mark.rule("RN-420", "RN-514")
async def test_the_terminal_is_its_owners_alone_and_is_logged_without_what_is_typed(team, host):
    async def refusal(by):
        with pytest.raises((Refusal, InfraError)) as caught:
            async with team.project.terminal(by=by):
                pass
        return caught.value.code

    owner = Person("developer", "developer")
    assert await refusal(owner) == "runner_offline"
    async with host.joined():
        assert await refusal(owner) == "missing_capability"
        await team.plan_waits()
    async with host.joined("--terminal"):
        assert await refusal("someone else") == await refusal(Person("developer", "viewer")) == "forbidden"
        async with team.project.terminal(by=owner) as terminal:
            await terminal.write(b"echo typed$((6 * 7)); exit\n")
            seen = b""
            while data := await terminal.read():
                seen += data
    log = [entry async for entry in team.project.log()]
    audit = [(entry.event.type, entry.actor) for entry in log if entry.event.type.startswith("terminal.")]
    assert audit == [("terminal.session_started", "developer"), ("terminal.session_ended", "developer")]
    assert b"typed42" in seen and "typed42" not in str(log)
