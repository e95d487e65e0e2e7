"""Tool calls put together from the fragments of a stream."""

import json
import os
import re
from collections.abc import Iterable
from itertools import pairwise

from attrs import define, field

from brabo_adapters import fastjson
from brabo_core.turn.messages import ToolCall

_LITERALS = ("true", "false", "null")
_REST_OF_A_TOKEN = re.compile(r"|-|\.|[eE][+-]?|\\?u[0-9a-fA-F]{0,4}")


@define
class CallDraft:
    id: str = ""
    name: str = ""
    pieces: list[str] = field(factory=list)
    signature: object = None
    """Whatever the server attached to the call and wants back with it."""
    repeats: "CallDraft | None" = None
    """An earlier call with the same name and no other id, of which this may be only an echo."""

    def arguments(self) -> str:
        """Most servers send the text in pieces. Some restate it as it grows, or whole at the end."""
        pieces = self.pieces
        joined = "".join(pieces)
        if len(pieces) > 1 and not is_object(joined):
            before, last = joined[: -len(pieces[-1])], pieces[-1]
            if before == last or (last[0] == "{" and all(b.startswith(a) for a, b in pairwise(pieces))):
                joined = last
            elif pieces[0] == "{}":  # a placeholder that came with the name
                joined = joined[2:]
            elif is_object(before) and (last == "{}" or _parsed(last) == _parsed(before)):
                joined = before
        return "{}" if joined.strip() in ("", "null") else mend(joined)

    def is_whole(self) -> bool:
        if self.pieces in ([], ["{}"]):
            return False
        return self.pieces[-1].rstrip().endswith("}") and is_object(self.arguments())

    def is_echo(self) -> bool:
        if self.repeats is None:
            return False
        return not self.pieces or _parsed(self.arguments()) == _parsed(self.repeats.arguments())


def real_calls(drafts: Iterable[CallDraft]) -> list[CallDraft]:
    return [draft for draft in drafts if (draft.name or draft.pieces) and not draft.is_echo()]


def finish_calls(drafts: Iterable[CallDraft]) -> tuple[ToolCall, ...]:
    """Each call gets an id that no other call of the reply has."""
    calls: dict[str, ToolCall] = {}
    for draft in real_calls(drafts):
        call_id = draft.id if draft.id and draft.id not in calls else f"call_{os.urandom(12).hex()}"
        calls[call_id] = ToolCall(call_id, mend(draft.name), draft.arguments())
    return tuple(calls.values())


def as_text(arguments: object) -> str:
    return arguments if isinstance(arguments, str) else fastjson.dumps(arguments).decode()


def is_object(text: str) -> bool:
    return isinstance(_parsed(text), dict)


def is_unfinished(text: str) -> bool:
    """Whether `text` is the beginning of a JSON object: right so far, but not closed."""
    if is_object(text) or not text.lstrip().startswith("{"):
        return False
    try:
        json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        rest = text[error.pos :].rstrip()
        if error.msg == "Extra data":
            return False
        return (
            error.msg.startswith("Unterminated string")
            or _REST_OF_A_TOKEN.fullmatch(rest) is not None
            or any(literal.startswith(rest) for literal in _LITERALS)
        )
    except (ValueError, RecursionError):
        return False
    return False


def mend(text: str) -> str:
    """Join the halves of characters that came as two escapes, and replace a half that is alone."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _parsed(text: str) -> object:
    try:
        return fastjson.loads(text)
    except (ValueError, RecursionError):
        return text
