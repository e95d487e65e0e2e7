"""Ollama's own API, the only one of its routes on which the context size can be set."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from attrs import frozen

from brabo_adapters import fastjson
from brabo_adapters.llm.calls import as_text
from brabo_adapters.llm.dialect import Dialect
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import ReplyReader, count, string
from brabo_adapters.llm.writing import (
    IMAGES,
    NO_REPLY,
    Json,
    RequestWriter,
    Spoken,
    arguments_of,
    base64,
    function_tools,
)
from brabo_core.errors import Refusal
from brabo_core.models.cost import Usage
from brabo_core.ports.llm import ModelInfo
from brabo_core.turn.messages import AssistantMessage, Message, ToolResult

DEFAULT_CONTEXT_TOKENS = 32_768
_PORT = 11434


@frozen
class Replay:
    thinking: str


class Writer(RequestWriter):
    binary_types = IMAGES

    def fields(self, messages: Sequence[Message]) -> Json:
        return {
            "model": self.setup.model,
            "stream": True,
            # By default Ollama drops what does not fit, from the prompt and then while it writes, unsaid.
            "truncate": False,
            "shift": False,
            "options": {"num_predict": self.setup.reasoning.max_tokens, "num_ctx": self.setup.context_window},
            **function_tools(self.setup),
            **self.extra,
        }

    def assistant(self, message: AssistantMessage) -> Json:
        if not message.calls:
            return {"role": "assistant", "content": message.text or NO_REPLY}
        calls = [{"id": c.id, "function": {"name": c.name, "arguments": arguments_of(c)}} for c in message.calls]
        thinking = {"thinking": message.thinking.thinking} if isinstance(message.thinking, Replay) else {}
        return {"role": "assistant", "content": message.text, "tool_calls": calls, **thinking}

    def inputs(self, results: list[ToolResult], spoken: list[Spoken], mark: bool) -> list[Json]:
        written: list[Json] = [
            {"role": "tool", "tool_call_id": result.call, "tool_name": result.tool, "content": result.text}
            for result in results
        ]
        if pieces := [piece for message in spoken for piece in self.pieces(message)]:
            written.append({"role": "user", "content": "\n\n".join(p for p in pieces if isinstance(p, str))})
            if images := [base64(piece) for piece in pieces if not isinstance(piece, str)]:
                written[-1]["images"] = images
        return written


class Reader(ReplyReader):
    def line(self, line: bytes) -> None:
        if line.strip():
            self.event(fastjson.loads(line))

    def event(self, event: Any) -> None:
        if event.get("error"):
            raise self.failures.of_event(event)
        message = event.get("message") or {}
        self.text.arrived.append(string(message.get("content")))
        if thinking := message.get("thinking"):
            self.reasoning.arrived.append(string(thinking))
        for call in message.get("tool_calls") or ():
            draft = self.new_call()
            draft.id, draft.name = string(call.get("id")), string(call["function"]["name"])
            self.add_arguments(draft, as_text(call["function"].get("arguments")))
        if event.get("done"):
            self.ended = True
            self.model = string(event.get("model"))
            self.stop_reason = string(event.get("done_reason")) or "stop"
            read, wrote = count(event.get("prompt_eval_count")), count(event.get("eval_count"))
            self.usage = None if read is None and wrote is None else Usage(read or 0, wrote or 0)

    def thinking(self) -> Replay | None:
        return Replay(self.reasoning.whole()) if self.reasoning.size else None


def host(environ: Mapping[str, str]) -> str | None:
    """Ollama's own variable, where the scheme and the port may be left out."""
    value = environ.get("OLLAMA_HOST", "").strip()
    if not value or "://" in value:
        return value
    value = re.sub(r"^(0\.0\.0\.0)?(?=:\d+$|$)", "127.0.0.1", value)  # an address to listen on, not to call
    return f"http://{value}" if re.search(r":\d+(/|$)", value) else f"http://{value}:{_PORT}"


def known(model: str, environ: Mapping[str, str]) -> ModelInfo:
    chosen = environ.get("OLLAMA_CONTEXT_LENGTH") or "0"
    if not chosen.isdecimal():
        raise Refusal("invalid_context_length", f"OLLAMA_CONTEXT_LENGTH must be a number, not {chosen!r}.")
    return ModelInfo(model, int(chosen) or DEFAULT_CONTEXT_TOKENS)


async def look_up(http: Http, info: ModelInfo) -> ModelInfo:
    """As in Ollama, a Modelfile's `num_ctx` comes first, and no window is larger than the model's own."""
    shown = await http.json("/api/show", post={"model": info.id})
    own = re.search(r"^num_ctx\s+(\d+)", shown.get("parameters") or "", re.MULTILINE)
    facts = shown.get("model_info") or {}
    longest = count(facts.get(f"{facts.get('general.architecture')}.context_length"))
    window = min(filter(None, (int(own[1]) if own else info.context_window, longest)))
    return ModelInfo(info.id, window, "thinking" in (shown.get("capabilities") or ()))


async def catalogue(http: Http) -> list[ModelInfo]:
    return [ModelInfo(string(entry["name"])) for entry in (await http.json("/api/tags"))["models"] or ()]


DIALECT = Dialect(
    chat_path="/api/chat",
    from_root=True,
    writer=Writer,
    reader=Reader,
    url_from=host,
    known=known,
    look_up=look_up,
    runs_itself=lambda model: not model.lower().endswith((":cloud", "-cloud")),
    catalogue=catalogue,
    reasoning_fields=lambda setup, info: {"think": not setup.reasoning.off},
)
