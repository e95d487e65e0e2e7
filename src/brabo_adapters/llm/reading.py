"""From the bytes of a response, wherever they are split, to a `Reply`."""

import re
from abc import ABC, abstractmethod
from typing import Any

from brabo_adapters import fastjson
from brabo_adapters.llm.calls import CallDraft, finish_calls, is_unfinished, mend
from brabo_adapters.llm.failures import Failures
from brabo_core.errors import Code
from brabo_core.models.cost import Usage
from brabo_core.models.reasoning import CHARACTERS_PER_TOKEN, Reasoning
from brabo_core.ports.llm import MAX_REPLY_CHARACTERS, OnText, ProviderError, Reply

MALFORMED = (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError)
"""What reading a document raises when it is not JSON, or not of the expected shape."""

_MAX_UNPARSED_BYTES = 6 * MAX_REPLY_CHARACTERS  # a character escaped as \uXXXX
_ITEM_CHARACTERS = 100
_BASE64 = rb"[A-Za-z0-9+/]{256,}"  # attachments and signatures are not charged by their length
_END = b"[DONE]"
_IGNORED_LINES = (b":", b"event:", b"id:", b"retry:")
_CUT = frozenset({"length", "max_tokens", "model_length", "model_context_window_exceeded"})
_FAILED = frozenset({"error", "abort", "network_error", "insufficient_system_resource", "schema_enforcement_failed"})
_BLOCKED = frozenset({"content_filter", "refusal"})


class OverBudget(Exception):
    """The model reasoned past its budget. Raised to close the connection, which stops the charge."""


class Text:
    """Text that arrives in pieces and is passed on in whole characters."""

    def __init__(self, listener: OnText | None) -> None:
        self.arrived: list[str] = []
        self.size = 0
        self._listener = listener
        self._passed: list[str] = []
        self._half = ""

    def pass_on(self) -> None:
        for piece in self.arrived:
            if self._half or not piece.isascii():
                piece, self._half = self._half + piece, ""
                if "\ud800" <= piece[-1:] <= "\udbff":
                    piece, self._half = piece[:-1], piece[-1]
                piece = mend(piece)
            if piece:
                self.size += len(piece)
                self._passed.append(piece)
                if self._listener:
                    self._listener(piece)
        self.arrived.clear()

    def whole(self) -> str:
        if self._half:
            self._half = ""
            self.arrived.append("\N{REPLACEMENT CHARACTER}")
            self.pass_on()
        return "".join(self._passed)


