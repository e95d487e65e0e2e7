"""A host that hands its jobs to workers. Each `Brabo` here has its own connections and state, as a process has."""

import threading
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial

import anyio
import pytest
from support import postgres
from support.crashing import crash
from support.team import BRIEF, MODEL, needs_sandbox, passing_test
from support.web import served

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.stores.postgres import PostgresStore
from brabo_app import Brabo, Refusal
from brabo_app.log.project import NEXT_FORMAT, stream_of
from brabo_app.testing import Say, call
from brabo_core.ports.queue import Job
from brabo_core.ports.store import NewRecord, StoreError

pytestmark = pytest.mark.anyio
postgres_url = postgres.postgres_url

PRICES = {MODEL: {"input": 0, "output": 10}}


@pytest.fixture
async def workers(team, postgres_url):
    await team.restart(store=postgres_url, queue="procrastinate", models=PRICES)

    @asynccontextmanager
    async def workers(count=1, **changes):
        settings = {name: team.settings[name] for name in ("home", "store", "queue", "models")} | changes
        with anyio.fail_after(240):
            async with AsyncExitStack() as stack, anyio.create_task_group() as tasks:
                for _ in range(count):
                    brabo, ready = await stack.enter_async_context(Brabo(**settings)), anyio.Event()
                    tasks.start_soon(partial(brabo.work, on_ready=ready.set))
                    await ready.wait()
                yield
                tasks.cancel_scope.cancel()

    return workers


async def test_the_hosts_code_is_the_same_as_on_one_machine(team, workers):
    team.permit(ask=["Terminal(echo)"])
    team.says["dev T1"] = [Say(passing_test("T1"), call("terminal", command="echo once >> ran"))]
    async with workers(2):
        await team.plan_waits()
        for _ in ("the plan", "the command"):
            await team.project.approve((await team.project.inbox())[0].id)
            await team.project.run()
        assert (await team.finish()).outcome == "done"

    assert (team.folder / "ran").read_text() == "once\n"
    assert "interrupted" not in {each.ending for each in await team.events("turn.ended")}


async def test_a_run_with_workers_finds_what_was_merged_on_the_git_host(team, workers):
    async with workers():
        (item,) = (await team.run()).inbox
        await team.host.merge(1, item.commit, "person")
        assert (await team.run()).outcome == "done"


async def test_a_worker_without_the_files_refuses_the_job_by_name(team, workers, tmp_path):
    async with workers(home=tmp_path / "elsewhere"):
        (item,) = (await team.project.run(BRIEF)).inbox
    assert "project_files_missing" in item.title and str(tmp_path / "elsewhere") in item.title
    assert not team.server.requests and not (tmp_path / "elsewhere").exists()

    async with workers():
        assert [item.kind for item in (await team.project.run()).inbox] == ["ready"]


async def test_a_project_that_cannot_be_read_stops_no_worker(team, workers, caplog):
    container = team.project._wiring.container
    newer = NewRecord(NEXT_FORMAT, "s1", "", "system", 1.0, b"{}")
    await container.store().append(stream_of("newer"), [newer], expected=0)
    await (queue := container.queue()).submit(Job("newer", "turn", "po"))
    await queue.aclose()

    async with workers():
        assert [item.kind for item in (await team.project.run(BRIEF)).inbox] == ["ready"]
    assert "newer was given up (store_too_new)" in caplog.text


async def test_a_worker_needs_a_shared_queue():
    async with Brabo() as brabo:
        with pytest.raises(Refusal, match="needs a queue that processes share"):
            await brabo.work()


@pytest.mark.parametrize("store", ["sqlite", "postgres"])
async def test_two_processes_never_drive_one_project(team, store, request):
    if store == "postgres":
        await team.restart(store=request.getfixturevalue("postgres_url"))
    started, outcomes = anyio.Event(), []

    async def second_run():
        await started.wait()
        words = team.command("run"), f"BRABO_STORE={team.settings.get('store', '')}"
        outcomes.append(await anyio.run_process(["env", words[1], *words[0]], check=False))
        tasks.cancel_scope.cancel()

    async with anyio.create_task_group() as tasks:
        tasks.start_soon(second_run)
        await team.project.run(BRIEF, wait=True, on_event=lambda _: started.set())
    assert outcomes[0].returncode == 1 and b"Another run is driving" in outcomes[0].stderr
    assert len(await team.events("run.started")) == 1


