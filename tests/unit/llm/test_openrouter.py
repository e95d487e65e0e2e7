import anyio
import pytest
from attrs import evolve
from support.llm import completion, rigged

from brabo_adapters.contracts.provider import CALLS
from brabo_adapters.contracts.provider_server import Response
from brabo_adapters.contracts.provider_wire import Said
from brabo_app import Agent, TurnFailed
from brabo_core.errors import Code
from brabo_core.models.cost import Price
from brabo_core.models.reasoning import Reasoning, decide_reasoning
from brabo_core.ports.llm import ChatSetup, ModelInfo, ProviderError
from brabo_core.turn.messages import AssistantMessage, Attachment, Note, ToolResult, UserMessage

pytestmark = pytest.mark.anyio

CATALOGUE = [
    {
        "id": "qwen/qwen3.7-flash",
        "context_length": 131072,
        "supported_parameters": ["tools", "reasoning"],
        "pricing": {"prompt": "0.00000015", "completion": "0.0000006", "input_cache_read": "0.00000003"},
    },
    {"id": "deepseek/deepseek-v4.1-flash", "supported_parameters": ["reasoning"]},
    {"id": "maker/thinker", "supported_parameters": ["reasoning"], "reasoning": {"mandatory": True}},
    {"id": "openrouter/auto", "pricing": {"prompt": "-1", "completion": "-1"}},
]


@pytest.fixture
async def rig():
    async with rigged("openrouter", "anthropic/claude-haiku-5.5") as rig:
        yield rig


@pytest.fixture
def listed(rig):
    rig.wire.catalogue = lambda request, models: Response.json({"data": CATALOGUE})


def marks(request):
    parts = [part for message in request.json()["messages"] for part in message["content"] or ()]
    return [part["text"] for part in parts if "cache_control" in part]


@pytest.mark.rule("RN-892")
async def test_two_marks_cover_the_stable_prefix_and_notes_come_after_them(rig):
    chat, messages = rig.provider.chat(ChatSetup(rig.subject.model, "Rules")), [UserMessage("Go"), Note("A")]
    await chat.reply(messages)
    messages += [AssistantMessage("", CALLS), ToolResult("c1", "f", "One"), ToolResult("c2", "f", "Two"), Note("B")]
    await chat.reply(messages)
    assert [marks(request) for request in rig.sent] == [["Rules", "Go"], ["Rules", "Two"]]
    assert rig.sent[1].body.rindex(b"cache_control") < rig.sent[1].body.index(b"user: B]")
    first, second = (request.body.replace(b',"cache_control":{"type":"ephemeral"}', b"") for request in rig.sent)
    assert second.startswith(first[:-2])


@pytest.mark.rule("RN-892")
async def test_models_that_cache_by_themselves_get_no_mark(rig):
    await rig.provider.chat(ChatSetup("openai/gpt-5", "Rules")).reply([UserMessage("Go")])
    assert b"cache_control" not in rig.sent[0].body


@pytest.mark.rule("RN-907")
async def test_the_session_key_is_sent_when_there_is_one(rig):
    await rig.ask()
    await rig.ask(session_key="brabo:s1:po")
    assert rig.sent[1].json() == {**rig.sent[0].json(), "session_id": "brabo:s1:po"}
    assert "session_id" not in rig.sent[0].json()


@pytest.mark.rule("RN-907")
async def test_the_key_is_the_same_within_a_session_and_agent_and_differs_between_them(rig):
    for name, session in [("po", "s1"), ("po", "s1"), ("po", "s2"), ("qa", "s1")]:
        async with Agent("openrouter:m", base_url=rig.server.url, api_key="key", name=name, router="off") as agent:
            await agent.run("Go", session=session)
    first, again, *others = (request.json()["session_id"] for request in rig.sent)
    assert first == again
    assert len({first, *others}) == 3


