"""Retries, the fallback model and the budgets."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

import anyio
import pytest
from support.agent import KEY, Status, Stream, agent_at, calling, events, failure, faulty, text

from brabo_app import Agent, Attachment, Code, Origin, Price, TurnFailed
from brabo_app.testing import ModelServer, ScriptedModel
from brabo_core.ports.llm import ProviderError
from brabo_core.turn.events import ModelCalled

pytestmark = pytest.mark.anyio


def look():
    return "seen"


@pytest.fixture
def waits(monkeypatch):
    asked = []

    async def sleep(seconds):
        asked.append(seconds)

    monkeypatch.setattr(anyio, "sleep", sleep)
    return asked


async def test_transient_failures_are_retried_as_the_server_asks(waits):
    answers = [Status(429, headers={"retry-after": "7"}), Status(503), text("done")]
    async with faulty(*answers, retry_delays=(1, 3)) as (agent, server):
        assert (await agent.run("go", session="s")).steps == 1
        assert [call.error for call in await events(agent, "s", ModelCalled)] == ["rate_limit", "upstream", ""]
    assert waits == [7, 3]
    assert server.requests[0] == server.requests[1] == server.requests[2]


@pytest.mark.parametrize(
    ("answer", "code", "attempts"),
    [
        (Status(401, f"Bad key {KEY}"), Code.AUTH, 1),
        (Status(402), Code.INSUFFICIENT_CREDIT, 1),
        (Status(404, "The model m does not exist"), Code.MODEL_NOT_FOUND, 1),
        (Status(429, headers={"retry-after": "3600"}), Code.RATE_LIMIT, 1),
        (Status(429), Code.RATE_LIMIT, 3),
        (Status(500), Code.UPSTREAM, 3),
    ],
)
async def test_a_failure_is_named_and_retried_only_if_that_can_help(answer, code, attempts):
    async with faulty(*[answer] * attempts, text("done")) as (agent, server):
        failed = await failure(agent.run("go", session="s"))
        assert (failed.origin, failed.code, len(server.requests)) == (Origin.INFRA, code, attempts)
        assert KEY not in repr(failed) + str(await agent.log("s"))
        assert (await agent.resume("s")).text == "done"
    assert server.requests[-1] == server.requests[0]


async def test_a_stalled_stream_times_out():
    async with faulty(text("Half", "hang"), stall_timeout=0.2, retry_delays=()) as (agent, _):
        assert (await failure(agent.run("go"))).code is Code.TIMEOUT


async def test_spent_credit_says_what_to_do():
    async with faulty(Status(402), language="pt") as (agent, _):
        assert "recarregue" in (await failure(agent.run("go"))).message


async def test_text_is_never_delivered_twice():
    seen = []
    async with faulty(text("Half", "die"), text("Whole"), fallback="openai-compatible:other") as (agent, server):
        failed = await failure(agent.run("go", on_text=seen.append))
    assert (seen, len(server.requests), failed.code) == (["Half"], 1, Code.CONNECTION)
    assert failed.result.usage.estimated


async def test_text_that_nobody_saw_is_asked_for_again():
    async with faulty(text("Half", "die"), text("Whole")) as (agent, _):
        assert (await agent.run("go")).text == "Whole"


async def test_the_fallback_takes_over_for_the_turn_and_no_tool_runs_again():
    answers = [calling("look"), *[Status(503)] * 3, calling("look"), text("done"), text("again")]
    async with faulty(*answers, tools=[look], fallback="openai-compatible:other") as (agent, server):
        assert (await agent.run("go", session="s")).steps == 3
        await agent.run("more", session="s")
        assert "fallback" in [getattr(event, "reason", "") for event in await events(agent, "s")]
    assert [request["model"] for request in server.requests] == ["m"] * 4 + ["other"] * 2 + ["m"]
    assert server.requests[4]["messages"] == server.requests[3]["messages"]


async def test_the_fallback_may_be_a_provider_and_covers_a_model_that_cannot_be_described():
    class Away(ScriptedModel):
        async def describe(self, model):
            raise ProviderError(Code.CONNECTION, "away")

    assert (await Agent(Away([]), fallback=ScriptedModel(["here"])).run("go")).text == "here"


async def test_the_budget_is_reserved_before_each_call():
    step = calling("look", usage={"prompt_tokens": 1000, "completion_tokens": 1000})
    options = {"tools": [look], "price": Price.usd(10, 100), "max_output_tokens": 1000, "budget_usd": 0.30}
    async with faulty(*[step] * 5, **options) as (agent, server):
        failed = await failure(agent.run("go"))
    assert (failed.origin, failed.code, len(server.requests)) == (Origin.POLICY, Code.BUDGET, 2)
    assert failed.result.usage.cost_micros == 220_000
    assert "$0.22 of the budget of $0.30" in failed.message


@pytest.mark.parametrize(("price", "code"), [(None, Code.UNKNOWN_PRICE), (Price.usd(1000, 1000), Code.BUDGET)])
async def test_a_budget_that_cannot_be_kept_makes_no_call(price, code):
    async with faulty(budget_usd=0.5, price=price) as (agent, server):
        assert ((await failure(agent.run("go"))).code, server.requests) == (code, [])


@pytest.mark.parametrize("reported", [None, {"prompt_tokens": 0, "completion_tokens": 0}])
async def test_a_server_that_reports_no_usage_is_estimated_not_free(reported):
    async with faulty(text("x" * 400, usage=reported), price=Price.usd(1, 1)) as (agent, _):
        usage = (await agent.run("y" * 400)).usage
    assert (usage.estimated, usage.input_tokens, usage.output_tokens, usage.cost_micros) == (True, 100, 100, 200)


TEN_CENTS_A_CALL = {"price": Price.usd(0, 100), "max_output_tokens": 1000}


async def outcome(run):
    try:
        return (await run).ending
    except TurnFailed as failed:
        return failed.code


async def test_fifty_runs_at_once_cannot_pass_the_total_budget():
    with ModelServer(lambda _: "x" * 4000) as server:
        async with agent_at(server, total_budget_usd=1.05, **TEN_CENTS_A_CALL) as agent:
            outcomes = await asyncio.gather(*(outcome(agent.run("go")) for _ in range(50)))
            failed = await failure(agent.run("go"))
    assert (outcomes.count("answered"), outcomes.count("budget"), len(server.requests)) == (10, 40, 10)
    assert "$1.00 of the total budget of $1.05" in failed.message


def test_runs_wait_for_the_calls_in_flight_in_whichever_event_loop():
    """There is room for one worst case at a time, and each call costs a hundredth of it."""
    with ModelServer(lambda _: "x" * 40) as server, ThreadPoolExecutor(8) as threads:
        agent = agent_at(server, total_budget_usd=0.1195, **TEN_CENTS_A_CALL)
        outcomes = list(threads.map(lambda _: asyncio.run(outcome(agent.run("go"))), range(24)))
    assert (outcomes.count("answered"), outcomes.count("budget")) == (20, 4)


async def test_cancelled_runs_give_back_what_they_held():
    async with faulty(text("", "hang"), text("done"), total_budget_usd=0.15, **TEN_CENTS_A_CALL) as (agent, server):
        async with anyio.create_task_group() as runs:
            runs.start_soon(agent.run, "in flight")
            await anyio.to_thread.run_sync(server.hanging.wait)
            runs.start_soon(agent.run, "waiting")
            await anyio.wait_all_tasks_blocked()
            runs.cancel_scope.cancel()
        assert (await agent.run("go")).text == "done"


async def test_both_budgets_hold_together_and_the_total_needs_a_price():
    async with faulty(budget_usd=0.05, total_budget_usd=9, **TEN_CENTS_A_CALL) as (agent, _):
        assert "of the budget of $0.05" in (await failure(agent.run("go"))).message
    async with faulty(total_budget_usd=9) as (agent, _):
        assert (await failure(agent.run("go"))).code is Code.UNKNOWN_PRICE


async def test_an_attachment_that_the_provider_cannot_take_is_named_and_does_not_spoil_its_session():
    async with faulty(text("done")) as (agent, server):
        failed = await failure(
            agent.run("go", session="s", attachments=[Attachment("a.zip", "application/zip", b"PK")])
        )
        assert (failed.origin, failed.code, server.requests) == (Origin.POLICY, Code.UNSUPPORTED_ATTACHMENT, [])
        assert "a.zip is application/zip" in failed.message and "image/png" in failed.message
        assert (await agent.run("without it", session="s")).text == "done"


async def test_a_stream_that_dies_in_its_tool_arguments_is_not_free():
    async with faulty(Stream(calling("look", '{"a": "' + "x" * 4000).deltas, "die"), text("Done.")) as (agent, _):
        await agent.run("Go.", session="s")
        failed, _ = await events(agent, "s", ModelCalled)
    assert failed.error and failed.usage.estimated and failed.usage.output_tokens >= 1000


async def test_the_catalogues_cost_is_kept_beside_the_providers():
    usage = {"prompt_tokens": 100, "completion_tokens": 10, "cost": 0.5}
    async with faulty(text("Done.", usage=usage), model="openrouter:m", price=Price.usd(1, 2)) as (agent, _):
        await agent.run("Go.", session="s")
        (called,) = await events(agent, "s", ModelCalled)
    assert (called.usage.cost_micros, called.catalogue_micros) == (500_000, 120)
