"""Running an agent: results, streams, typed output, sessions, and every way of calling it."""

import asyncio
import gc
import pickle
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import pytest
from support.agent import (
    KEY,
    PATIENCE,
    Stream,
    agent_at,
    calling,
    failure,
    faulty,
    refusal,
    results_in,
    scripted,
)

from brabo_app import Agent, Attachment, Code, Ending, ReasoningDelta, Refusal, TextDelta, Tool, ToolCall, ToolResult
from brabo_app.agent import sessions
from brabo_app.testing import ModelServer, Say, ScriptedModel, call

pytestmark = pytest.mark.anyio


def lookup(key: str):
    return key.upper()


def echo(request):
    """Two steps, so that runs have room to interleave."""
    last = request["messages"][-1]
    return call("lookup", key=last["content"]) if last["role"] == "user" else last["content"]


@dataclass
class Verdict:
    label: Literal["spam", "ham"]
    score: float


async def test_a_run_gives_its_text_usage_and_a_log_without_the_key():
    seen = []
    replies = [Say("Looking.\n", call("lookup", key="a")), "It is\nA."]
    async with scripted(*replies, tools=[lookup], instructions="Be brief.") as (agent, requests):
        result = await agent.run("go", on_text=seen.append)
        log = [entry.to_json() for entry in await agent.log(result.session)]
    assert (result.text, result.ending, result.steps, result.pending) == ("It is\nA.", Ending.ANSWERED, 2, None)
    assert "".join(seen) == "Looking.\nIt is\nA."
    assert result.usage.input_tokens > 0
    assert result.usage.cost_micros is None
    assert requests[0]["messages"][0] == {"role": "system", "content": "Be brief."}
    step = ["model.called", "agent.replied"]
    assert [entry["type"] for entry in log] == ["turn.started", *step, "tool.result", *step, "turn.ended"]
    assert KEY not in str(log)


async def test_a_stream_is_typed_events_and_then_the_result():
    replies = [calling("lookup", '{"key": "a"}'), Stream([{"reasoning": "Hm."}, {"content": "A"}])]
    async with faulty(*replies, tools=[lookup]) as (agent, _):
        *streamed, result = [event async for event in agent.stream("go")]
    assert streamed[:2] == [ToolCall("call_0", "lookup", '{"key": "a"}'), ToolResult("call_0", "lookup", "A")]
    assert set(streamed[2:]) == {ReasoningDelta("Hm."), TextDelta("A")}
    assert result.text == "A"


async def test_a_failed_stream_raises_and_the_failure_can_be_pickled():
    async def drain():
        return [event async for event in agent.stream("go")]

    async with scripted("") as (agent, _):
        copy = pickle.loads(pickle.dumps(await failure(drain())))
    assert (copy.code, copy.origin, copy.result.ending) == ("empty_reply", "model", Ending.FAILED)


async def test_a_callback_that_raises_fails_the_turn_by_name():
    async with scripted("hello") as (agent, _):
        failed = await failure(agent.run("go", on_text=lambda _: 1 / 0))
    assert (failed.origin, failed.code) == ("code", Code.INTERNAL)
    assert "Traceback" in failed.detail


async def test_typed_output_is_checked_and_retried():
    replies = [
        "It is spam.",
        call("final_answer", label="junk", score=1),
        call("final_answer", label="spam", score="1"),
    ]
    async with scripted(*replies) as (agent, requests):
        result = await agent.run("go", output=Verdict)
        assert (await agent.resume(result.session, output=Verdict)).output == result.output
    assert (result.output, result.ending) == (Verdict("spam", 1.0), Ending.FINISHED)
    assert "final_answer" in requests[1]["messages"][-1]["content"]
    assert 'must be one of ["spam", "ham"]' in results_in(requests[2])[0]


@pytest.mark.parametrize("reply", ["text", call("final_answer", label="junk", score=1)])
async def test_typed_output_gives_up_after_three_attempts(reply):
    async with scripted(*[reply] * 4, output=Verdict) as (agent, requests):
        assert ((await failure(agent.run("go"))).code, len(requests)) == (Code.INVALID_OUTPUT, 3)


@pytest.mark.parametrize(
    ("hint", "sent", "expected"),
    [
        (bool, False, False),
        (Annotated[int, {"minimum": 1}], "2", 2),
        (list[Verdict], [{"label": "ham", "score": 0}], [Verdict("ham", 0)]),
        (Verdict | None, None, None),
    ],
)
async def test_output_need_not_be_a_class(hint, sent, expected):
    async with scripted(call("final_answer", value=sent)) as (agent, _):
        assert (await agent.run("go", output=hint)).output == expected


async def test_no_call_runs_after_the_final_answer():
    ran, reply = [], Say(call("final_answer", value=1), call("t"))
    async with scripted(reply, "next", tools=[Tool.of(lambda: ran.append(1), name="t")]) as (agent, requests):
        await agent.run("go", session="s", output=int)
        await agent.run("more", session="s")
    assert (ran, len(results_in(requests[1]))) == ([], 2)


async def test_attachments_are_read_from_paths(tmp_path):
    (tmp_path / "notes.txt").write_text("remember")
    (tmp_path / "blob").write_text("?")
    async with scripted("read") as (agent, requests):
        assert await refusal(agent.run("go", attachments=[tmp_path / "absent.txt"])) == "attachment_unreadable"
        assert await refusal(agent.run("go", attachments=[tmp_path / "blob"])) == "attachment_type_unknown"
        huge = Attachment("a.txt", "text/plain", bytes(20_000_001))
        assert await refusal(agent.run("go", attachments=[huge])) == "attachment_too_large"
        await agent.run("go", attachments=[tmp_path / "notes.txt"])
    assert "remember" in requests[0]["messages"][0]["content"]


