"""The whole team on a real Docker daemon."""

import json

import pytest
from attrs import evolve
from support.team import BRIEF, needs_sandbox, passing_test, work

from brabo_app import Refusal
from brabo_app.testing import Say, call
from brabo_core.planning.infra import App, Run, RunInstructions, RunUrl
from brabo_core.ports.broker import Network, SandboxSpec, Service
from brabo_core.sandbox import lifecycle

pytest_plugins = ["support.docker"]
pytestmark = pytest.mark.anyio

IMAGE, NEWER = "python:3.12-slim", "python:3.13-slim"
PORT = 18080
RUN = Run("docker compose up", (RunUrl("App", f"http://localhost:{PORT}", "web"),), env_example=False)
ECHO = """
import socket
server = socket.create_server(("", 5432))
while True:
    server.accept()[0].sendall(b"the database")
"""
ASK = "import socket; print(socket.create_connection(('db', 5432)).recv(99))"


@pytest.fixture
def team(team, docker, dockerd, python_image):
    """The image that the Architect chooses is there, so nothing is pulled."""
    if not dockerd.api.get(f"/images/{IMAGE}/json").is_success:
        dockerd.python_with(IMAGE, "ENV WHERE=first")
        dockerd.python_with(NEWER, "ENV WHERE=second")
    team.settings.pop("sandbox", None)
    return team


def terminal(command):
    return call("terminal", command=command)


def names(dockerd):
    return sorted(each["Names"][0] for each in dockerd.containers())


async def declare(team, **changes):
    """As Infra would, but a service's image needs no digest, which only a registry gives."""
    await team.project.run(BRIEF)
    await (await team.project._open()).record(RunInstructions(1, evolve(RUN, **changes), 0))


@pytest.mark.rule("RN-492")
async def test_by_default_a_project_goes_from_brief_to_merge_in_its_image(team, dockerd):
    mounts = []

    def look(_):
        mounts.extend(mount["Destination"] for each in dockerd.containers() for mount in each["Mounts"])
        return Say(call("report_done", summary="Done."))

    team.says["dev T1"] = [Say(passing_test("T1"), terminal("echo $WHERE; pwd")), look]
    assert (await team.finish()).outcome == "done" and (team.folder / "test_t1.py").exists()

    worktree = team.places.repository.worktrees / "dev-core"
    assert team.told("dev T1", "tool")[1].split() == ["Exit", "0.", "first", str(worktree)]
    assert sorted(mounts) == [str(team.places.sandbox_home), str(worktree)]
    assert f"in the image {IMAGE}" in team.told("dev T1", "system")[0]
    assert (await team.project.sandbox()).mode == "docker" and names(dockerd) == []


async def test_where_docker_does_not_answer_the_default_is_bubblewrap(team, monkeypatch, tmp_path):
    needs_sandbox()
    monkeypatch.setenv("DOCKER_HOST", f"unix://{tmp_path}/nothing.sock")
    await team.project.run(BRIEF)
    assert (await team.project.sandbox()).mode == "bubblewrap"


@pytest.mark.rule("RN-492", "RN-502")
async def test_a_container_killed_from_outside_is_a_failed_result_and_never_the_host(team, dockerd, tmp_path):
    def kill(_):
        dockerd.clear()
        return Say(terminal(f"touch {tmp_path}/ran ran"))

    team.says["dev T1"] = [Say(terminal("true")), kill, Say(call("report_blocked", reason="No sandbox."))]
    (blocked,) = (await team.run()).inbox

    failed = [each for each in await team.events("tool.result") if each.tool == "terminal"][1]
    assert (failed.outcome, failed.origin) == ("failed", "infra") and "is not running" in team.told("dev T1", "tool")[1]
    assert not list(tmp_path.rglob("ran"))

    await team.project.unblock(blocked.id, "It is back.")
    assert (await team.finish()).outcome == "done"


@pytest.mark.rule("RN-902")
async def test_only_recreating_it_applies_a_newer_image(team):
    async def where():
        team.says["dev T1"] = work(passing_test("T1", f"pass  # {len(team.server.requests)}"), terminal("echo $WHERE"))
        await team.project.reject("T1", "Again.")
        await team.run()
        return [text for text in team.told("dev T1", "tool") if text.startswith("Exit 0.\n")][-1].split()[-1]

    await team.run()
    choice = call("choose_project_image", image=NEWER, network="none", rationale="It is newer.")
    (told,) = await team.tools_say("architect", choice)
    assert "keeps its image until the person recreates it" in told

    assert team.cli("sandbox", "stop").returncode == 0
    shown = team.cli("sandbox", "start").stdout
    assert "`brabo sandbox recreate` applies it" in shown and await where() == "first"

    view = json.loads(team.cli("sandbox", "recreate", "--json").stdout)
    assert (view["state"], view["frozen"]["image"], view["outdated"]) == ("running", NEWER, [])
    assert await where() == "second"


