"""Acme's wire format: one JSON request, answered by one line of ASCII JSON for each thing that the model does."""

import json
from collections.abc import AsyncIterator, Sequence
from typing import Any
from uuid import uuid4

from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ChatSetup, OnText, ProviderError, Reply
from brabo_core.turn.messages import AssistantMessage, Message, Note, ToolCall, ToolResult, UserMessage


def write_request(setup: ChatSetup, messages: Sequence[Message]) -> str:
    request = {
        "model": setup.model,
        "rules": setup.instructions,
        "limit": setup.reasoning.max_tokens,
        "gadgets": [{"name": t.name, "about": t.description, "takes": dict(t.parameters)} for t in setup.tools],
        "story": [_entry(message) for message in messages],
    }
    return json.dumps(request)


def _entry(message: Message) -> dict[str, Any]:
    match message:
        case UserMessage(text) | Note(text):
            return {"heard": text}
        case AssistantMessage(text, calls):
            return {"said": text, "used": [{"gadget": call.name, "with": call.arguments} for call in calls]}
        case ToolResult(text=text):
            return {"got": text}


async def read_reply(lines: AsyncIterator[str], on_text: OnText | None) -> Reply:
    pieces, calls = [], []
    async for line in lines:
        try:
            event = json.loads(line)
        except ValueError:
            break
        match event:
            case {"say": str(piece)}:
                pieces.append(piece)
                if on_text:
                    on_text(piece)
            case {"gadget": str(name), "with": str(arguments)}:
                calls.append(ToolCall(uuid4().hex, name, arguments))  # Brabo matches results by id; Acme, by order
            case {"end": ending, "read": int(read), "wrote": int(wrote)}:
                return Reply("".join(pieces), tuple(calls), truncated=ending == "limit", usage=Usage(read, wrote))
    raise ProviderError(Code.CONNECTION, "acme broke off before the reply was complete.")
