"""The wires of the built-in providers, and a quick way to call one against a fake server."""

import json
from contextlib import asynccontextmanager
from pathlib import Path

from attrs import evolve

from brabo_adapters.contracts.provider import KEY, Rig, Subject
from brabo_adapters.contracts.provider_server import FakeServer, Response
from brabo_adapters.contracts.provider_wire import ChatCompletionsWire, Wire, event
from brabo_adapters.llm import PROVIDERS
from brabo_core.errors import Code

__all__ = ["CASES", "KEY", "completion", "rigged", "subject"]

CASES = Path(__file__).parents[1] / "cases"


class OpenRouterWire(ChatCompletionsWire):
    def reply(self, said):
        response = super().reply(said)
        return evolve(response, chunks=[b": OPENROUTER PROCESSING\n\n", *response.chunks])

    def deltas(self, said):
        opening, *rest = super().deltas(evolve(said, reasoning=()))
        detail = {"type": "reasoning.text", "format": "anthropic-claude-v1", "index": 0}
        yield opening
        for piece in said.reasoning:
            yield {"content": "", "reasoning": piece, "reasoning_details": [{**detail, "text": piece}]}
        if said.signature:
            yield {"content": "", "reasoning_details": [{**detail, "signature": said.signature}]}
        yield from rest

    def catalogue(self, request, models):
        if request.path.endswith("/key"):
            return Response.json({"data": {"label": "test"}})
        start = int(request.query.get("offset", 0))
        following = f"/api/v1/models?offset={start + 2}&limit=2" if start + 2 < len(models) else None
        return Response.json({"data": [{"id": m} for m in models[start : start + 2]], "links": {"next": following}})

    def cost(self, request, micros):
        if (request.path, request.query) != ("/generation", {"id": "gen-1"}):
            return super().cost(request, micros)
        return Response.json({"data": {"id": "gen-1", "total_cost": micros / 1e6, "is_byok": False}})


class TogetherWire(ChatCompletionsWire):
    def catalogue(self, request, models):
        return Response.json([{"id": model, "type": "chat", "context_length": 8192} for model in models])


class AnthropicWire(Wire):
    def reply(self, said):
        blocks = []
        if said.reasoning:
            deltas = [{"type": "thinking_delta", "thinking": piece} for piece in said.reasoning]
            deltas += [{"type": "signature_delta", "signature": said.signature}] if said.signature else []
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if said.text:
            blocks.append(({"type": "text", "text": ""}, [{"type": "text_delta", "text": t} for t in said.text]))
        for call in said.calls:
            pieces = ("", call.arguments[:5], call.arguments[5:])
            deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
            blocks.append(({"type": "tool_use", "id": call.id, "name": call.name, "input": {}}, deltas))
        ending = "max_tokens" if said.cut else "tool_use" if said.calls else "end_turn"
        return self.stream(blocks, ending, {"input_tokens": said.input_tokens}, said.output_tokens)

    def stream(self, blocks, ending, usage, output_tokens):
        message = {"id": "msg_1", "type": "message", "role": "assistant", "model": "served-model", "content": []}
        events = [("message_start", {"message": {**message, "usage": {**usage, "output_tokens": 1}}}), ("ping", {})]
        for index, (block, deltas) in enumerate(blocks):
            events.append(("content_block_start", {"index": index, "content_block": block}))
            events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
            events.append(("content_block_stop", {"index": index}))
        delta = {"stop_reason": ending, "stop_sequence": None}
        events += [("message_delta", {"delta": delta, "usage": {"output_tokens": output_tokens}})]
        events += [("message_stop", {})]
        return Response([f"event: {kind}\n".encode() + event({"type": kind, **rest}) for kind, rest in events])

    def failure(self, code, message):
        status, kind, words = {
            Code.AUTH: (401, "authentication_error", ""),
            Code.INSUFFICIENT_CREDIT: (400, "invalid_request_error", "Your credit balance is too low. "),
            Code.MODEL_NOT_FOUND: (404, "not_found_error", ""),
            Code.CONTEXT_LENGTH: (400, "invalid_request_error", "prompt is too long: 9 tokens > 8 maximum. "),
            Code.RATE_LIMIT: (429, "rate_limit_error", ""),
            Code.UPSTREAM: (529, "overloaded_error", ""),
        }[code]
        return Response.json({"type": "error", "error": {"type": kind, "message": words + message}}, status)

    def catalogue(self, request, models):
        facts = {"type": "model", "display_name": "A model", "created_at": "2026-01-01T00:00:00Z"}
        entries = [{**facts, "id": model, "lifecycle": "active", "max_input_tokens": 200_000} for model in models]
        if request.path != "/v1/models":
            found = [entry for entry in entries if request.path == f"/v1/models/{entry['id']}"]
            return Response.json(found[0]) if found else self.failure(Code.MODEL_NOT_FOUND, "no such model")
        start = models.index(request.query["after_id"]) + 1 if "after_id" in request.query else 0
        page = entries[start : start + 2]
        ends = {"first_id": page[0]["id"], "last_id": page[-1]["id"]}
        return Response.json({"data": page, "has_more": start + 2 < len(models), **ends})


class OllamaWire(Wire):
    def reply(self, said):
        messages = [{"thinking": piece} for piece in said.reasoning] + [{"content": piece} for piece in said.text]
        for index, call in enumerate(said.calls):
            function = {"index": index, "name": call.name, "arguments": json.loads(call.arguments)}
            messages.append({"tool_calls": [{"id": call.id, "function": function}]})
        blank = {"role": "assistant", "content": ""}
        lines = [{"message": {**blank, **message}, "done": False} for message in messages]
        counts = {"prompt_eval_count": said.input_tokens, "eval_count": said.output_tokens}
        lines.append({"message": blank, "done": True, "done_reason": "length" if said.cut else "stop", **counts})
        chunks = [json.dumps({"model": "served-model", **x}, ensure_ascii=False).encode() + b"\n" for x in lines]
        return Response(chunks, "application/x-ndjson")

    def failure(self, code, message):
        if code is Code.CONTEXT_LENGTH:
            return Response.json({"error": f"the input length exceeds the context length {message}"}, 400)
        return Response.json({"error": message}, super().failure(code, message).status)

    def is_chat(self, request):
        return request.path == "/api/chat"

    def catalogue(self, request, models):
        if request.path == "/api/tags":
            return Response.json({"models": [{"name": model, "model": model} for model in models]})
        facts = {"general.architecture": "llama", "llama.context_length": 8192}
        return Response.json({"model_info": facts, "capabilities": ["completion", "tools", "thinking"]})


WIRES = {"anthropic": AnthropicWire, "ollama": OllamaWire, "openrouter": OpenRouterWire, "together": TogetherWire}


def subject(name, model="test-model"):
    return Subject(PROVIDERS[name], WIRES.get(name, ChatCompletionsWire)(), model)


@asynccontextmanager
async def rigged(name="openai-compatible", model="test-model", **changes):
    with FakeServer() as server:
        rig = Rig(evolve(subject(name, model), **changes), server)
        try:
            yield rig
        finally:
            await rig.aclose()


def completion(*deltas, finish="stop", usage=None):
    """A chat-completions stream with exactly these deltas."""
    choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": finish}]
    events = [{"id": "gen-1", "model": "served-model", "choices": [choice]} for choice in choices]
    events += [{"choices": [], "usage": usage}] if usage else []
    return Response([*map(event, events), b"data: [DONE]\n\n"])
