"""A request body that grows with the conversation, each message encoded once."""

import json
from abc import ABC, abstractmethod
from base64 import b64encode
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any, ClassVar

from brabo_adapters import fastjson
from brabo_adapters.llm.calls import mend
from brabo_core.errors import Refusal
from brabo_core.ports.llm import ChatSetup
from brabo_core.turn.messages import (
    AssistantMessage,
    Attachment,
    Message,
    Note,
    ToolCall,
    ToolResult,
    UserMessage,
)

Json = dict[str, Any]
Spoken = UserMessage | Note

IMAGES = frozenset({"image/png", "image/jpeg", "image/gif", "image/webp"})
PDF = "application/pdf"
NO_REPLY = "(no reply)"
NO_TEXT = "(empty)"
_TEXT_SUBTYPES = ("json", "xml", "yaml", "toml", "javascript", "sql", "x-sh")


class RequestWriter(ABC):
    """Holds one chat's encoded messages. A dialect says how each kind is written."""

    binary_types: ClassVar[frozenset[str]] = IMAGES | {PDF}

    def __init__(self, setup: ChatSetup, extra: Json, cache_marks: int, attachments: bool) -> None:
        self.setup = setup
        self.extra = extra
        """The fields that the provider's capabilities add."""
        self.cache_marks = cache_marks
        self._accepted = self.binary_types if attachments else frozenset()
        self._parts: list[bytes] = []
        self._unmarked: deque[tuple[int, bytes]] = deque()
        """For each part that carries a cache mark, its place and how it reads once the mark has moved on."""
        self._count = 0
        self._comma = b""
        self._user_spoke_last = False

    @abstractmethod
    def fields(self, messages: Sequence[Message]) -> Json:
        """All but `messages`. Asked once, with the first call's messages."""

    def opening(self) -> list[Json]:
        """The messages that come before the conversation."""
        return [{"role": "system", "content": self.setup.instructions}] if self.setup.instructions else []

    @abstractmethod
    def assistant(self, message: AssistantMessage) -> Json: ...

    @abstractmethod
    def inputs(self, results: list[ToolResult], spoken: list[Spoken], mark: bool) -> list[Json]:
        """What came between two replies. `mark` puts a cache mark on the last of it that is not a note."""

    def body(self, messages: Sequence[Message]) -> bytes:
        if not self._parts:
            self._parts.append(_encode(self.fields(messages))[:-1] + b',"messages":[')
            self._append(self.opening())
        for replies, group in groupby(messages[self._count :], lambda m: isinstance(m, AssistantMessage)):
            run = list(group)
            if replies:
                self._append([self.assistant(m) for m in run if isinstance(m, AssistantMessage)])
                self._user_spoke_last = False
            else:
                self._add_inputs(run)
            self._count += len(run)
        return b"".join([*self._parts, b"]}"])

    def pieces(self, message: Spoken) -> Iterator[str | Attachment]:
        """A user-role message as text and binary attachments, the attachments first."""
        if isinstance(message, Note):
            yield f"[Note from the system, not from the user: {message.note}]"
            return
        for attachment in message.attachments:
            kind = media_type(attachment)
            if kind in self._accepted:
                yield attachment
            elif kind.startswith("text/") or kind.endswith(_TEXT_SUBTYPES):
                yield f"[Attached file {attachment.name}]\n{attachment.data.decode(errors='replace')}"
            else:
                raise Refusal(
                    "unsupported_attachment",
                    f"{attachment.name} is {kind}, which this provider cannot take; "
                    f"it takes {', '.join(['text', *sorted(self._accepted)])}.",
                )
        if message.text.strip():
            yield message.text
        elif not message.attachments:
            yield NO_TEXT

    def _add_inputs(self, run: list[Message]) -> None:
        results = [m for m in run if isinstance(m, ToolResult)]
        spoken = [m for m in run if isinstance(m, UserMessage | Note)]
        plain = self.inputs(results, spoken, mark=False)
        if self._user_spoke_last:
            # Strict templates want the roles to alternate, and what was already sent must not change.
            self._append([self.assistant(AssistantMessage(NO_REPLY, ()))])
        self._user_spoke_last = bool(spoken)
        if not self.cache_marks or all(isinstance(m, Note) for m in run):
            self._append(plain)
            return
        self._unmarked.append((len(self._parts), self._part(plain)))
        self._append(self.inputs(results, spoken, mark=True))
        if len(self._unmarked) > self.cache_marks:
            place, part = self._unmarked.popleft()
            self._parts[place] = part

    def _append(self, messages: list[Json]) -> None:
        if messages:
            self._parts.append(self._part(messages))
            self._comma = b","

    def _part(self, messages: list[Json]) -> bytes:
        return self._comma + _encode(messages)[1:-1]


def _encode(value: object) -> bytes:
    """Vendors refuse half a character, which text decoded from a file name or a command's output can hold."""
    encoded = fastjson.dumps(value)
    if b"\\ud" in encoded:
        return mend(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()
    return encoded


def marked(block: Json) -> Json:
    return {**block, "cache_control": {"type": "ephemeral"}}


def media_type(attachment: Attachment) -> str:
    return attachment.media_type.partition(";")[0].strip().lower()


def base64(attachment: Attachment) -> str:
    return b64encode(attachment.data).decode()


def function_tools(setup: ChatSetup) -> Json:
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": dict(t.parameters)},
        }
        for t in setup.tools
    ]
    return {"tools": tools} if tools else {}


def arguments_of(call: ToolCall) -> Json:
    """Servers refuse a history whose arguments are not an object, so malformed ones go back as none."""
    try:
        arguments = fastjson.loads(call.arguments)
    except (ValueError, RecursionError):
        return {}
    return arguments if isinstance(arguments, dict) else {}
