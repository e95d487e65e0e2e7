"""How a vendor's server says things. An author writes one `Wire`, and the suite plays the server with it."""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from brabo_adapters.contracts.provider_server import Request, Response
from brabo_core.errors import Code
from brabo_core.turn.messages import ToolCall

USUAL_STATUS = {
    Code.AUTH: 401,
    Code.INSUFFICIENT_CREDIT: 402,
    Code.MODEL_NOT_FOUND: 404,
    Code.CONTEXT_LENGTH: 413,
    Code.RATE_LIMIT: 429,
    Code.UPSTREAM: 500,
}


@frozen
class Said:
    """What the model says in one reply, in this order."""

    reasoning: tuple[str, ...] = ()
    signature: str = ""
    """Signs the reasoning. A wire with no signatures leaves it out, as one with no reasoning does that."""
    text: tuple[str, ...] = ()
    calls: tuple[ToolCall, ...] = ()
    cut: bool = False
    """The output cap ended the reply."""
    input_tokens: int = 11
    output_tokens: int = 7


class Wire(ABC):
    @abstractmethod
    def reply(self, said: Said) -> Response:
        """A streamed reply. Each piece of text has a chunk of its own, and the ending comes in later ones."""

    def failure(self, code: Code, message: str) -> Response:
        """How the server refuses a request, for each code in `USUAL_STATUS`. The body holds `message`."""
        return Response.json({"error": {"message": message}}, USUAL_STATUS[code])

    def is_chat(self, request: Request) -> bool:
        return request.method == "POST"

    def catalogue(self, request: Request, models: Sequence[str]) -> Response:
        """The answer to any other request, from a server with these models. Use small pages, if it has pages."""
        return Response.json({"error": "no such route"}, 404)

    def cost(self, request: Request, micros: int) -> Response:
        """The answer to `reconcile`. Needed with `Capabilities.reconcile_cost`."""
        return Response.json({"error": "no such route"}, 404)


class ChatCompletionsWire(Wire):
    """OpenAI's chat completions, for a provider that speaks them."""

    def reply(self, said: Said) -> Response:
        head = {"id": "gen-1", "object": "chat.completion.chunk", "created": 1, "model": "served-model"}
        ending = "length" if said.cut else "tool_calls" if said.calls else "stop"
        choices: list[dict[str, Any]] = [{"delta": delta, "finish_reason": None} for delta in self.deltas(said)]
        choices.append({"delta": {}, "finish_reason": ending})
        usage = {
            "prompt_tokens": said.input_tokens,
            "completion_tokens": said.output_tokens,
            "total_tokens": said.input_tokens + said.output_tokens,
        }
        events = [event({**head, "choices": [{"index": 0, **choice}]}) for choice in choices]
        return Response([*events, event({**head, "choices": [], "usage": usage}), b"data: [DONE]\n\n"])

    def deltas(self, said: Said) -> Iterator[dict[str, Any]]:
        yield {"role": "assistant", "content": ""}
        yield from ({"reasoning_content": piece} for piece in said.reasoning)
        yield from ({"content": piece} for piece in said.text)
        for index, call in enumerate(said.calls):
            function = {"name": call.name, "arguments": ""}
            yield {"tool_calls": [{"index": index, "id": call.id, "type": "function", "function": function}]}
            for piece in (call.arguments[:5], call.arguments[5:]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    def catalogue(self, request: Request, models: Sequence[str]) -> Response:
        start = models.index(request.query["after"]) + 1 if "after" in request.query else 0
        page = [{"id": m, "object": "model", "created": 1, "owned_by": "test"} for m in models[start : start + 2]]
        return Response.json({"object": "list", "data": page, "has_more": start + 2 < len(models)})


def event(data: object) -> bytes:
    """One server-sent event."""
    return b"data: %s\n\n" % json.dumps(data, ensure_ascii=False).encode()
