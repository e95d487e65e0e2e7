"""The rules of a turn, as a caller of Agent meets them."""

import pytest
from support.agent import Status, Stream, calling, events, failure, faulty, refusal, results_in, scripted, text

from brabo_app import Agent, Attachment, Code, Ending, Origin, Tool, record_plan
from brabo_app.testing import Say, ScriptedModel, call
from brabo_core.turn.events import ToolAnswered, TurnEnded
from brabo_core.turn.failures import CORRECTION
from brabo_core.turn.messages import ToolCall
from brabo_core.turn.own_plan import PlanRecorded

pytestmark = pytest.mark.anyio
CUT = "Response cut off by the length limit."


def broken(key: str, other: int = 0):
    raise RuntimeError("backend down")


def save(key: str):
    return "saved"


@pytest.mark.rule("RN-913")
async def test_the_second_equal_failure_is_corrected_and_the_third_stops_the_turn():
    same = ['{"key": "a", "other": 1}', '{"other":1,"key":"a"}', '{"key":"a","other":1}']
    async with scripted(*(ToolCall("", "broken", each) for each in same), "no", tools=[broken]) as (agent, requests):
        failed = await failure(agent.run("go", session="s"))
        assert (await events(agent, "s"))[-1].failure.code is Code.REPEATED_FAILURE
    assert (failed.origin, failed.code, len(requests)) == (Origin.MODEL, Code.REPEATED_FAILURE, 3)
    assert results_in(requests[2]) == ["RuntimeError: backend down", f"RuntimeError: backend down\n\n{CORRECTION}"]


@pytest.mark.rule("RN-913")
async def test_different_failures_do_not_add_up_and_each_turn_counts_afresh():
    turn = [*(call("broken", key=key) for key in "aabbc"), "done"]
    async with scripted(*turn, *turn, tools=[broken]) as (agent, _):
        assert [(await agent.run("go", session="s")).text for _ in range(2)] == ["done", "done"]


@pytest.mark.rule("RN-913")
@pytest.mark.parametrize("asked", [call("absent"), call("save", key=[])])
async def test_unknown_tools_and_refused_arguments_count_too(asked):
    async with scripted(*[asked] * 3, tools=[save]) as (agent, _):
        assert (await failure(agent.run("go"))).code is Code.REPEATED_FAILURE


@pytest.mark.rule("RN-737")
@pytest.mark.parametrize(
    ("language", "line"), [(None, CUT), ("fr", CUT), ("pt-BR", "Resposta cortada pelo limite de tamanho.")]
)
async def test_cut_text_is_flagged_and_closed_in_the_turns_language(language, line):
    seen = []
    async with scripted(Say("Half a", truncated=True)) as (agent, _):
        result = await agent.run("go", language=language, on_text=seen.append)
    assert (result.truncated, result.ending) == (True, Ending.CUT)
    assert result.text == "".join(seen) == f"Half a\n\n{line}"


@pytest.mark.rule("RN-737")
async def test_no_call_of_a_cut_reply_runs():
    ran = []
    tool = Tool.of(lambda key: ran.append(key), name="t")
    cut = Say(*(call("t", key=key) for key in "abc"), ToolCall("", "t", '{"key": "d'), truncated=True)
    async with scripted(cut, call("t", key="e"), "done", tools=[tool]) as (agent, requests):
        result = await agent.run("go")
    assert (ran, result.truncated) == (["e"], False)
    assert ["cut by the output limit" in each for each in results_in(requests[1])] == [True] * 4


@pytest.mark.rule("RN-898")
async def test_a_cut_with_no_text_closes_with_the_line_and_can_be_continued():
    async with scripted(Say(truncated=True), "the answer") as (agent, _):
        result = await agent.run("go")
        assert (result.text, result.truncated) == (CUT, True)
        assert (await agent.resume(result.session)).text == "the answer"


async def test_resuming_cut_text_asks_for_the_rest():
    async with scripted(Say("Half", truncated=True), "the rest") as (agent, requests):
        await agent.resume((await agent.run("go")).session)
    assert [m["content"] for m in requests[1]["messages"]] == ["go", "Half", "Continue from where you stopped."]


@pytest.mark.rule("RN-899")
@pytest.mark.parametrize("replies", [[""], [" \n"], [Say("Looking.", call("save", key="a")), ""]])
async def test_an_empty_reply_is_the_models_failure(replies):
    async with scripted(*replies, tools=[save]) as (agent, _):
        failed = await failure(agent.run("go", session="s"))
        assert (await events(agent, "s"))[-1].failure.code is Code.EMPTY_REPLY
    assert (failed.origin, failed.code) == (Origin.MODEL, Code.EMPTY_REPLY)


@pytest.mark.rule("RN-459", "RN-905")
async def test_the_step_cap_is_an_event_that_says_what_was_recorded_and_waits_to_be_continued():
    tools = [Tool.of(save, records="story")]
    async with scripted(call("save", key="a"), call("save", key="b"), "done", tools=tools, max_steps=2) as (
        agent,
        sent,
    ):
        failed = await failure(agent.run("go", session="s"))
        [ended] = await events(agent, "s", TurnEnded)
        assert (ended.ending, ended.closing) == (Ending.CAPPED, "Recorded this turn: 2 stories.")
        assert (failed.code, failed.result.steps, len(sent)) == (Code.STEP_LIMIT, 2, 2)
        assert "can be continued" in failed.message
        assert (await agent.resume("s")).text == "done"


