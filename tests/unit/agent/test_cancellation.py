"""Cancellation of every kind, at any moment, leaves a valid history and a closed connection."""

import asyncio
import itertools
from contextlib import aclosing, suppress

import anyio
import pytest
from support.agent import PATIENCE, assert_paired, events, faulty, text

from brabo_adapters.stores.sqlite import SqliteStore
from brabo_app import Agent, Ending, Tool
from brabo_app.testing import Say, ScriptedModel, call
from brabo_core.turn.events import ModelCalled, ToolAnswered, TurnEnded

pytestmark = pytest.mark.anyio


class Canceller:
    """Runs a coroutine, which `cancel` stops in one of the three ways."""

    def __init__(self, way):
        self._way = way

    async def run(self, coroutine):
        """Whether it was cancelled."""
        if self._way == "scope":
            with anyio.CancelScope() as scope:
                self.cancel = scope.cancel
                await coroutine
            return scope.cancelled_caught
        if self._way == "timeout":
            with suppress(TimeoutError):
                async with asyncio.timeout(None) as timeout:
                    self.cancel = lambda: timeout.reschedule(0)
                    await coroutine
            return timeout.expired()
        task = asyncio.create_task(coroutine)
        self.cancel = task.cancel
        with suppress(asyncio.CancelledError):
            await task
        return task.cancelled()


@pytest.fixture(params=["task", "timeout", "scope"])
def canceller(request):
    return Canceller(request.param)


async def test_mid_stream_the_connection_closes_and_the_call_is_metered(canceller, tmp_path):
    async with faulty(text("Half", "hang"), text("Whole"), store=f"sqlite:///{tmp_path}/a.db") as (agent, server):
        assert await canceller.run(agent.run("go", session="s", on_text=lambda _: canceller.cancel()))
        assert await anyio.to_thread.run_sync(server.left.wait, PATIENCE)
        *_, called, ended = await events(agent, "s")
        assert (called.error, called.usage.estimated, ended.ending) == ("interrupted", True, Ending.INTERRUPTED)
        assert (await agent.resume("s")).text == "Whole"


@pytest.mark.parametrize("closed", [True, False])
async def test_leaving_a_stream_cancels_its_run(closed):
    async with faulty(text("Half", "hang"), text("Whole")) as (agent, server):
        if closed:
            async with aclosing(agent.stream("go", session="s")) as stream:
                await anext(stream)
        else:
            async for _ in agent.stream("go", session="s"):
                break
        assert await anyio.to_thread.run_sync(server.left.wait, PATIENCE)
        assert (await agent.resume("s")).text == "Whole"


@pytest.mark.parametrize(("read_only", "outcomes"), [(False, ["unknown", "not_run"]), (True, ["unknown", "unknown"])])
async def test_during_tools_each_call_gets_an_honest_result(canceller, read_only, outcomes):
    running = []

    async def slow():
        running.append(1)
        if len(running) == 1 + read_only:
            canceller.cancel()
        try:
            await anyio.sleep_forever()
        finally:
            running.pop()

    agent = Agent(ScriptedModel([Say(call("slow"), call("slow")), "done"]), tools=[Tool.of(slow, read_only=read_only)])
    assert await canceller.run(agent.run("go", session="s"))
    assert ([each.outcome for each in await events(agent, "s", ToolAnswered)], running) == (outcomes, [])
    assert (await agent.resume("s")).text == "done"


async def test_a_tool_that_finished_keeps_its_result(canceller):
    async def pay():
        canceller.cancel()
        return "paid"

    agent = Agent(ScriptedModel([call("pay"), "done"]), tools=[pay])
    assert await canceller.run(agent.run("go", session="s"))
    assert [each.text for each in await events(agent, "s", ToolAnswered)] == ["paid"]


class Watched(SqliteStore):
    before_write = staticmethod(lambda: None)

    async def append(self, stream, records, *, expected):
        self.before_write()
        await super().append(stream, records, expected=expected)


def busy_agent(store, effects):
    async def write():
        effects.append("write")
        await anyio.sleep(0)

    async def read():
        await anyio.sleep(0)

    def script(messages):
        effects.append("model")
        return Say(call("read"), call("read"), call("write"), call("write")) if len(messages) == 1 else "done"

    return Agent(ScriptedModel(script), tools=[write, Tool.of(read, read_only=True)], store=store)


async def assert_sound(agent, session, effects):
    log = await events(agent, session)
    assert not log or isinstance(log[-1], TurnEnded)
    assert_paired(await agent.history(session))
    writes = [each.outcome for each in log if isinstance(each, ToolAnswered) and each.tool == "write"]
    assert writes.count("done") + writes.count("unknown") == effects.count("write")
    assert sum(isinstance(each, ModelCalled) for each in log) >= effects.count("model")
    assert (await agent.run("again", session=session)).ending is Ending.ANSWERED


async def test_during_each_store_write_nothing_new_starts(canceller, tmp_path):
    store, effects = Watched(f"sqlite:///{tmp_path}/a.db"), []
    agent = busy_agent(store, effects)
    for moment in range(6):
        effects.clear()

        def before_write(writes=itertools.count(-moment)):  # noqa: B008
            if next(writes) == 0:
                effects.append("cancel")
                canceller.cancel()

        store.before_write = before_write
        assert await canceller.run(agent.run("go", session=str(moment)))
        assert effects[-1] == "cancel"
        await assert_sound(agent, str(moment), effects)
    await store.aclose()


@pytest.mark.parametrize("durable", [False, True])
async def test_at_every_turn_of_the_event_loop(canceller, durable, tmp_path):
    effects, cancelled = [], 0

    async def cancel_after(turns):
        for _ in range(turns):
            await asyncio.sleep(0)
        canceller.cancel()

    async with busy_agent(f"sqlite:///{tmp_path}/a.db" if durable else None, effects) as agent:
        for moment in range(25):
            effects.clear()
            timer = asyncio.create_task(cancel_after(moment * moment if durable else moment))
            cancelled += await canceller.run(agent.run("go", session=str(moment)))
            timer.cancel()
            await assert_sound(agent, str(moment), effects)
    assert cancelled
