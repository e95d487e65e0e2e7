"""A real run written to a file, and played back with no network.

The file is JSON lines: the model, then one exchange for each call. An exchange holds only the messages that its
request added to an earlier one. Neither the address nor the key is part of it.
"""

import hashlib
import json
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import anyio
import attrs

from brabo_app.agent.models import AgentModels
from brabo_app.log.codec import structure
from brabo_app.loop.model import Model
from brabo_app.registry import Registry
from brabo_app.testing.script import ScriptError
from brabo_app.testing.stand_in import StandIn
from brabo_core.errors import Code, Refusal
from brabo_core.ports.llm import (
    Capabilities,
    Chat,
    ChatSetup,
    Endpoint,
    ModelInfo,
    OnText,
    Provider,
    ProviderError,
    Reply,
)
from brabo_core.turn.messages import Message
from brabo_core.turn.retries import MAX_RETRY_AFTER

_FORMAT = 1
_SHOWN_CHARACTERS = 60
Json = dict[str, Any]


class Recorder(StandIn):
    """Passes every call on to a real model. Its first call replaces the file."""

    def __init__(
        self,
        model: str | Provider,
        path: str | os.PathLike[str],
        *,
        base_url: str | None = None,
        api_key: str | None = None,
        model_id: str = "",
    ) -> None:
        self._models = AgentModels(Registry(), model, None, Endpoint(base_url, api_key), ModelInfo(model_id))
        real = self._models.first
        super().__init__(real.provider.name, real.provider.capabilities, ModelInfo(real.id))
        self._path = Path(path)
        self._writing = threading.Lock()
        self._written = 0

    def chat(self, setup: ChatSetup) -> Chat:
        return _RecordedChat(self, setup)

    async def describe(self, model: str) -> ModelInfo:
        real = await self._real()
        await real.describe()
        self._info = real.info
        return self._info

    async def aclose(self) -> None:
        await self._models.aclose()

    async def _real(self) -> Model:
        return self._models.chain(await self._models.pool())[0]

    def _write(self, exchange: Json) -> int:
        """Returns the exchange's number."""
        with self._writing:
            lines = [exchange]
            if not self._written:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                model = {"provider": self.name, "capabilities": _plain(self.capabilities), "model": _plain(self._info)}
                lines.insert(0, {"format": _FORMAT, **model})
            with self._path.open("a" if self._written else "w") as file:
                file.writelines(json.dumps(line) + "\n" for line in lines)
            self._written += 1
            return self._written


class _RecordedChat:
    def __init__(self, recorder: Recorder, setup: ChatSetup) -> None:
        self._recorder = recorder
        self._setup = setup
        self._chat: Chat | None = None
        self._opening: Json = {"setup": _fixed_part(setup)}
        self._sent = 0

    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        self._chat = self._chat or (await self._recorder._real()).provider.chat(self._setup)
        streamed: list[str] = []

        def listen(text: str) -> None:
            streamed.append(text)
            if on_text:
                on_text(text)

        try:
            reply = await self._chat.reply(messages, listen, on_reasoning)
        except ProviderError as error:
            failure = {name: getattr(error, name) for name in ("code", "message", "detail", "transient", "retry_after")}
            self._write(messages, {"reply": {"text": "".join(streamed)}, "error": failure})
            raise
        self._write(messages, {"reply": _plain(reply)})
        return reply

    def _write(self, messages: Sequence[Message], outcome: Json) -> None:
        added = [_plain(message) for message in messages[self._sent :]]
        self._opening = {"after": self._recorder._write({**self._opening, "messages": added, **outcome})}
        self._sent = len(messages)


@attrs.define
class _Node:
    """The recorded requests as a tree: a setup, then one message a level."""

    branches: "dict[str, _Node]" = attrs.Factory(dict)
    outcomes: list[Json] = attrs.Factory(list)


class Replay(StandIn):
    """Answers each request as the same request was answered, once, in whatever order the runs come."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._root, ends = _Node(), list[_Node]()
        try:
            header, *exchanges = map(json.loads, Path(path).read_bytes().splitlines())
            if header["format"] != _FORMAT:
                raise ValueError("it was written by another version")
            for exchange in exchanges:
                node = ends[exchange["after"] - 1] if "after" in exchange else self._root
                for part in [*([exchange["setup"]] if "setup" in exchange else []), *exchange["messages"]]:
                    node = node.branches.setdefault(json.dumps(part), _Node())
                node.outcomes.append(exchange)
                ends.append(node)
            capabilities, info = structure(header["capabilities"], Capabilities), structure(header["model"], ModelInfo)
            super().__init__(header["provider"], capabilities, info)
        except (OSError, ValueError, LookupError, TypeError) as error:
            raise Refusal("invalid_recording", f"Cannot replay {path} ({error}); make it with Recorder.") from error

    def chat(self, setup: ChatSetup) -> Chat:
        return _ReplayedChat(self._root, setup)


class _ReplayedChat:
    def __init__(self, root: _Node, setup: ChatSetup) -> None:
        self._node = _follow(root, _fixed_part(setup), "its setup")
        self._sent = 0

    async def reply(
        self, messages: Sequence[Message], on_text: OnText | None = None, on_reasoning: OnText | None = None
    ) -> Reply:
        await anyio.lowlevel.checkpoint()
        for message in messages[self._sent :]:
            self._node = _follow(self._node, _plain(message), f"message {self._sent + 1}")
            self._sent += 1
        if not self._node.outcomes:
            raise ScriptError(f"The recording has no reply left for this request, of {self._sent} messages.")
        outcome = self._node.outcomes.pop(0)
        reply = structure(outcome["reply"], Reply)
        for listener, text in ((on_reasoning, reply.reasoning), (on_text, reply.text)):
            if listener and text:
                listener(text)
        if error := outcome.get("error"):
            # A wait is skipped, unless its length is why the run gave up.
            wait = error["retry_after"] if (error["retry_after"] or 0) > MAX_RETRY_AFTER else 0
            raise ProviderError(**{**error, "code": Code(error["code"]), "retry_after": wait})
        return reply


def _follow(node: _Node, part: Json, where: str) -> _Node:
    if (sent := json.dumps(part)) in node.branches:
        return node.branches[sent]
    if not node.branches:
        raise ScriptError(f"The request goes past the end of the recording, at {where}.")
    at, recorded = max((len(os.path.commonprefix([sent, each])), each) for each in node.branches)  # noqa: RUF071
    shown = slice(start := max(at - _SHOWN_CHARACTERS // 2, 0), start + _SHOWN_CHARACTERS)
    raise ScriptError(
        f"The request differs from the recording in {where}: sent `{sent[shown]}`, was `{recorded[shown]}`."
    )


def _fixed_part(setup: ChatSetup) -> Json:
    tools = json.loads(json.dumps([[t.name, t.description, t.parameters] for t in setup.tools], default=dict))
    return {"instructions": setup.instructions, "tools": tools, "max_tokens": setup.reasoning.max_tokens}


def _plain(value: Any) -> Json:
    """Without thinking, which only its vendor can read, and with a digest in place of an attachment's bytes."""
    return attrs.asdict(
        value,
        filter=lambda field, _: field.name != "thinking",
        value_serializer=lambda _, __, each: hashlib.sha256(each).hexdigest() if isinstance(each, bytes) else each,
    )