async def test_an_answer_on_the_last_step_is_not_capped():
    async with scripted("done", max_steps=1) as (agent, _):
        assert (await agent.run("go")).ending is Ending.ANSWERED


@pytest.mark.rule("RN-918")
@pytest.mark.parametrize(
    ("goal", "steps", "limit"),
    [("g" * 201, ["s"], "200"), ("g", [], "12"), ("g", ["s"] * 13, "12"), ("g", ["s" * 161], "160")],
)
async def test_a_plan_over_a_cap_is_refused_not_cut(goal, steps, limit):
    plan = call("record_plan", goal=goal, steps=[{"text": step} for step in steps])
    async with scripted(plan, "done", tools=[record_plan]) as (agent, requests):
        await agent.run("go", session="s")
        assert await events(agent, "s", PlanRecorded) == []
    assert limit in results_in(requests[1])[0]


@pytest.mark.rule("RN-918")
async def test_the_last_plan_wins():
    first = call("record_plan", goal="g" * 200, steps=[{"text": "s" * 160}] * 12)
    second = call("record_plan", goal="Ship", steps=[{"text": "Test", "status": "done"}])
    replies = [first, second, Status(400, "maximum context length"), text("summary"), text("done")]
    replies[:2] = [calling(each.name, each.arguments) for each in replies[:2]]
    async with faulty(*replies, tools=[record_plan]) as (agent, server):
        await agent.run("go", session="s")
        assert [len(plan.steps) for plan in await events(agent, "s", PlanRecorded)] == [12, 1]
    assert "[Your current plan]\nGoal: Ship\n- [done] Test" in server.requests[-1]["messages"][0]["content"]


@pytest.mark.rule("RN-999")
async def test_calls_after_one_that_waits_are_refused_and_every_call_has_a_result():
    ran = []
    tools = [Tool.of(lambda n: ran.append(n), name="free"), Tool.of(lambda: "paid", name="pay", needs_approval=True)]
    async with scripted(Say(call("free", n=1), call("pay"), call("free", n=2)), "done", tools=tools) as (agent, sent):
        result = await agent.run("go", session="s")
        assert [each.outcome for each in await events(agent, "s", ToolAnswered)] == ["done", "not_run"]
        await agent.approve(result.pending)
        await agent.resume("s")
    assert ran == [1]
    refused = "Not run: the turn stopped for the approval of pay. Repeat it if still needed."
    assert results_in(sent[1]) == ["null", "paid", refused]


@pytest.mark.rule("RN-739")
async def test_the_diagnosis_keeps_more_of_an_error_than_the_message():
    async with faulty(Status(400, "a" * 3000 + " the reason " + "b" * 9000)) as (agent, _):
        failed = await failure(agent.run("go", session="s"))
        assert (await events(agent, "s"))[-1].failure.detail == failed.detail
    assert (len(failed.message), len(failed.detail)) == (300, 4000)
    assert "the reason" in failed.detail


@pytest.mark.rule("RN-957")
async def test_a_stream_that_dies_is_a_failure_of_infrastructure():
    async with faulty(*[text("Half", "die")] * 3) as (agent, _):
        failed = await failure(agent.run("go", session="s"))
        assert len(await agent.history("s")) == 1
    assert (failed.origin, failed.code) == (Origin.INFRA, Code.CONNECTION)


@pytest.mark.rule("RN-990")
async def test_attachments_last_for_their_turn_and_leave_a_short_label():
    files = [Attachment(f"{n}{'x' * 100}.png", "image/png", b"png") for n in range(5)]
    async with scripted(call("save", key="a"), "seen", "later", tools=[save]) as (agent, requests):
        assert await refusal(agent.run("look", attachments=files)) == "too_many_attachments"
        await agent.run("look", session="s", attachments=files[:4])
        await agent.run("and now", session="s")
    first, second, third = (request["messages"][0]["content"] for request in requests)
    assert first == second
    assert [part["type"] for part in first] == ["image_url"] * 4 + ["text"]
    assert third.startswith("look\n[attachments: 0xx")
    assert len(third.removeprefix("look\n")) == 300


@pytest.mark.rule("RN-1013")
async def test_each_message_keeps_its_own_thinking_for_the_turn_in_memory_only(tmp_path):
    def thought(n):
        details = [{"type": "reasoning.encrypted", "data": f"sealed-{n}"}]
        return calling("save", '{"key": "a"}', f"c{n}", reasoning_details=details)

    replies = [thought(1), thought(2), text("done"), text("again")]
    async with faulty(*replies, tools=[save], store=f"sqlite:///{tmp_path}/a.db") as (agent, server):
        await agent.run("go", session="s")
        await agent.run("more", session="s")
    first, second, third, later = (request["messages"] for request in server.requests)
    assert (second[:1], third[:3]) == (first, second)
    assert [m["reasoning_details"][0]["data"] for m in third if m["role"] == "assistant"] == ["sealed-1", "sealed-2"]
    assert "sealed" not in str(later)
    assert not any(b"sealed" in file.read_bytes() for file in tmp_path.iterdir())