async def test_an_attachment_that_the_provider_cannot_take_costs_nothing():
    async with scripted("fine") as (agent, _):
        failed = await failure(agent.run("go", session="s", attachments=[Attachment("a.mp4", "video/mp4", b"")]))
        assert (await agent.run("without it", session="s")).text == "fine"
    assert ("a.mp4" in failed.message, failed.result.usage.tokens) == (True, 0)


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"max_steps": 0}, "max_steps"),
        ({"budget_usd": float("nan")}, "budget_usd"),
        ({"budget_usd": "1"}, "budget_usd"),
        ({"total_budget_usd": 0}, "total_budget_usd"),
        ({"max_output_tokens": 100.5}, "max_output_tokens must be a whole number"),
        ({"price": (1, 2)}, "Price.usd"),
        ({"instructions": lambda: "hi"}, "instructions"),
        ({"store": ""}, "A store is a URL"),
        ({"store": Path("a.db")}, "store is a URL"),
        ({"api_key": "k"}, "already has its own"),
        ({"fallback": "gpt"}, "PROVIDER:MODEL"),
        ({"fallback": ["a:b"]}, "or a Provider"),
        ({"output": threading.Thread}, "output: Thread"),
    ],
)
def test_a_bad_option_is_named_at_once(options, told):
    with pytest.raises((TypeError, ValueError, Refusal), match=told):
        Agent(ScriptedModel([]), **options)


async def test_a_bad_call_is_refused_before_the_model_is_asked():
    agent = Agent(model := ScriptedModel([]))
    assert await refusal(agent.run(" ")) == "empty_message"
    assert await refusal(agent.run("go", session="")) == "invalid_session"
    assert await refusal(agent.resume("never")) == "unknown_session"
    with pytest.raises(TypeError, match="Unknown option 'deps'"):
        await agent.run("go", deps=1)
    with pytest.raises(TypeError, match="cannot be async"):
        await agent.run("go", on_text=asyncio.sleep)
    with pytest.raises(TypeError, match="takes no on_text"):
        agent.stream("go", on_text=print)
    assert model.requests == []


def assert_turns_are_whole(history, runs):
    turns = [history[at : at + 4] for at in range(0, len(history), 4)]
    assert [turn[3].text for turn in turns] == [turn[0].text.upper() for turn in turns]
    assert len(turns) == runs


@pytest.fixture(params=["memory", "sqlite"])
def echoing(request, tmp_path):
    with ModelServer(echo) as server:
        yield agent_at(
            server, tools=[lookup], store=f"sqlite:///{tmp_path}/a.db" if request.param == "sqlite" else None
        )


async def test_concurrent_runs_keep_apart_and_those_on_one_session_take_turns(echoing):
    async with echoing as agent:
        results = await asyncio.gather(*(agent.run(f"k{n}", session="s" if n % 2 else None) for n in range(20)))
        assert [result.text for result in results] == [f"K{n}" for n in range(20)]
        assert_turns_are_whole(await agent.history("s"), 10)


def test_successive_event_loops_need_no_async_with(echoing):
    assert [asyncio.run(echoing.run(key, session="s")).text for key in "abc"] == ["A", "B", "C"]
    assert_turns_are_whole(asyncio.run(echoing.history("s")), 3)


@pytest.mark.parametrize("own_loops", [False, True])
def test_many_threads_share_an_agent_and_a_session(echoing, own_loops):
    def run(key):
        return asyncio.run(echoing.run(key, session="s")) if own_loops else echoing.run_sync(key, session="s")

    with echoing, ThreadPoolExecutor(8) as threads:
        assert [result.text for result in threads.map(run, "abcdefgh", timeout=PATIENCE)] == list("ABCDEFGH")
        assert_turns_are_whole(echoing.sync(echoing.history, "s"), 8)


async def test_run_sync_inside_a_running_loop_and_inside_a_tool(echoing):
    outer = Agent(ScriptedModel([call("ask"), "done"]), tools=[Tool.of(lambda: echoing.run_sync("b").text, name="ask")])
    assert echoing.run_sync("a").text == "A"
    assert (await outer.history((await outer.run("go")).session))[2].text == "B"
    assert (await echoing.run("c")).text == "C"


def test_an_agent_that_is_dropped_leaves_no_thread():
    before = set(threading.enumerate())
    for _ in range(5):
        assert Agent(ScriptedModel(["hi"])).run_sync("go").text == "hi"
    deadline = time.monotonic() + PATIENCE
    while (left := set(threading.enumerate()) - before) and time.monotonic() < deadline:
        gc.collect()
        time.sleep(0.01)
    assert not left


def test_an_agent_nobody_closes_closes_its_provider_with_the_loop():
    from brabo_adapters.hooks import hookimpl

    closed = []

    class Closing(ScriptedModel):
        async def aclose(self):
            closed.append(self)

    class Plugin:
        @hookimpl
        def brabo_providers(self):
            return {"closing": lambda endpoint: Closing(["hi"])}

    agent = Agent("closing:m", plugins=[Plugin()])
    assert [(asyncio.run(agent.run("go")).text, len(closed)) for _ in range(2)] == [("hi", 1), ("hi", 2)]


async def test_with_no_store_old_unnamed_sessions_are_forgotten_unless_they_wait(monkeypatch):
    monkeypatch.setattr(sessions, "KEPT_UNNAMED_SESSIONS", 2)
    agent = Agent(ScriptedModel([call("lookup", key="a"), *"12345"]), tools=[Tool.of(lookup, needs_approval=True)])
    waiting, oldest, *_, latest = [(await agent.run("go")).session for _ in range(6)]
    assert await refusal(agent.history(oldest)) == "session_forgotten"
    assert await agent.pending(waiting)
    assert await agent.history(latest)
