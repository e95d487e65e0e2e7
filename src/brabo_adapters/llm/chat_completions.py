"""OpenAI's chat completions, as the many servers that imitate it really speak it."""

from collections.abc import Sequence
from typing import Any

from attrs import frozen

from brabo_adapters.llm import quirks
from brabo_adapters.llm.calls import CallDraft, as_text, real_calls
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
    function_tools,
    marked,
    media_type,
)
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ModelInfo
from brabo_core.turn.messages import AssistantMessage, Attachment, Message, Note, ToolResult


@frozen
class Replay:
    """What a server wants back: fields of the message, and of each call by its place, since ids may be renewed."""

    message: Json
    calls: dict[int, object]


class Writer(RequestWriter):
    def cap_field(self) -> str:
        """OpenAI's reasoning models refuse `max_tokens`; most other servers know nothing else."""
        return "max_completion_tokens" if quirks.is_openai_reasoner(self.setup.model) else "max_tokens"

    def fields(self, messages: Sequence[Message]) -> Json:
        return {
            "model": self.setup.model,
            "stream": True,
            "stream_options": {"include_usage": True},
            self.cap_field(): self.setup.reasoning.max_tokens,
            **function_tools(self.setup),
            **self.extra,
        }

    def opening(self) -> list[Json]:
        if self.cache_marks and self.setup.instructions.strip():
            return [{"role": "system", "content": [marked(_part(self.setup.instructions))]}]
        return super().opening()

    def assistant(self, message: AssistantMessage) -> Json:
        if not message.calls:
            return {"role": "assistant", "content": message.text or NO_REPLY}
        replay = message.thinking
        if not isinstance(replay, Replay):
            fields, signature = quirks.in_place_of_thinking(self.setup.model)
            replay = Replay(fields, {0: signature})
        calls = []
        for place, call in enumerate(message.calls):
            function = {"name": call.name, "arguments": call.arguments if arguments_of(call) else "{}"}
            written: Json = {"id": call.id, "type": "function", "function": function}
            if extra := replay.calls.get(place):
                written["extra_content"] = extra
            calls.append(written)
        return {"role": "assistant", "content": message.text or None, "tool_calls": calls, **replay.message}

    def inputs(self, results: list[ToolResult], spoken: list[Spoken], mark: bool) -> list[Json]:
        written: list[Json] = [
            {"role": "tool", "tool_call_id": result.call, "content": [_part(result.text or NO_TEXT)]}
            for result in results
        ]
        stable = written[-1]["content"][-1] if written else {}
        if spoken:
            parts: list[Json] = []
            for message in spoken:
                parts += map(_part, self.pieces(message))
                stable = stable if isinstance(message, Note) else parts[-1]
            written.append({"role": "user", "content": parts})
        if mark:
            stable.update(marked(stable))
        if not self.cache_marks:  # many servers take only a string, where a string will do
            for entry in written:
                if all("text" in part for part in entry["content"]):
                    entry["content"] = "\n\n".join([part["text"] for part in entry["content"]])
        return written


def _part(piece: str | Attachment) -> Json:
    if isinstance(piece, str):
        return {"type": "text", "text": piece}
    url = f"data:{media_type(piece)};base64,{base64(piece)}"
    if media_type(piece) == PDF:
        return {"type": "file", "file": {"filename": piece.name, "file_data": url}}
    return {"type": "image_url", "image_url": {"url": url}}


