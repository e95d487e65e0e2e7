"""Anthropic's Messages API."""

import re
from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from attrs import evolve, frozen

from brabo_adapters.llm import quirks
from brabo_adapters.llm.calls import CallDraft, as_text, mend
from brabo_adapters.llm.dialect import Dialect, every_page
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import ReplyReader, count, string
from brabo_adapters.llm.writing import (
    NO_REPLY,
    NO_TEXT,
    PDF,
    Json,
    RequestWriter,
    Spoken,
    arguments_of,
    base64,
    marked,
    media_type,
)
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ChatSetup, ModelInfo
from brabo_core.turn.messages import AssistantMessage, Attachment, Message, Note, ToolCall, ToolResult

_SMALLEST_BUDGET = 1024
_THINKING = ("thinking", "redacted_thinking")


@frozen
class Replay:
    """A reply's blocks in their order, which a signature covers. A call is only a place in that order."""

    blocks: tuple[Json, ...]


class Writer(RequestWriter):
    def fields(self, messages: Sequence[Message]) -> Json:
        setup = self.setup
        fields: Json = {"model": setup.model, "stream": True, "max_tokens": setup.reasoning.max_tokens}
        if setup.tools:
            fields["tools"] = [
                {"name": t.name, "description": t.description, "input_schema": {"type": "object", **t.parameters}}
                for t in setup.tools
            ]
        if setup.instructions.strip():
            block = _block(setup.instructions)
            fields["system"] = [marked(block) if self.cache_marks else block]
        if self.extra.get("thinking", {}).get("type") == "enabled" and _lost_its_thinking(messages):
            return fields  # this kind of thinking cannot begin in the middle of a run of tool calls
        return fields | self.extra

    def opening(self) -> list[Json]:
        return []

    def assistant(self, message: AssistantMessage) -> Json:
        kept = message.thinking.blocks if isinstance(message.thinking, Replay) else ()
        if "".join(block.get("text", "") for block in kept) != message.text:
            kept = (*(block for block in kept if block["type"] in _THINKING), _block(message.text))
        calls = [_call(call) for call in reversed(message.calls)]
        content = []
        for block in kept:
            if block["type"] == "tool_use":
                content += [calls.pop()] if calls else []
            elif block["type"] != "text" or block["text"].strip():
                content.append(block)
        content += reversed(calls)
        if not content or content[-1]["type"] in _THINKING:
            content.append(_block(NO_REPLY))
        return {"role": "assistant", "content": content}

    def inputs(self, results: list[ToolResult], spoken: list[Spoken], mark: bool) -> list[Json]:
        content = [_result(result) for result in results]
        stable = len(content) - 1
        for message in spoken:
            content += map(_block, self.pieces(message))
            stable = stable if isinstance(message, Note) else len(content) - 1
        if mark:
            content[stable] = marked(content[stable])
        return [{"role": "user", "content": content}]


def _lost_its_thinking(messages: Sequence[Message]) -> bool:
    replies = [message for message in messages if isinstance(message, AssistantMessage)]
    return bool(replies and replies[-1].calls) and not any(isinstance(m.thinking, Replay) for m in replies)


def _block(piece: str | Attachment) -> Json:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    source = {"type": "base64", "media_type": media_type(piece), "data": base64(piece)}
    return {"type": "document" if media_type(piece) == PDF else "image", "source": source}


def _call(call: ToolCall) -> Json:
    return {"type": "tool_use", "id": _id(call.id), "name": call.name, "input": arguments_of(call)}


def _result(result: ToolResult) -> Json:
    text = result.text if result.text.strip() else NO_TEXT
    block: Json = {"type": "tool_result", "tool_use_id": _id(result.call), "content": text}
    return block if result.ok else {**block, "is_error": True}


def _id(call_id: str) -> str:
    """A call made by another provider's model may have an id that Anthropic refuses."""
    return re.sub(r"[^A-Za-z0-9_-]", "_", call_id)


