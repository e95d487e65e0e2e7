import pytest
from support.agent import Status, assert_paired, calling, events, failure, faulty, text

from brabo_app import Agent, Code, record_plan
from brabo_app.testing import Say, ScriptedModel, call
from brabo_core.ports.llm import ProviderError
from brabo_core.turn.events import Compacted, ModelCalled
from brabo_core.turn.messages import UserMessage

pytestmark = pytest.mark.anyio
TOO_LONG = Status(400, "This model's maximum context length is 8192 tokens.")


def read(page: int = 0):
    return f"page {page} " + "x" * 1500


def worker(steps, summarise=lambda material: "what happened"):
    plan = call("record_plan", goal="Read it all", steps=[{"text": "Read"}])
    lines = iter(["noted", plan, *(Say(call("read", page=n), call("read", page=-n)) for n in range(steps)), "done"])

    def script(messages):
        return next(lines, "again") if model.requests[-1].setup.tools else summarise(messages[0].text)

    return (model := ScriptedModel(script, context_window=8000))


async def test_a_long_turn_keeps_instructions_plan_pinned_messages_and_pairs(tmp_path):
    model, options = worker(30), {"tools": [read, record_plan], "store": f"sqlite:///{tmp_path}/a.db"}
    async with Agent(model, instructions="Be brief.", **options) as agent:
        await agent.run("Never delete.", session="s", pinned=True)
        assert (await agent.run("Read the book.", session="s")).text == "done"
        assert len(await events(agent, "s", Compacted)) >= 3
        assert all(called.usage.input_tokens < 8000 for called in await events(agent, "s", ModelCalled))
        history = await agent.history("s")
    last = model.requests[-1]
    assert (last.setup.instructions, [m.text for m in last.messages[:2]]) == (
        "Be brief.",
        ["Never delete.", "Read the book."],
    )
    assert "what happened" in last.messages[2].text
    assert "Goal: Read it all" in last.messages[2].text
    for request in model.requests:
        assert_paired(request.messages)
    async with Agent(model, **options) as other:
        assert await other.history("s") == history == [*last.messages, history[-1]]


async def test_the_summariser_reads_every_message_and_the_whole_summary_before():
    materials, summary = [], "a" * 2500 + " the middle " + "b" * 2500
    agent = Agent(worker(16, lambda material: materials.append(material) or summary), tools=[read, record_plan])
    await agent.run("hello", session="s")
    await agent.run("go", session="s")
    assert "the middle" in materials[1]
    assert not any("cut: showing" in material for material in materials)


@pytest.mark.parametrize("code", [Code.INSUFFICIENT_CREDIT, Code.AUTH, Code.RATE_LIMIT, Code.UPSTREAM])
async def test_an_outage_during_a_summary_loses_nothing(code):
    outage, materials = [ProviderError(code, "Not now.")], []
    model = worker(9, lambda material: outage.pop() if outage else materials.append(material) or "what happened")
    agent = Agent(model, tools=[read, record_plan], retry_delays=())
    await agent.run("hello", session="s")
    assert (await failure(agent.run("go", session="s"))).code is code
    assert await events(agent, "s", Compacted) == []
    assert (await agent.resume("s")).text == "done"
    assert "user: hello" in materials[0]


async def test_the_fallback_takes_over_when_the_summary_after_an_overflow_fails():
    answers = [*[calling("read")] * 4, TOO_LONG, Status(402), text("done")]
    async with faulty(*answers, tools=[read], fallback="openai-compatible:larger") as (agent, server):
        assert (await agent.run("go")).text == "done"
    assert server.requests[-1] == server.requests[4] | {"model": "larger"}


@pytest.mark.parametrize("code", [Code.CONTEXT_LENGTH, Code.UPSTREAM])
async def test_a_summary_that_is_refused_for_good_is_said_and_the_turn_goes_on(code):
    model = worker(9, lambda _: ProviderError(code, "no", transient=False))
    agent = Agent(model, tools=[read, record_plan])
    await agent.run("hello", session="s")
    assert (await agent.run("go", session="s")).text == "done"
    assert "no summary could be made" in str(model.requests[-1].messages)


async def test_a_context_length_error_compacts_and_tries_again():
    seen = []
    async with faulty(*[calling("read")] * 4, TOO_LONG, text("in short"), text("done"), tools=[read]) as (
        agent,
        server,
    ):
        await agent.run("go", session="s", on_text=seen.append)
        assert [event.summary for event in await events(agent, "s", Compacted)] == ["in short"]
    assert seen == ["done"]
    assert len(str(server.requests[-1])) < len(str(server.requests[4])) / 2


async def test_a_prompt_too_long_fails_by_name_and_does_not_spoil_its_session():
    async with faulty(TOO_LONG, TOO_LONG, text("in short"), text("done")) as (agent, _):
        assert (await failure(agent.run("x" * 50_000, session="s"))).code is Code.CONTEXT_LENGTH
        assert (await agent.run("shorter", session="s")).text == "done"
        assert UserMessage("x" * 50_000) not in await agent.history("s")


async def test_compaction_is_given_up_after_three_overflows_in_a_row():
    overflows = [each for size in (9000, 3000, 1000) for each in (TOO_LONG, text("x" * size))]
    async with faulty(*[calling("read")] * 20, *overflows, TOO_LONG, tools=[read]) as (agent, _):
        assert (await failure(agent.run("go", session="s"))).code is Code.CONTEXT_LENGTH
        assert len(await events(agent, "s", Compacted)) == 3
