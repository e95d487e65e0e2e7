import pytest
from attrs import evolve
from support.llm import completion, rigged

from brabo_adapters import fastjson
from brabo_adapters.contracts.provider import CALLS, LOOKUP
from brabo_adapters.llm import PROVIDERS
from brabo_core.errors import Refusal
from brabo_core.models.reasoning import Reasoning, decide_reasoning
from brabo_core.ports.llm import Capabilities, ChatSetup, Endpoint
from brabo_core.turn.messages import AssistantMessage, Attachment, Note, ToolCall, ToolResult, UserMessage

pytestmark = pytest.mark.anyio

DIALECTS = ["openai-compatible", "anthropic", "ollama"]
STEP = [AssistantMessage("", CALLS[:1]), ToolResult("c1", "lookup", "Found")]


async def sent(provider, *messages, model="test-model", **setup):
    async with rigged(provider, model) as rig:
        await rig.ask(*messages, **setup)
        return rig.sent[0].json()


@pytest.mark.rule("RN-734")
@pytest.mark.parametrize(
    ("provider", "model", "field"),
    [
        ("openai-compatible", "llama", "max_tokens"),
        ("openai-compatible", "gpt-35-turbo", "max_tokens"),
        ("openai-compatible", "gpt-5.2", "max_completion_tokens"),
        ("openai", "gpt-4o", "max_completion_tokens"),
        ("openrouter", "openai/gpt-5", "max_tokens"),
        ("anthropic", "claude-haiku-4-5", "max_tokens"),
    ],
)
async def test_the_output_cap_is_always_sent_under_one_name(provider, model, field):
    for setup, cap in (({}, 4096), ({"reasoning": Reasoning(123)}, 123)):
        body = await sent(provider, model=model, **setup)
        assert {name: value for name, value in body.items() if name.startswith("max_")} == {field: cap}


@pytest.mark.rule("RN-734")
async def test_ollama_gets_the_cap_among_its_options():
    bodies = await sent("ollama"), await sent("ollama", reasoning=Reasoning(123))
    assert [body["options"].get("num_predict") for body in bodies] == [4096, 123]


@pytest.mark.rule("RN-741", "RN-782")
@pytest.mark.parametrize("provider", ["openrouter", "anthropic", "together"])
async def test_headroom_raises_the_cap_and_asks_for_nothing(provider):
    with_room = await sent(provider, reasoning=decide_reasoning("po", model_reasons=True))
    assert with_room == {**await sent(provider), "max_tokens": 8192}
    assert not with_room.keys() & {"reasoning", "thinking"}


@pytest.mark.rule("RN-892", "RN-907")
@pytest.mark.parametrize("capability", ["prompt_cache", "sticky_session", "reasoning_control", "reconcile_cost"])
def test_a_capability_without_its_hook_fails_at_construction(capability):
    boastful = evolve(PROVIDERS["together"], capabilities=Capabilities(**{capability: True}))
    with pytest.raises(Refusal, match=capability):
        boastful(Endpoint("http://127.0.0.1:1", "key"))


@pytest.mark.rule("RN-892", "RN-907")
async def test_with_its_capabilities_off_openrouter_sends_the_plain_request_byte_for_byte():
    setup = {"instructions": "Rules", "session_key": "brabo:s:a", "reasoning": Reasoning(off=True)}
    bodies = []
    for factory in (evolve(PROVIDERS["openrouter"], capabilities=Capabilities()), PROVIDERS["together"]):
        async with rigged(model="anthropic/claude-haiku-5.5", factory=factory) as rig:
            await rig.ask(UserMessage("Go"), *STEP, Note("Mind"), **setup)
            bodies.append(rig.sent[0].body)
    assert bodies[0] == bodies[1]


@pytest.mark.parametrize("provider", ["openai-compatible", "ollama"])
async def test_what_was_sent_only_grows_and_the_roles_alternate(provider):
    async with rigged(provider) as rig:
        chat, messages = rig.provider.chat(ChatSetup("m", "Rules", (LOOKUP,))), []
        for added in ([UserMessage("Go"), Note("First")], [], [Note("Second")], [*STEP, Note("Third")]):
            messages += added
            await chat.reply(messages)
    bodies = [request.body for request in rig.sent]
    assert bodies[0] == bodies[1]
    assert bodies[2].startswith(bodies[1][:-2]) and bodies[3].startswith(bodies[2][:-2])
    last = rig.sent[-1].json()["messages"]
    assert [m["role"] for m in last] == ["system", "user", "assistant", "user", "assistant", "tool", "user"]
    assert last[1]["content"] == "Go\n\n[Note from the system, not from the user: First]"


