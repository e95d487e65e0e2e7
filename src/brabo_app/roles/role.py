"""What a role is."""

import functools
from collections.abc import Callable, Iterable
from importlib import resources
from typing import Any

from attrs import field

from brabo_app.tools.tool import Tool
from brabo_core.values import frozen


@functools.cache
def prompt(name: str) -> str:
    return (resources.files(__package__) / "prompts" / f"{name}.md").read_text(encoding="utf-8").strip()


def _as_tools(tools: Iterable[Tool | Callable[..., Any]]) -> tuple[Tool, ...]:
    return tuple(tool if isinstance(tool, Tool) else Tool.of(tool) for tool in tools)


@frozen
class Role:
    instructions: str
    tools: tuple[Tool, ...] = field(default=(), converter=_as_tools)
    max_steps: int = 14
    reads_code: bool = field(default=False, kw_only=True)
    """It also gets `read_file` and `search_workspace`, on the trunk, when the repository has any code."""
    must_finish_with: tuple[str, ...] = field(default=(), kw_only=True)
    """A role with none converses: plain text ends its turn, and the person can talk to it."""
    output_tokens: int = field(default=8192, kw_only=True)
