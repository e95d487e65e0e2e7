import pytest
from support.llm import KEY, rigged

from brabo_adapters.contracts.provider import CALLS
from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.contracts.provider_wire import Said
from brabo_core.models.cost import Usage
from brabo_core.models.reasoning import Reasoning
from brabo_core.ports.llm import ChatSetup, ModelInfo
from brabo_core.turn.messages import AssistantMessage, Note, ToolCall, ToolResult, UserMessage

pytestmark = pytest.mark.anyio

GO, RESULT = UserMessage("Go"), ToolResult("c1", "lookup", "Found")
BLOCKS = [
    {"type": "thinking", "thinking": "", "signature": "s1"},
    {"type": "text", "text": "First, "},
    {"type": "tool_use", "id": "c1", "name": "lookup", "input": {"k": 1}},
    {"type": "redacted_thinking", "data": "b3BhcXVl"},
    {"type": "thinking", "thinking": "And the other.", "signature": "s2"},
    {"type": "text", "text": "then."},
    {"type": "tool_use", "id": "c2", "name": "lookup", "input": {}},
]


@pytest.fixture
async def rig():
    async with rigged("anthropic", "claude-haiku-4-5") as rig:
        yield rig


async def test_signed_blocks_go_back_intact_and_in_their_order(rig):
    rig.serve(rig.wire.stream([(block, []) for block in BLOCKS], "tool_use", {"input_tokens": 1}, 1))
    reply = await rig.ask()
    await rig.ask(GO, AssistantMessage(reply.text, reply.calls, reply.thinking), RESULT)
    assert rig.sent[1].json()["messages"][1] == {"role": "assistant", "content": BLOCKS}


async def test_a_reply_that_was_not_streamed_is_read(rig):
    rig.serve(Response.json({"type": "message", "content": BLOCKS, "stop_reason": "tool_use"}))
    reply = await rig.ask()
    assert (reply.text, [call.arguments for call in reply.calls]) == ("First, then.", ['{"k":1}', "{}"])


async def test_thinking_that_was_cut_is_not_sent_back(rig):
    rig.serve(Said(("Half a tho",), cut=True))
    reply = await rig.ask()
    await rig.ask(GO, AssistantMessage(reply.text, reply.calls, reply.thinking), Note("Be brief"))
    assert rig.sent[1].json()["messages"][1]["content"] == [{"type": "text", "text": "(no reply)"}]


@pytest.mark.parametrize("thinking", [None, "another provider's"])
async def test_a_resumed_run_of_calls_does_not_ask_for_thinking_that_it_cannot_show(rig, thinking):
    await rig.ask(reasoning=Reasoning(6144, budget=2048))
    await rig.ask(GO, AssistantMessage("", CALLS[:1], thinking), RESULT, reasoning=Reasoning(6144, budget=2048))
    assert [r.json().get("thinking") for r in rig.sent] == [{"type": "enabled", "budget_tokens": 2048}, None]


async def test_results_come_first_in_one_message_with_nothing_empty_and_no_foreign_id(rig):
    calls = (ToolCall("functions.f:0", "f", "{}"), CALLS[1])
    results = (ToolResult("functions.f:0", "f", ""), Note("Mind"), ToolResult("c2", "f", "No", ok=False))
    await rig.ask(GO, AssistantMessage("\n", calls), *results)
    _, said, answered = rig.sent[0].json()["messages"]
    assert [block["id"] for block in said["content"]] == ["functions_f_0", "c2"]
    first, second, note = answered["content"]
    assert first == {"type": "tool_result", "tool_use_id": "functions_f_0", "content": "(empty)"}
    assert (second["is_error"], note["type"]) == (True, "text")


@pytest.mark.rule("RN-892")
async def test_the_instructions_and_the_last_two_inputs_are_marked_and_no_note_is(rig):
    chat, messages = rig.provider.chat(ChatSetup("m", "Rules")), [GO]
    for step in range(4):
        messages += [AssistantMessage("", CALLS[:1]), ToolResult("c1", "f", f"Result {step}"), Note("Mind")]
        await chat.reply(messages)
    body = rig.sent[-1].json()
    blocks = body["system"] + [block for message in body["messages"] for block in message["content"]]
    marked = [block.get("text") or block["content"] for block in blocks if "cache_control" in block]
    assert marked == ["Rules", "Result 2", "Result 3"]


async def test_input_tokens_are_the_sum_of_three_counts(rig):
    counts = {"input_tokens": 5, "cache_read_input_tokens": 900, "cache_creation_input_tokens": 95}
    rig.serve(rig.wire.stream([], "end_turn", counts, 20))
    assert (await rig.ask()).usage == Usage(1000, 20, 900, 95)


@pytest.mark.parametrize(
    ("model", "reasoning", "expected"),
    [
        ("claude-haiku-5-5", Reasoning(off=True), {"thinking": {"type": "disabled"}}),
        ("claude-sonnet-4-20250514", Reasoning(off=True), {"thinking": {"type": "disabled"}}),
        ("claude-sonnet-5-5", Reasoning(off=True), {"thinking": {"type": "between_tools"}}),
        ("claude-opus-5-5", Reasoning(off=True), {"output_config": {"effort": "low"}}),
        ("claude-opus-4-6", Reasoning(budget=2000), {"thinking": {"type": "adaptive", "display": "summarized"}}),
        ("claude-opus-4-20250514", Reasoning(budget=9), {"thinking": {"type": "enabled", "budget_tokens": 1024}}),
    ],
)
async def test_each_model_is_asked_in_the_way_it_accepts(rig, model, reasoning, expected):
    for setup in (ChatSetup(model), ChatSetup(model, reasoning=reasoning)):
        await rig.provider.chat(setup).reply([GO])
    assert rig.sent[1].json() == rig.sent[0].json() | expected


async def test_the_catalogue_gives_the_window(rig):
    assert await rig.provider.describe("claude-haiku-4-5") == ModelInfo("claude-haiku-4-5", 200_000, True)
    headers = rig.server.requests[0].headers
    assert (headers["x-api-key"], headers["anthropic-version"]) == (KEY, "2023-06-01")