async def test_an_image_that_cannot_be_had_fails_before_any_task_is_claimed(team, dockerd):
    missing = call("choose_project_image", image="localhost:1/none:1", network="none", rationale="It is not there.")
    team.says["architect"] = [Say(*team.architecture()[:-1], missing)]
    (failure,) = (await team.run()).inbox
    assert "image_unavailable" in failure.title and not await team.events("task.claimed") and names(dockerd) == []

    await team.tools_say("architect", team.architecture()[-1])
    assert (await team.finish()).outcome == "done"


@pytest.mark.rule("RN-940")
async def test_qa_has_an_instance_of_its_own_with_the_services_and_it_is_always_removed(team, dockerd):
    database = dockerd.python_with("localhost/database:echo", "EXPOSE 5432")
    await declare(team, qa_services=(Service("db", database, {"PROGRAM": ECHO}),))
    ask, during = terminal(f'python3 -c "{ASK}"'), []

    def fail(_):
        during.extend(names(dockerd))
        return Say(call("no_such_tool"))

    team.says["dev T1"] = work(passing_test("T1", ASK), ask)
    team.says["qa T1"] = [Say(ask), fail, fail, fail]
    status = await team.run()

    assert "the database" not in team.told("dev T1", "tool")[1], "a developer has no services"
    assert "the database" in team.told("qa T1", "tool")[0] and not team.told("dev T1")[1:], "and the suite was green"
    assert during and all("qa-T1" in name for name in during)
    assert status.tasks[0].gate == "awaiting_qa" and names(dockerd) == []


@pytest.mark.rule("RN-940")
async def test_a_service_that_does_not_start_ends_the_gate_as_infra_and_spends_no_correction(team, dockerd):
    database = dockerd.python_with("localhost/database:echo", "EXPOSE 5432")
    await declare(team, qa_services=(Service("db", database, {"PROGRAM": "exit(3)"}),))
    status = await team.run()
    assert "origin infra, service_failed" in status.inbox[0].title
    assert status.tasks[0].corrections == 0 and not team.requests("qa T1") and names(dockerd) == []


@pytest.mark.rule("RN-940")
async def test_a_run_sweeps_its_own_orphans_and_leaves_what_is_in_use(team, docker, tmp_path):
    await team.plan_waits()
    own = team.places.project
    kept = [f"{own}-2-qa-T1", f"{own}-qa-T8"]
    for name in (*kept, f"{own}-qa-T7", f"{own}-trial", f"{own}-app"):
        await docker.start(SandboxSpec(name, IMAGE, Network.NONE, folders=(tmp_path / "folder",)))

    async with team._brabo.container.store().hold(f"{own}/T8"):
        await team.project.run()
    assert await docker.names(own) == kept
    assert len((await team.events("sandbox.orphans_removed"))[0].names) == 3


@pytest.mark.rule("RN-1028")
async def test_the_app_restarts_once_for_a_burst_of_merges_and_is_on_loopback_only(team, dockerd, monkeypatch):
    def listing():
        with dockerd.socket() as client:
            client.connect(("127.0.0.1", PORT))
            client.sendall(b"GET / HTTP/1.0\r\n\r\n")
            return client.makefile().read()

    monkeypatch.setattr(lifecycle, "APP_RESTART_DELAY", 1)
    monkeypatch.setattr("brabo_app.work.lifecycle.APP_WATCH_SECONDS", 2)
    monkeypatch.setattr("brabo_app.work.review.probe_for", no_probe := lambda *_: None)
    monkeypatch.setattr("brabo_core.flow.gates.probe_for", no_probe)
    team.tasks, team.network = {"T1": "core", "T2": "other"}, "egress"
    await declare(team, app=App("python3 -m http.server $PORT", 8000))
    await team.run()
    assert not await team.events("app.restart")

    for task in team.tasks:
        assert (await team.project.merge(task)).merged
    await team.run()
    assert [each.outcome for each in await team.events("app.restart")] == ["running"]
    assert "test_t1.py" in listing() and "test_t2.py" in listing()
    (app,) = dockerd.containers()
    assert [(port["IP"], port["PublicPort"]) for port in app["Ports"]] == [("127.0.0.1", PORT)]
    assert (await team.project.sandbox()).app_urls == [f"http://localhost:{PORT}"]

    await team.project.stop_sandbox()
    assert names(dockerd) == []
    with pytest.raises(Refusal, match="no sandbox to stop"):
        await team.project.stop_sandbox()
    await team.project.start_sandbox()
    assert "test_t1.py" in listing()

    await team.project.set_network(False)
    assert (await team.project.sandbox()).app.outcome == "no_network" and names(dockerd) == []


@pytest.mark.rule("RN-1028")
async def test_an_app_that_exits_is_told_by_its_code_and_never_by_its_output(team, dockerd):
    team.network = "egress"
    await team.run()
    run = evolve(RUN, app=App("echo hunter$((1 + 1)); exit 7", 8000))
    await (await team.project._open()).record(RunInstructions(1, run, 0))

    ran = team.cli("sandbox", "restart-app")
    assert ran.returncode == 1 and "app exited (7)" in ran.stdout and names(dockerd) == []
    assert "hunter2" not in team.cli("log", "--json").stdout