@pytest.mark.parametrize("provider", DIALECTS)
async def test_a_message_is_encoded_only_when_it_is_new(provider, monkeypatch):
    encoded, dumps = [], fastjson.dumps
    monkeypatch.setattr(fastjson, "dumps", lambda value: encoded.append(dumps(value)) or encoded[-1])
    async with rigged(provider) as rig:
        chat, messages = rig.provider.chat(ChatSetup("m", "Old-rules")), [UserMessage("Old-ask")]
        await chat.reply(messages)
        encoded.clear()
        await chat.reply(messages + STEP)
    assert b"Found" in b"".join(encoded) and b"Old" not in b"".join(encoded)


@pytest.mark.parametrize("arguments", ['{"k": "cu', "[1]", "", "nonsense"])
async def test_malformed_arguments_go_back_as_an_empty_object(arguments):
    messages = (UserMessage("Go"), AssistantMessage("", (ToolCall("c1", "f", arguments),)), STEP[1])
    openai, anthropic, ollama = [(await sent(name, *messages))["messages"][1] for name in DIALECTS]
    assert openai["tool_calls"][0]["function"]["arguments"] == "{}"
    assert anthropic["content"][0]["input"] == ollama["tool_calls"][0]["function"]["arguments"] == {}


async def test_half_a_character_is_replaced_before_a_vendor_refuses_it():
    body = await sent("openai", UserMessage("name-\udcff \\ud83c 🌱"))
    assert body["messages"][0]["content"] == "name-\N{REPLACEMENT CHARACTER} \\ud83c 🌱"


async def test_attachments_go_as_each_dialect_s_parts():
    image, pdf = Attachment("a.png", "image/png", b"png"), Attachment("b.pdf", "application/pdf", b"pdf")
    table = Attachment("c.csv", "text/csv; charset=utf-8", b"1,2")
    openai, anthropic = [await sent(name, UserMessage("See", (image, pdf, table))) for name in DIALECTS[:2]]
    texts = [{"type": "text", "text": "[Attached file c.csv]\n1,2"}, {"type": "text", "text": "See"}]
    assert openai["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
        {"type": "file", "file": {"filename": "b.pdf", "file_data": "data:application/pdf;base64,cGRm"}},
        *texts,
    ]
    assert [block["type"] for block in anthropic["messages"][0]["content"]] == ["image", "document", "text", "text"]
    ollama = await sent("ollama", UserMessage("See", (image,)))
    assert ollama["messages"] == [{"role": "user", "content": "See", "images": ["cG5n"]}]


@pytest.mark.parametrize(
    ("provider", "kind"), [("openai", "application/zip"), ("ollama", "application/pdf"), ("9router", "image/png")]
)
async def test_an_attachment_that_cannot_go_is_refused_by_name(provider, kind):
    async with rigged(provider) as rig:
        with pytest.raises(Refusal, match=f"thing is {kind}"):
            await rig.ask(UserMessage("See", (Attachment("thing", kind, b"x"),)))
    assert not rig.sent


SIGNED = {"google": {"thought_signature": "c2ln"}}


@pytest.mark.parametrize("field", ["reasoning_content", "reasoning"])
async def test_reasoning_and_signatures_go_back_where_they_came(field):
    call = {"function": {"name": "lookup", "arguments": "{}"}, "extra_content": SIGNED}
    async with rigged() as rig:
        rig.serve(completion({field: "Hm"}, {field: "m."}, {"tool_calls": [call]}))
        reply = await rig.ask()
        await rig.ask(UserMessage("Go"), AssistantMessage("", reply.calls, reply.thinking), STEP[1])
    replayed = rig.sent[1].json()["messages"][1]
    assert (replayed[field], replayed["tool_calls"][0]["extra_content"]) == ("Hmm.", SIGNED)


async def test_a_call_whose_reasoning_is_gone_is_still_accepted_by_deepseek_and_gemini():
    deepseek, gemini, other = [
        (await sent("openai-compatible", UserMessage("Go"), *STEP, model=model))["messages"][1]
        for model in ("deepseek-reasoner", "gemini-3-pro", "llama")
    ]
    assert deepseek == {**other, "reasoning_content": ""}
    stand_in = {"google": {"thought_signature": "skip_thought_signature_validator"}}
    assert gemini["tool_calls"] == [{**other["tool_calls"][0], "extra_content": stand_in}]


@pytest.mark.parametrize(("model", "effort"), [("gpt-5.6-sol", "none"), ("gpt-5.4", None), ("o3", None)])
async def test_openai_s_newest_models_take_tools_only_without_reasoning(model, effort):
    assert (await sent("openai", model=model, tools=(LOOKUP,))).get("reasoning_effort") == effort
    assert "reasoning_effort" not in await sent("openai", model=model)