@pytest.mark.rule("RN-741", "RN-914")
@pytest.mark.parametrize(
    ("agent", "model", "cap", "field"),
    [
        ("po", "qwen/qwen3.7-flash", 4096 + 2048, {"max_tokens": 2048}),
        ("po", "deepseek/deepseek-v4.1-flash", 8192, None),
        ("dev-api", "qwen/qwen3.7-flash", 8192, {"enabled": False}),
        ("dev-api", "maker/thinker", 8192, None),
        ("dev-api", "openrouter/auto", 4096, None),
    ],
)
async def test_what_is_asked_of_each_model(rig, listed, agent, model, cap, field):
    info = await rig.provider.describe(model)
    reasoning = decide_reasoning(agent, model_reasons=info.reasons, curated_budget=info.reasoning_budget)
    await rig.provider.chat(ChatSetup(model, reasoning=reasoning)).reply([UserMessage("Go")])
    assert (rig.sent[0].json()["max_tokens"], rig.sent[0].json().get("reasoning")) == (cap, field)


@pytest.mark.rule("RN-915")
async def test_past_its_budget_the_stream_is_aborted_estimated_and_then_reconciled(rig):
    rig.serve(evolve(rig.wire.reply(Said(("x" * 400, "four", "never read"), text=("Late",))), then="stall"))
    picture = Attachment("a.png", "image/png", bytes(100_000))
    reply = await rig.ask(UserMessage("word " * 800, (picture,)), reasoning=Reasoning(budget=100))
    assert (reply.truncated, reply.text, len(reply.reasoning)) == (True, "", 404)
    assert (reply.usage.estimated, reply.usage.output_tokens, reply.usage.cost_micros) == (True, 101, None)
    assert 1000 < reply.usage.input_tokens < 1200
    assert await rig.saw_hang_up()
    rig.server.answer = lambda request: rig.wire.cost(request, 77)
    assert await rig.provider.reconcile(reply.generation) == 77


@pytest.mark.rule("RN-915")
@pytest.mark.parametrize("reasoning", [Reasoning(8192), Reasoning(budget=10_000)])
async def test_with_no_budget_or_within_it_nothing_is_aborted(rig, reasoning):
    rig.serve(Said(("x" * 40_000,), text=("Done",)))
    reply = await rig.ask(reasoning=reasoning)
    assert (reply.text, reply.truncated, reply.usage.estimated) == ("Done", False, False)


@pytest.mark.parametrize(
    ("reported", "micros"),
    [({"cost": 0.0001234}, 123), ({"cost": 0}, 0), ({"cost": 0.001, "is_byok": True}, None), ({}, None)],
)
async def test_the_reported_cost_counts_unless_it_is_only_the_fee(rig, reported, micros):
    rig.serve(completion({"content": "Hi"}, usage={"prompt_tokens": 1, "completion_tokens": 1, **reported}))
    assert (await rig.ask()).usage.cost_micros == micros


async def test_reasoning_details_go_back_as_whole_blocks(rig):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "data": "b3A=", "index": 0}
    pieces = [{**text, "text": "Need "}, {**text, "text": "data."}, {**text, "signature": "s1"}, sealed, sealed]
    rig.serve(completion(*({"reasoning_details": [piece]} for piece in [*pieces, {**text, "text": "More."}])))
    reply = await rig.ask()
    await rig.ask(UserMessage("Go"), AssistantMessage("", CALLS[:1], reply.thinking), ToolResult("c1", "f", "ok"))
    expected = [{**text, "text": "Need data.", "signature": "s1"}, sealed, sealed, {**text, "text": "More."}]
    assert rig.sent[1].json()["messages"][1]["reasoning_details"] == expected
    assert reply.reasoning == "Need data.More."


async def test_many_runs_share_one_lookup(rig, listed):
    async with anyio.create_task_group() as group:
        for _ in range(20):
            group.start_soon(rig.provider.describe, "qwen/qwen3.7-flash")
    info = await rig.provider.describe("qwen/qwen3.7-flash")
    assert info == ModelInfo("qwen/qwen3.7-flash", 131072, True, 2048, Price.usd(0.15, 0.6, 0.03))
    assert len(rig.server.requests) == 1
    assert (await rig.provider.describe("qwen/qwen3.7-flash:nitro")).price == info.price
    assert (await rig.provider.describe("openrouter/auto")).price is None