class Reader(ReplyReader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._blocks: dict[int, tuple[str, dict[str, list[str]]]] = {}
        """By index: each block's type, and the pieces of each of its fields."""
        self._calls: dict[int, CallDraft] = {}
        self._counts: Json = {}

    def event(self, event: Any) -> None:
        kind = event.get("type")
        if kind == "content_block_delta":
            self._delta(event["index"], event["delta"])
        elif kind == "content_block_start":
            self._begin(event["index"], event["content_block"])
        elif kind == "message_start":
            self._message(event["message"])
        elif kind == "message_delta":
            self._message({**event["delta"], "usage": event.get("usage")})
        elif kind == "message_stop":
            self.ended = True
        elif kind == "message":  # not streamed
            self._message(event)
            self.ended = True
        elif event.get("error"):
            raise self.failures.of_event(event)

    def thinking(self) -> Replay | None:
        """Thinking that was cut has no signature, and would be refused."""
        whole = (
            {"type": kind, **{name: mend("".join(pieces)) for name, pieces in fields.items()}}
            for kind, fields in self._blocks.values()
        )
        blocks = tuple(block for block in whole if block["type"] != "thinking" or block["signature"])
        return Replay(blocks) if any(block["type"] in _THINKING for block in blocks) else None

    def _message(self, message: Json) -> None:
        self.model = string(message.get("model")) or self.model
        self.stop_reason = string(message.get("stop_reason")) or self.stop_reason
        for index, block in enumerate(message.get("content") or ()):
            self._begin(index, block)
        if usage := message.get("usage"):
            counts = self._counts
            counts.update((name, value) for name, value in usage.items() if value is not None)
            read, written = (count(counts.get(f"cache_{kind}_input_tokens")) for kind in ("read", "creation"))
            self.usage = Usage(
                (count(counts.get("input_tokens")) or 0) + (read or 0) + (written or 0),
                count(counts.get("output_tokens")) or 0,
                read,
                written,
                count(counts.get("output_tokens_details", {}).get("thinking_tokens")),
            )

    def _begin(self, index: int, block: Json) -> None:
        kind = block["type"]
        if kind == "tool_use":
            draft = self._calls[index] = self.new_call()
            draft.id, draft.name = string(block.get("id")), string(block["name"])
            self.add_arguments(draft, as_text(block["input"]) if block.get("input") else "")
            self._blocks[index] = (kind, {})
        elif kind in ("text", *_THINKING):
            names = {"text": ("text",), "thinking": ("thinking", "signature")}.get(kind, ("data",))
            self._blocks[index] = (kind, {name: [] for name in names})
            self._delta(index, block)

    def _delta(self, index: int, delta: Json) -> None:
        if index in self._calls:
            self.add_arguments(self._calls[index], string(delta.get("partial_json")))
        elif index in self._blocks:
            for name, pieces in self._blocks[index][1].items():
                if piece := string(delta.get(name)):
                    pieces.append(piece)
                    if name == "text":
                        self.text.arrived.append(piece)
                    elif name == "thinking":
                        self.reasoning.arrived.append(piece)
                    else:
                        self.size += len(piece)


def reasoning_fields(setup: ChatSetup, info: ModelInfo) -> Json:
    if setup.reasoning.off:
        return quirks.claude_thinking_off(setup.model)
    if quirks.claude_version(setup.model) >= (4, 6):  # these take no budget; the stream is still held to it
        return {"thinking": {"type": "adaptive", "display": "summarized"}}
    return {"thinking": {"type": "enabled", "budget_tokens": max(setup.reasoning.budget or 0, _SMALLEST_BUDGET)}}


async def look_up(http: Http, info: ModelInfo) -> ModelInfo:
    return evolve(_model(await http.json(f"/v1/models/{quote(info.id, safe='')}")), id=info.id)


async def catalogue(http: Http) -> list[ModelInfo]:
    return [_model(entry) for entry in await every_page(http, "/v1/models", "after_id", limit="1000")]


def _model(entry: Json) -> ModelInfo:
    model = string(entry["id"])
    thinking = (entry.get("capabilities") or {}).get("thinking") or {}
    reasons = thinking.get("supported", quirks.claude_version(model) >= (3, 7))
    return ModelInfo(model, count(entry.get("max_input_tokens")) or None, bool(reasons))


DIALECT = Dialect(
    chat_path="/v1/messages",
    from_root=True,
    writer=Writer,
    reader=Reader,
    authorise=lambda key: {"x-api-key": key},
    known=lambda model, environ: _model({"id": model}),
    look_up=look_up,
    catalogue=catalogue,
    cache_marks=lambda model: 2,  # the older one is where the previous call wrote the cache
    reasoning_fields=reasoning_fields,
)
