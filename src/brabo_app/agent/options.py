"""Checking what a caller hands to an agent, so that a mistake is named before any call is paid for."""

import inspect
import math
import mimetypes
import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path
from typing import Any, Protocol, TypedDict, runtime_checkable

from brabo_app.tools.tool import Tool
from brabo_core.errors import Refusal
from brabo_core.ports.llm import OnText
from brabo_core.turn.attachments import MAX_ATTACHMENT_BYTES, check_attachments
from brabo_core.turn.messages import Attachment


@runtime_checkable
class Toolset(Protocol):
    """Tools that exist while a connection is open, such as an MCP server's."""

    def connect(self) -> AbstractAsyncContextManager[Sequence[Tool]]: ...


ToolLike = Tool | Toolset | Callable[..., Any]
Attachable = Attachment | str | os.PathLike[str]


class TurnOptions(TypedDict, total=False):
    context: Any
    on_text: OnText | None
    on_reasoning: OnText | None
    language: str | None


class RunOptions(TurnOptions, total=False):
    session: str | None
    attachments: Sequence[Attachable]
    pinned: bool


def check_limits(**limits: float | None) -> None:
    for option, limit in limits.items():
        if limit is not None and not (isinstance(limit, int | float) and 0 < limit < math.inf):
            raise ValueError(f"{option} must be a number more than 0, not {limit!r}.")


def check_counts(**counts: int | None) -> None:
    for option, count in counts.items():
        if count is not None and not (type(count) is int and count > 0):
            raise ValueError(f"{option} must be a whole number more than 0, not {count!r}.")


def check_options(options: TurnOptions, known: Iterable[str]) -> None:
    if unknown := options.keys() - set(known):
        raise TypeError(f"Unknown option {min(unknown)!r}; the options are output, {', '.join(known)}.")
    for name in ("on_text", "on_reasoning"):
        if inspect.iscoroutinefunction(options.get(name)):
            raise TypeError(f"{name} is called as text arrives and cannot be async; iterate stream() instead.")


def by_name(tools: Iterable[Tool]) -> dict[str, Tool]:
    named: dict[str, Tool] = {}
    for tool in tools:
        if named.setdefault(tool.name, tool) is not tool:
            raise ValueError(f"Two tools are named {tool.name!r}.")
    return named


def read_attachments(sources: Sequence[Attachable]) -> tuple[Attachment, ...]:
    if isinstance(sources, str | os.PathLike | Attachment):
        raise TypeError("attachments takes a list of paths or of Attachment.")
    return check_attachments([each if isinstance(each, Attachment) else _read(Path(each)) for each in sources])


def _read(path: Path) -> Attachment:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_ATTACHMENT_BYTES + 1)
    except OSError as error:
        raise Refusal("attachment_unreadable", f"Cannot read the attachment {path}: {error.strerror}.") from error
    if (media_type := mimetypes.guess_type(path.name)[0]) is None:
        fix = "pass Attachment(name, media_type, data)"
        raise Refusal("attachment_type_unknown", f"The type of {path.name} is not known from its name; {fix}.")
    return Attachment(path.name, media_type, data)
