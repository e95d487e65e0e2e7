import pytest
from support.agent import assert_paired, calling, faulty, refusal, results_in, scripted, text

from brabo_app import Context, Tool, ToolResult
from brabo_app.testing import call

pytestmark = pytest.mark.anyio


@pytest.fixture
def paid():
    return []


@pytest.fixture
def pay(paid):
    def pay(amount: int, context: Context):
        paid.append(amount)
        return f"paid {amount} as {context.value}"

    return Tool.of(pay, needs_approval=lambda arguments: arguments["amount"] > 10)


async def test_a_call_waits_and_runs_once_after_approval(pay, paid):
    async with scripted(call("pay", amount=5), call("pay", amount="50"), "done", tools=[pay]) as (agent, requests):
        result = await agent.run("go", session="s")
        assert (result.ending, result.pending.tool, result.pending.arguments) == (None, "pay", {"amount": 50})
        assert (await agent.resume("s")).pending == await agent.pending("s") == result.pending
        assert await refusal(agent.run("hurry", session="s")) == "awaiting_approval"
        await agent.approve(result.pending, by="author")
        assert await refusal(agent.deny("s")) == "already_decided"
        assert paid == [5]
        *streamed, result = [event async for event in agent.stream_resume("s", context="author")]
        assert (result.text, (await agent.resume("s")).text) == ("done", "done")
        assert await refusal(agent.approve(result.pending)) == await refusal(agent.approve("s")) == "nothing_pending"
        assert [entry.actor for entry in await agent.log("s") if entry.event.type == "tool.decided"] == ["author"]
    assert (paid, len(requests)) == ([5, 50], 3)
    assert streamed[0] == ToolResult("call_2", "pay", "paid 50 as author")


async def test_a_denial_is_the_calls_result(pay, paid):
    async with scripted(call("pay", amount=50), "sorry", tools=[pay]) as (agent, requests):
        await agent.deny((await agent.run("go", session="s")).pending, "Too much.")
        await agent.resume("s")
    assert (paid, results_in(requests[1])) == ([], ["The person denied this call. Too much."])


async def test_nobody_is_asked_about_a_call_that_could_not_run(pay):
    async with scripted(call("pay", amount="lots"), "sorry", tools=[pay]) as (agent, _):
        assert (await agent.run("go")).pending is None


async def test_an_approval_rule_that_raises_does_not_let_the_call_through(paid):
    tool = Tool.of(lambda: paid.append(1), name="pay", needs_approval=lambda arguments: arguments["absent"])
    async with scripted(call("pay"), "sorry", tools=[tool]) as (agent, requests):
        await agent.run("go")
    assert (paid, results_in(requests[1])) == ([], ["KeyError: 'absent'"])


@pytest.mark.parametrize("next_turn", [False, True])
async def test_an_approval_never_passes_to_a_later_call_with_the_same_id(pay, paid, next_turn):
    first, second = (calling("pay", f'{{"amount": {amount}}}', id="call_0") for amount in (50, 9000))
    async with faulty(first, *[text("done")] * next_turn, second, text("done"), tools=[pay]) as (agent, _):
        shown = (await agent.run("go", session="s")).pending
        await agent.approve(shown)
        result = await agent.resume("s")
        if next_turn:
            result = await agent.run("more", session="s")
        assert result.pending.arguments == {"amount": 9000}
        assert await refusal(agent.approve(shown)) == "nothing_pending"
        await agent.deny(result.pending)
        await agent.resume("s")
        assert_paired(await agent.history("s"))
    assert paid == [50]


async def test_another_version_of_the_tool_still_shows_what_waits(pay, tmp_path):
    store = f"sqlite:///{tmp_path}/a.db"
    async with scripted(call("pay", amount=50), tools=[pay], store=store) as (agent, _):
        await agent.run("go", session="s")
    for tools in ([], [Tool.of(lambda cents: None, name="pay")]):
        async with scripted(tools=tools, store=store) as (agent, _):
            assert (await agent.pending("s")).arguments == {"amount": 50}
