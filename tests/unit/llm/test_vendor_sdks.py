"""The vendors' own SDKs read what the fake servers say, and their types accept what Brabo sends."""

from collections.abc import Iterator
from importlib import import_module

import pytest
from support import absent
from support.llm import KEY, rigged

from brabo_adapters.contracts.provider import CALLS, LOOKUP
from brabo_adapters.contracts.provider_wire import Said
from brabo_core.models.reasoning import Reasoning
from brabo_core.turn.messages import AssistantMessage, Attachment, Note, ToolResult, UserMessage

pytestmark = pytest.mark.anyio

SAID = Said(("Weighing",), "signed", ("Looking ", "up"), CALLS)
ARGUMENTS = [{"record_key": "alpha"}, {"record_key": "é"}]
ASK = {"model": "m", "messages": [{"role": "user", "content": "Go"}]}
FILES = (Attachment("a.png", "image/png", b"png"), Attachment("b.pdf", "application/pdf", b"pdf"))


def sdk(name):
    try:
        return import_module(name)
    except ImportError:
        absent(f"the {name} package is not installed")


async def second_request(rig, files=FILES, **setup):
    """A request with every kind of message in it."""
    rig.serve(SAID)
    reply = await rig.ask()
    await rig.ask(
        UserMessage("Go", files),
        AssistantMessage(reply.text, reply.calls, reply.thinking),
        ToolResult("c1", "lookup", "Found"),
        ToolResult("c2", "lookup", "Missing", ok=False),
        Note("Mind"),
        instructions="Rules",
        tools=(LOOKUP,),
        **setup,
    )
    return rig.sent[-1].json()


def accepted(kind, body):
    """What the type keeps of `body`. It drops the fields that it does not know, and checks lists lazily."""

    def forced(value):
        if isinstance(value, dict):
            return {name: forced(inner) for name, inner in value.items()}
        return [forced(inner) for inner in value] if isinstance(value, list | Iterator) else value

    adapter = sdk("pydantic").TypeAdapter(kind)
    return forced(adapter.validate_python(body))


@pytest.mark.parametrize("name", ["openai", "openrouter"])
async def test_openai_reads_the_fake_stream(name):
    async with rigged(name) as rig, sdk("openai").AsyncOpenAI(base_url=rig.server.url, api_key=KEY) as client:
        rig.serve(SAID)
        async with client.chat.completions.stream(**ASK) as stream:
            completion = await stream.get_final_completion()
    message = completion.choices[0].message
    assert (message.content, completion.usage.prompt_tokens) == ("Looking up", 11)
    assert [call.function.arguments for call in message.tool_calls] == [call.arguments for call in CALLS]


async def test_openai_s_types_accept_the_request():
    async with rigged("openai", "gpt-5.6-sol") as rig:
        body = await second_request(rig)
    del body["messages"][2]["reasoning_content"]  # goes back only to a server that sent it, as the fake does
    assert accepted(sdk("openai.types.chat.completion_create_params").CompletionCreateParamsStreaming, body) == body


async def test_anthropic_reads_the_fake_stream_and_catalogue():
    anthropic = sdk("anthropic")
    async with rigged("anthropic") as rig, anthropic.AsyncAnthropic(base_url=rig.server.url, api_key=KEY) as client:
        rig.serve(SAID)
        async with client.messages.stream(**ASK, max_tokens=9) as stream:
            thinking, text, *calls = (await stream.get_final_message()).content
        assert [model.id async for model in client.models.list()] == rig.models
    assert (thinking.thinking, thinking.signature, text.text) == ("Weighing", "signed", "Looking up")
    assert [call.input for call in calls] == ARGUMENTS


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "claude-sonnet-5-5", "claude-opus-5-5"])
@pytest.mark.parametrize("reasoning", [Reasoning(off=True), Reasoning(budget=2048)])
async def test_anthropic_s_types_accept_the_request(model, reasoning):
    async with rigged("anthropic", model) as rig:
        body = await second_request(rig, reasoning=reasoning)
    assert accepted(sdk("anthropic.types.message_create_params").MessageCreateParamsStreaming, body) == body


async def test_ollama_reads_the_fake_stream_and_catalogue():
    async with rigged("ollama") as rig, sdk("ollama").AsyncClient(rig.server.url) as client:
        rig.serve(SAID)
        parts = [part async for part in await client.chat(**ASK, stream=True)]
        assert [model.model for model in (await client.list()).models] == rig.models
    assert "".join(part.message.content for part in parts) == "Looking up"
    assert [call.function.arguments for part in parts for call in part.message.tool_calls or ()] == ARGUMENTS


async def test_ollama_s_types_accept_the_request():
    async with rigged("ollama") as rig:
        body = await second_request(rig, FILES[:1], reasoning=Reasoning(off=True))
    types = sdk("ollama._types")
    body["messages"][1]["images"] = [types.Image(value=image) for image in body["messages"][1]["images"]]
    messages = [types.Message.model_validate(message) for message in body["messages"]]
    request = types.ChatRequest.model_validate({**body, "messages": messages})
    assert [call.function.arguments for call in messages[2].tool_calls] == ARGUMENTS
    assert (request.think, messages[3].tool_name, request.tools[0].function.name) == (False, "lookup", "lookup")
    assert set(body["options"]) <= set(types.Options.model_fields)
