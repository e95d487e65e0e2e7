"""A scripted reply."""

import json
from typing import Any

from attrs import frozen

from brabo_core.turn.messages import ToolCall


@frozen(init=False)
class Say:
    """`Say("text")`, `Say(call("lookup", key="a"))`, or text and several calls together."""

    text: str
    calls: tuple[ToolCall, ...]
    truncated: bool

    def __init__(self, *parts: str | ToolCall, truncated: bool = False) -> None:
        if not all(isinstance(part, str | ToolCall) for part in parts):
            raise TypeError(f"Say takes text and call(...), not {parts!r}.")
        text = "".join(part for part in parts if isinstance(part, str))
        self.__attrs_init__(text, tuple(part for part in parts if isinstance(part, ToolCall)), truncated)


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Its id is given when it is said."""
    return ToolCall("", tool, json.dumps(arguments))


Sayable = Say | str | ToolCall


class ScriptError(Exception):
    """The test is wrong, or the agent did not do what its script or recording expects."""


def as_say(said: object) -> Say:
    if not isinstance(said, Sayable):
        raise ScriptError(f"A reply is a str, a call(...) or a Say(...), not {said!r}.")
    return said if isinstance(said, Say) else Say(said)