class Reader(ReplyReader):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._by_index: dict[object, CallDraft] = {}
        self._reasoning_field = ""
        self._details: list[Json] = []

    def event(self, event: Any) -> None:
        if event.get("error") or event.get("object") == "error":
            raise self.failures.of_event(event)
        if not self.model:
            self.model, self.generation = string(event.get("model")), str(event.get("id") or "")
        if usage := event.get("usage"):
            self.usage = self.usage_of(usage)
        for choice in event.get("choices") or ():
            if delta := choice.get("delta"):
                self._delta(delta)
            elif "delta" not in choice and (message := choice.get("message")):
                calls = [{**call, "index": n} for n, call in enumerate(message.get("tool_calls") or ())]
                self._delta({**message, "tool_calls": calls})
                self.stop_reason = "stop"
            if reason := choice.get("finish_reason"):
                if choice.get("error"):
                    raise self.failures.of_event(choice)
                self.stop_reason = reason.lower()

    def usage_of(self, usage: Json) -> Usage:
        read, wrote = usage.get("prompt_tokens_details") or {}, usage.get("completion_tokens_details") or {}
        return Usage(
            count(usage.get("prompt_tokens")) or 0,
            count(usage.get("completion_tokens")) or 0,
            count(read.get("cached_tokens", usage.get("prompt_cache_hit_tokens"))),
            count(read.get("cache_write_tokens")),
            count(wrote.get("reasoning_tokens")),
        )

    def is_whole(self) -> bool:
        return self.ended or bool(self.stop_reason)

    def thinking(self) -> Replay | None:
        fields: Json = {}
        if self._details:
            fields["reasoning_details"] = _joined(self._details)
        elif self._reasoning_field:
            fields[self._reasoning_field] = self.reasoning.whole()
        signatures = {place: draft.signature for place, draft in enumerate(real_calls(self.drafts)) if draft.signature}
        return Replay(fields, signatures) if fields or signatures else None

    def _delta(self, delta: Json) -> None:
        if content := delta.get("content"):
            if isinstance(content, str):
                self.text.arrived.append(content)
                if len(delta) == 1:
                    return
            else:
                self._parts(content)
        for fragment in delta.get("tool_calls") or ():
            self._call(fragment)
        name = "reasoning_content" if delta.get("reasoning_content") else "reasoning"
        if reasoning := delta.get(name):
            self._reasoning_field = name
            self.reasoning.arrived.append(string(reasoning))
        for detail in delta.get("reasoning_details") or ():
            self._details.append(detail)
            self.size += 1 + len(string(detail.get("data"))) + len(string(detail.get("signature")))
            text = string(detail.get("text")) + string(detail.get("summary"))
            if not reasoning:
                self.reasoning.arrived.append(text)
        if refusal := delta.get("refusal"):
            self.text.arrived.append(string(refusal))

    def _parts(self, parts: list[Json]) -> None:
        for part in parts:
            thought = part.get("thinking")
            if isinstance(thought, list):
                thought = "".join(piece.get("text", "") for piece in thought)
            self.reasoning.arrived.append(string(thought))
            self.text.arrived.append(string(part.get("text")))

    def _call(self, fragment: Json) -> None:
        function = fragment.get("function") or {}
        call_id, name = str(fragment.get("id") or ""), string(function.get("name"))
        arguments = "" if function.get("arguments") is None else as_text(function["arguments"])
        index = fragment.get("index")
        draft = self._by_index.get(index)
        if index is None and self.drafts:
            draft = self._by_index.get(call_id) or draft or self.drafts[-1]
        if draft is None or (name and _begins_another(draft, call_id, name, arguments)):
            earlier, draft = draft, self.new_call()
            if earlier and earlier.name == name and call_id in ("", earlier.id):
                draft.repeats = earlier
        self._by_index[index] = draft
        if call_id and not draft.id:
            draft.id, self._by_index[call_id] = call_id, draft
        if name:
            self.size += len(name)
            draft.name = name if name.startswith(draft.name) else draft.name + name
        self.add_arguments(draft, arguments)
        draft.signature = fragment.get("extra_content") or draft.signature


def _begins_another(draft: CallDraft, call_id: str, name: str, arguments: str) -> bool:
    """Whether a fragment with a name starts a new call, on a server whose indexes do not tell."""
    if not draft.name:
        return False
    if call_id and draft.id and call_id != draft.id:
        return not draft.pieces or arguments[:1] in ("", "{")
    return arguments[:1] in ("", "{") and (draft.is_whole() or (bool(draft.pieces) and name != draft.name))


def _joined(details: list[Json]) -> list[Json]:
    """A block of reasoning streams in pieces, its signature last, and must go back as one."""
    blocks: list[tuple[Json, list[str]]] = []
    for detail in details:
        key = {"reasoning.text": "text", "reasoning.summary": "summary"}.get(str(detail.get("type")))
        last = blocks[-1][0] if blocks else {}
        same = all(last.get(name) == detail.get(name) for name in ("type", "index"))
        if not (key and same) or last.get("signature"):
            blocks.append((dict(detail), []))
        block, pieces = blocks[-1]
        block.update({name: value for name, value in detail.items() if value})
        if key and key in detail:
            pieces.append(detail[key] or "")
    for block, pieces in blocks:
        if pieces:
            block["text" if block["type"] == "reasoning.text" else "summary"] = "".join(pieces)
    return [block for block, _ in blocks]


async def catalogue(http: Http) -> list[ModelInfo]:
    return [
        ModelInfo(string(entry["id"]), count(entry.get("context_length") or entry.get("max_model_len")))
        for entry in await every_page(http, "/models", "after")
    ]


DIALECT = Dialect(chat_path="/chat/completions", writer=Writer, reader=Reader, catalogue=catalogue)