async def test_calls_in_different_processes_cannot_pass_a_cap_together(team):
    """Each call may cost, and does cost, most of what the cap leaves."""
    await team.restart(models=PRICES, budget_usd=0.1)
    await team.project.run(BRIEF)
    second_call = threading.Event()

    def dear(_):
        if len(team.requests("creative")) > asked + 1:
            second_call.set()
        second_call.wait(1.5)
        return Say("x" * 30_000)

    async def consult():
        async with Brabo(**team.settings) as brabo:
            await brabo.project(team.folder).consult("creative", "Go.")

    team.says["creative"], asked = [dear] * 3, len(team.requests("creative"))
    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(consult)

    status = await team.project.status()
    assert 70_000 < status.spend.usage.cost_micros <= 100_000 and "Raise the project" in str(status.inbox)


async def test_what_a_dead_process_had_reserved_holds_nobody_up(team):
    await team.restart(models=PRICES, budget_usd=0.1)
    await team.project.run(BRIEF)
    await crash(team, "model.called", during=partial(team.project.consult, "creative", "Go."))
    assert (await team.project._open()).state.recovery.reserved

    with anyio.fail_after(60):
        assert (await team.project.chat("creative", "And you?")).ended
    assert not (await team.project._open()).state.recovery.reserved


async def test_a_project_on_a_runner_is_worked_by_the_process_that_it_is_connected_to(team, workers, tmp_path):
    await team.restart(sandbox="runner")
    async with served(team) as site, Brabo(home=tmp_path / "laptop/home", sandbox="local") as laptop:
        ticket = await team.project.runner_ticket()
        with anyio.fail_after(120):
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(laptop.serve_runner, f"{site.url}/api/runner", ticket, tmp_path / "laptop/app")
                while not (await team.project._open(must_exist=False)).state.runners.joined:
                    await anyio.sleep(0.02)
                status = await team.project.run(BRIEF)  # with no worker at all
                tasks.cancel_scope.cancel()
    assert [item.kind for item in status.inbox] == ["ready"] and (tmp_path / "laptop/app/.git").exists()


async def test_a_run_does_not_stop_under_a_job_that_has_asked_and_has_yet_to_pause(team, workers, monkeypatch):
    append = PostgresStore.append

    async def slow_to_pause(self, stream, records, *, expected):
        await anyio.sleep(1 if any(each.type == "turn.paused" for each in records) else 0)
        await append(self, stream, records, expected=expected)

    monkeypatch.setattr(PostgresStore, "append", slow_to_pause)
    team.permit(ask=["Terminal(echo)"])
    team.says["dev T1"] = [Say(call("terminal", command="echo once"))]
    async with workers():
        await team.project.approve((await team.plan_waits()).inbox[0].id)
        await team.project.run()
    log = team.project.log(types=["turn.paused", "turn.ended", "work.ended", "run.stopped"])
    ends = [(each.event.type, each.thread or getattr(each.event, "subject", "")) async for each in log]
    # The Dev Lead's turn ends at about the same time, in either order.
    assert [type for type, subject in ends if subject.startswith("T1")] == ["turn.paused", "work.ended"]
    assert ends[-1][0] == "run.stopped"


async def test_a_process_that_lost_its_job_after_logging_a_command_does_not_start_it(team, postgres_url, monkeypatch):
    needs_sandbox()
    start = BubblewrapBroker.start

    async def taken_over_meanwhile(self, spec):
        await start(self, spec)
        if spec.name.endswith("dev-T1"):
            postgres.sql(postgres_url, "DELETE FROM brabo.locks RETURNING token")

    monkeypatch.setattr(BubblewrapBroker, "start", taken_over_meanwhile)
    await team.restart(store=postgres_url)
    team.says["dev T1"] = [Say(call("terminal", command="touch ~/ran"))]
    with pytest.raises(StoreError, match="another took over"):
        await team.run()
    assert "touch ~/ran" in str(await team.events("action.proposed"))
    assert not (team.places.sandbox_home / "ran").exists()