async def test_a_long_call_is_reserved_at_the_catalogue_s_tier_and_its_dearest_hour(rig):
    overrides = [
        {"min_prompt_tokens": 200_000, "prompt": "0.000004", "completion": "0.00002"},
        {"min_prompt_tokens": 32_000, "prompt": "0.000002"},
        {"utc_start": 100, "utc_end": 400, "prompt": "0.0000005", "completion": "0.000012"},
    ]
    pricing = {"prompt": "0.000001", "completion": "0.00001", "input_cache_read": "0.0000001", "overrides": overrides}
    rig.wire.catalogue = lambda request, models: Response.json({"data": [{"id": "maker/long", "pricing": pricing}]})
    price = (await rig.provider.describe("maker/long")).price
    rates = [price.at(tokens) for tokens in (32_000, 32_001, 200_001)]
    assert rates == [Price.usd(1, 12, 0.1), Price.usd(2, 12, 0.1), Price.usd(4, 20, 0.1)]
    assert price.worst_case(300_000, 1000) == 1_200_000 + 20_000


async def test_a_lookup_that_failed_is_made_again(rig, listed):
    answer, rig.server.answer = rig.server.answer, lambda request: Response.json({}, 503)
    assert (await rig.provider.describe("qwen/qwen3.7-flash")).price is None
    rig.server.answer = answer
    assert (await rig.provider.describe("qwen/qwen3.7-flash")).price


async def test_the_key_is_checked_although_the_catalogue_is_public(rig):
    answer = rig.server.answer
    rig.server.answer = lambda r: rig.wire.failure(Code.AUTH, "No") if r.path == "/key" else answer(r)
    with pytest.raises(ProviderError, match="refused the key"):
        await rig.provider.check(rig.subject.model)


async def test_a_catalogue_that_was_away_is_asked_again_at_the_next_run(rig):
    async with Agent(rig.provider, model_id="deepseek/deepseek-v4.1-flash") as agent:
        for catalogue in (Response([b"Away"], status=503), Response.json({"data": CATALOGUE})):
            rig.wire.catalogue = lambda *_, answer=catalogue: answer
            await agent.run("Go")
        asked = len(rig.server.requests)
        await agent.run("Go")
    assert [request.json()["max_tokens"] for request in rig.sent] == [4096, 8192, 8192]
    assert len(rig.server.requests) == asked + 1


@pytest.mark.rule("RN-914")
async def test_an_agent_may_be_given_a_reasoning_budget(rig):
    await Agent(rig.provider, model_id="maker/other", reasoning_budget=2000).run("Go")
    assert [rig.sent[0].json()[field] for field in ("reasoning", "max_tokens")] == [{"max_tokens": 2000}, 6096]


@pytest.mark.parametrize(("asked", "kept"), [("openrouter/auto", "served-model"), ("served-model", "")])
async def test_the_row_names_the_model_that_answered_when_it_is_another(rig, asked, kept):
    agent = Agent(rig.provider, model_id=asked)
    await agent.run("Go", session="s")
    assert [entry.event.served for entry in await agent.log("s") if entry.event.type == "model.called"] == [kept]


@pytest.mark.rule("RN-886")
async def test_the_caller_reads_the_limit_spend_and_reset_of_a_spent_budget_after_one_call(rig):
    facts = {"limit_usd": 25, "spend_usd": 25.01, "resets_at": "2027-02-01T00:00:00.000Z"}
    rig.serve(Response.json({"error": {"message": "Budget limit exceeded", "metadata": facts}}, 403))
    with pytest.raises(
        TurnFailed, match=r"limit \$25, spent \$25.01, resets at 2027-02-01.*admin to raise it"
    ) as failed:
        await Agent(rig.provider, model_id=rig.subject.model).run("Go")
    assert (failed.value.origin, failed.value.code, len(rig.sent)) == ("infra", Code.INSUFFICIENT_CREDIT, 1)
