"""The three dialects against real Ollama and llama.cpp, serving SmolLM2-135M as `smol` at temperature 0."""

import json
import os
import uuid
from itertools import pairwise

import pytest

from brabo_adapters.llm import PROVIDERS
from brabo_core.errors import Code
from brabo_core.models.reasoning import Reasoning
from brabo_core.ports.llm import ChatSetup, Endpoint, ProviderError, ToolSpec
from brabo_core.turn.messages import AssistantMessage, Note, ToolCall, ToolResult, UserMessage

pytestmark = pytest.mark.anyio

URLS = {name: os.environ.get(f"BRABO_TEST_{name.upper()}_URL") for name in ("ollama", "llamacpp")}
KEY = os.environ.get("BRABO_TEST_LLAMACPP_KEY", "unused")
ROUTES = [
    f"{server}/{provider}"
    for server, url in URLS.items()
    for provider in ("openai-compatible", "anthropic", "ollama")
    if url and (server, provider) != ("llamacpp", "ollama")
]
FIELDS = {"path": {"type": "string"}, "content": {"type": "string"}}
WRITE = ToolSpec("write_file", "Write a file", {"type": "object", "properties": FIELDS, "required": list(FIELDS)})


def on(prefix=""):
    """Run a test on the routes that begin with `prefix`; leave it out when that server is not named."""
    routes = [route for route in ROUTES if route.startswith(prefix)]
    return pytest.mark.parametrize("provider", routes, indirect=True) if routes else lambda test: None


@pytest.fixture
async def provider(request):
    server, name = request.param.split("/")
    provider = PROVIDERS[name](Endpoint(f"{URLS[server]}/v1", KEY))
    yield provider
    await provider.aclose()


def write(content, path):
    return UserMessage(f"Write the text {content} to the file {path}")


@on()
async def test_text_streams_and_a_cut_is_seen(provider):
    await provider.check("smol")
    pieces = []
    chat = provider.chat(ChatSetup("smol", reasoning=Reasoning(8)))
    reply = await chat.reply([UserMessage("Tell a long story."), Note("Answer in English.")], pieces.append)
    assert len(pieces) > 1 and "".join(pieces) == reply.text
    assert (reply.truncated, reply.usage.output_tokens) == (True, 8)


@on()
async def test_a_tool_is_called_and_its_result_is_accepted(provider, request):
    messages = []
    for n, (content, path) in enumerate([("apple", "a.txt"), ("blue", "notes.md"), ("cat", "b.txt")]):
        example = ToolCall(f"c{n}", "write_file", json.dumps({"path": path, "content": content}))
        messages += [write(content, path), AssistantMessage("", (example,))]  # so small a model needs examples
    expected = {"path": "hello.txt", "content": "hello"}
    messages.append(write(**expected))
    chat = provider.chat(ChatSetup("smol", tools=(WRITE,), reasoning=Reasoning(80)))
    # Ollama's chat-completions route samples at temperature 1, whatever the Modelfile says.
    sampled = request.node.callspec.id == "ollama/openai-compatible"
    for _ in range(10 if sampled else 1):
        reply = await chat.reply(messages)
        if len(reply.calls) == 1:
            break
    (call,) = reply.calls
    assert call.name == "write_file"
    assert json.loads(call.arguments) == expected or sampled
    messages += [AssistantMessage(reply.text, reply.calls), ToolResult(call.id, call.name, "Written.")]
    assert (await chat.reply(messages)).usage.input_tokens > reply.usage.input_tokens


@on("llamacpp")
async def test_the_server_s_own_counts_show_the_prefix_reused(provider):
    rules = f"{uuid.uuid4()} " + "Keep every answer short and plain. " * 40
    chat, messages, counts = provider.chat(ChatSetup("smol", rules, (WRITE,), Reasoning(4))), [UserMessage("Go")], []
    for step in range(4):
        usage = (await chat.reply(messages)).usage
        counts.append((usage.input_tokens, usage.cached_tokens))
        call = ToolCall(f"c{step}", "write_file", '{"path": "a", "content": "b"}')
        messages += [AssistantMessage("", (call,)), ToolResult(call.id, call.name, "Written."), Note(f"Step {step}")]
    print("input and cached tokens:", counts)
    assert counts[0][1] < 20
    assert all(cached >= before - 1 for (before, _), (_, cached) in pairwise(counts))


@on("llamacpp")
async def test_llamacpp_s_overflow_has_its_code(provider):
    with pytest.raises(ProviderError) as raised:
        await provider.chat(ChatSetup("smol")).reply([UserMessage("one two " * 9000)])
    assert raised.value.code is Code.CONTEXT_LENGTH


@on("ollama/ollama")
async def test_ollama_refuses_a_prompt_that_it_would_have_cut(provider):
    assert (await provider.describe("smol")).context_window == 8192
    messages = [UserMessage("one two " * 300), AssistantMessage("Yes", ()), UserMessage("Hi")]
    with pytest.raises(ProviderError) as raised:
        await provider.chat(ChatSetup("smol", context_window=256)).reply(messages)
    assert raised.value.code is Code.CONTEXT_LENGTH


@on("ollama")
async def test_an_unknown_model_is_refused_with_a_near_one(provider):
    with pytest.raises(ProviderError, match="It has smol"):
        await provider.check("smoll")
