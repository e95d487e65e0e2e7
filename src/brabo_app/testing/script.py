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
        text = "".join(part for part in parts if isinstance(part, str))
        self.__attrs_init__(text, tuple(part for part in parts if isinstance(part, ToolCall)), truncated)  # type: ignore[attr-defined]


def call(tool: str, /, **arguments: Any) -> ToolCall:
    """Its id is given when it is said."""
    return ToolCall("", tool, json.dumps(arguments))