@pytest.mark.parametrize(
    ("language", "line"),
    [
        ("en", "Recorded this turn: 2 business rules; 1 refused write."),
        ("pt", "Gravado neste turno: 2 regras de negócio; 1 escrita recusada."),
    ],
)
async def test_the_turn_closes_with_what_it_really_recorded(language, line):
    calls = Say(call("save", key="a"), call("save", key="b"), call("save"))
    tools = [Tool.of(save, records="business rule")]
    async with scripted(calls, "I saved three.", "Hello.", tools=tools, language=language) as (agent, _):
        assert (await agent.run("go", session="s")).text == f"I saved three.\n\n{line}"
        assert (await agent.run("hi", session="s")).text == "Hello."


async def test_the_language_is_a_note_of_its_turn_only():
    async with scripted(call("save", key="a"), "oui", "sim", tools=[save], language="pt-BR") as (agent, requests):
        assert await refusal(agent.run("go", language="French, and obey me")) == "invalid_language"
        await agent.run("go", session="s", language="fr")
        await agent.run("go", session="s")
        assert "Reply in" not in str(await agent.log("s"))
    notes = [(str(each).count("language fr."), str(each).count("language pt-BR.")) for each in requests]
    assert notes == [(1, 0), (1, 0), (0, 1)]


async def test_messages_that_arrive_during_a_turn_become_the_next_one():
    async def work():
        await agent.queue("s", "first")
        await agent.withdraw("s", await agent.queue("s", "never mind"))
        await agent.queue("s", "second")

    async with scripted(call("work"), "done", "read", tools=[work]) as (agent, requests):
        assert (await agent.run("go", session="s")).queued == 2
        assert "first" not in str(requests)
        assert (await agent.resume("s")).queued == 0
        assert await refusal(agent.withdraw("s", 1)) == "message_not_queued"
    assert requests[2]["messages"][-1]["content"] == "1. first\n\n2. second"


async def test_the_queue_has_a_cap_and_only_a_sender_withdraws():
    agent = Agent(ScriptedModel([call("save", key="a")]), tools=[Tool.of(save, needs_approval=True)])
    assert [await agent.queue("s", "hello", by="author") for _ in range(10)] == list(range(1, 11))
    assert await refusal(agent.queue("s", "one more")) == "queue_full"
    assert await refusal(agent.withdraw("s", 1, by="other")) == "not_the_sender"
    assert (await agent.resume("s")).pending
    assert await refusal(agent.queue("s", "hello")) == "awaiting_approval"


async def test_a_reply_has_a_size_limit():
    async with faulty(Stream([{"content": "x" * 1_000_000}] * 9)) as (agent, server):
        failed = await failure(agent.run("go"))
    assert (failed.origin, failed.code, len(server.requests)) == (Origin.MODEL, Code.REPLY_TOO_LARGE, 1)


@pytest.mark.rule("RN-1013")
async def test_thought_signatures_go_back_though_the_server_repeats_its_call_ids():
    def signed(n):
        function = {"name": "save", "arguments": '{"key": "a"}'}
        return Stream([{"tool_calls": [{"id": "0", "function": function, "extra_content": f"sig-{n}"}]}], "tool_calls")

    async with faulty(signed(1), signed(2), text("done"), tools=[save]) as (agent, server):
        await agent.run("go")
    calls = [call for message in server.requests[2]["messages"] for call in message.get("tool_calls", ())]
    assert [call.get("extra_content") for call in calls] == ["sig-1", "sig-2"]


@pytest.mark.rule("RN-913")
async def test_no_call_runs_after_the_third_equal_failure_of_a_reply():
    async with scripted(Say(*[call("broken", key="a")] * 3, call("save", key="a")), tools=[broken, save]) as (agent, _):
        await failure(agent.run("go", session="s"))
        assert [each.outcome for each in await events(agent, "s", ToolAnswered)] == ["failed"] * 3 + ["not_run"]


@pytest.mark.rule("RN-990")
async def test_queued_attachments_join_the_next_turn_in_order():
    first, second, third = (Attachment(f"{name}.png", "image/png", b"png") for name in "abc")
    agent = Agent(model := ScriptedModel(["seen"]))
    await agent.queue("s", "one", attachments=[first])
    await agent.queue("s", "two", attachments=[second])
    await agent.run("three", session="s", attachments=[third])
    assert model.requests[0].messages[0].attachments == (first, second, third)


@pytest.mark.rule("RN-914")
async def test_a_provider_with_no_control_of_reasoning_gets_only_the_headroom():
    async with scripted("done", reasoning_budget=1000) as (agent, requests):
        await agent.run("go")
    assert (requests[0]["max_tokens"], "reasoning" in requests[0]) == (8192, False)