class ReplyReader(ABC):
    """Reads one reply sent as server-sent events or as a plain JSON document. A dialect reads the events."""

    def __init__(
        self, failures: Failures, limit: Reasoning | None, on_text: OnText | None, on_reasoning: OnText | None
    ) -> None:
        self.failures = failures
        self.text = Text(on_text)
        self.reasoning = Text(on_reasoning)
        self.drafts: list[CallDraft] = []
        self.usage: Usage | None = None
        self.model = ""
        self.generation = ""
        self.stop_reason = ""
        self.ended = False
        """The server said that nothing more is coming."""
        self.size = 0
        """The characters held outside `text` and `reasoning`."""
        self._limit = limit
        self._partial_line = bytearray()
        self._data_lines = bytearray()
        self._document = bytearray()

    @abstractmethod
    def event(self, event: Any) -> None:
        """Take one JSON value. Text goes to `text.arrived` and `reasoning.arrived`."""

    def thinking(self) -> object:
        """What must be sent back with this reply."""
        return None

    def is_whole(self) -> bool:
        return self.ended

    def new_call(self) -> CallDraft:
        self.size += _ITEM_CHARACTERS
        self.drafts.append(CallDraft())
        return self.drafts[-1]

    def add_arguments(self, draft: CallDraft, piece: str) -> None:
        if piece:
            self.size += len(piece)
            draft.pieces.append(piece)

    def feed(self, chunk: bytes) -> bool:
        """True once the reply has ended."""
        *lines, rest = chunk.split(b"\n")
        if lines and self._partial_line:
            lines[0] = bytes(self._partial_line) + lines[0]
            self._partial_line.clear()
        if rest:
            self._partial_line += rest
            self._hold(self._partial_line)
        for line in lines:
            if (line or self._data_lines) and not self.ended:
                try:
                    self.line(line)
                except MALFORMED:
                    raise self._unreadable(line) from None
                self._pass_on()
        return self.ended

    def line(self, line: bytes) -> None:
        if line.startswith(b"data:"):
            self._data(line[5:])
        elif not line.strip():
            if self._data_lines:
                event = fastjson.loads(bytes(self._data_lines))
                self._data_lines.clear()
                self.event(event)
        elif line.startswith(b"\xef\xbb\xbf"):
            self.line(line[3:])
        elif line.startswith(b"error:"):
            raise self.failures.of_event({"error": fastjson.loads(line[6:])})
        elif not line.startswith(_IGNORED_LINES):
            self._document += line
            self._hold(self._document)

    def finish(self, reconcilable: bool) -> Reply:
        """The reply, once the body has ended."""
        if not self.ended:
            self._read_the_rest()
        if self.stop_reason in _FAILED:
            raise self.failures.error(Code.UPSTREAM, f"stopped in the middle of its reply ({self.stop_reason}).")
        if self.stop_reason in _BLOCKED:
            what = f"withheld the reply under its content policy ({self.stop_reason})."
            raise self.failures.error(Code.UPSTREAM, what, transient=False)
        if not self.is_whole():
            raise self._ended_early()
        text, calls = self.text.whole(), finish_calls(self.drafts)
        if not (text or calls or self.stop_reason):
            raise self.failures.error(Code.UPSTREAM, "ended its reply with nothing in it.")
        truncated = self.stop_reason in _CUT or any(is_unfinished(call.arguments) for call in calls)
        reasoning, generation = self.reasoning.whole(), self.generation if reconcilable else ""
        return Reply(text, calls, truncated, self.usage, reasoning, self.thinking(), self.model, generation)

    def abandon(self, request: bytes, reconcilable: bool) -> Reply:
        """The reply of a stream that was closed before its usage came."""
        read = len(re.sub(_BASE64, b"", request)) // CHARACTERS_PER_TOKEN
        reasoned, written = (text.size // CHARACTERS_PER_TOKEN for text in (self.reasoning, self.text))
        return Reply(
            self.text.whole(),
            truncated=True,
            usage=Usage(
                read,
                reasoned + written,
                reasoning_tokens=reasoned,
                estimated=True,
            ),
            reasoning=self.reasoning.whole(),
            model=self.model,
            generation=self.generation if reconcilable else "",
        )

    def _data(self, data: bytes) -> None:
        if not self._data_lines:
            if len(data) < 10 and data.strip() in (_END, b""):
                self.ended = _END in data
                return
            try:
                event = fastjson.loads(data)
            except ValueError:
                pass  # an event may go on over several lines
            else:
                self.event(event)
                return
        self._data_lines += data
        self._hold(self._data_lines)

    def _pass_on(self) -> None:
        if self.reasoning.arrived:
            self.reasoning.pass_on()
            if self._limit and self._limit.exceeded_by(self.reasoning.size):
                raise OverBudget
        if self.text.arrived:
            self.text.pass_on()
        if self.size + self.text.size + self.reasoning.size > MAX_REPLY_CHARACTERS:
            raise self._too_large()

    def _read_the_rest(self) -> None:
        try:
            for line in (*bytes(self._partial_line).splitlines(), b""):
                self.line(line)
        except MALFORMED:
            raise self._ended_early() from None
        if self._document and not self.is_whole():
            document = bytes(self._document).strip().removesuffix(b"data: " + _END)
            try:
                self.event(fastjson.loads(document))
            except MALFORMED:
                cut = any(field.startswith(document) for field in (b"data:", *_IGNORED_LINES))
                cut = cut or is_unfinished(document.decode(errors="replace"))
                raise (self._ended_early() if cut else self._unreadable(document)) from None
            if not self.is_whole():
                raise self._unreadable(document)
        self._pass_on()

    def _hold(self, unparsed: bytearray) -> None:
        if len(unparsed) > _MAX_UNPARSED_BYTES:
            raise self._too_large()

    def _too_large(self) -> ProviderError:
        return self.failures.error(Code.REPLY_TOO_LARGE, f"sent a reply of over {MAX_REPLY_CHARACTERS:,} characters.")

    def _ended_early(self) -> ProviderError:
        return self.failures.error(Code.CONNECTION, "closed the stream before the reply was complete.")

    def _unreadable(self, data: bytes) -> ProviderError:
        detail = (data.strip() or self._data_lines.strip()).decode(errors="replace")
        return self.failures.error(Code.UPSTREAM, "sent something that is not a reply; check the base URL.", detail)


def string(value: object) -> str:
    """A field that must be text, or absent."""
    if value is None or isinstance(value, str):
        return value or ""
    raise TypeError(value)


def count(value: Any) -> int | None:
    return None if value is None else max(int(value), 0)
