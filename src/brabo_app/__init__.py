"""Brabo: one governed agent (`Agent`), or the whole team (`Brabo`)."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from brabo_app.agent.agent import Agent
    from brabo_app.agent.result import PendingCall, ReasoningDelta, Result, TextDelta, TurnFailed
    from brabo_app.facade import Brabo, Project
    from brabo_app.log.entries import LogEntry
    from brabo_app.roles.role import Role
    from brabo_app.settings import Settings
    from brabo_app.tools.mcp import McpServer
    from brabo_app.tools.own_plan import record_plan
    from brabo_app.tools.tool import Context, Sourced, Tool
    from brabo_core.errors import BraboError, Code, InfraError, Origin, Refusal
    from brabo_core.models.cost import Price, Usage
    from brabo_core.policy.access import Access, Person
    from brabo_core.turn.events import Ending
    from brabo_core.turn.messages import Attachment, ToolCall, ToolResult
    from brabo_core.turn.sources import Source

# Loaded on first use: a service that wants one agent does not pay for the team, nor a command for an agent.
_HOMES = {
    "brabo_app.agent.agent": ("Agent",),
    "brabo_app.agent.result": ("PendingCall", "ReasoningDelta", "Result", "TextDelta", "TurnFailed"),
    "brabo_app.facade": ("Brabo", "Project"),
    "brabo_app.log.entries": ("LogEntry",),
    "brabo_app.roles.role": ("Role",),
    "brabo_app.settings": ("Settings",),
    "brabo_app.tools.mcp": ("McpServer",),
    "brabo_app.tools.own_plan": ("record_plan",),
    "brabo_app.tools.tool": ("Context", "Sourced", "Tool"),
    "brabo_core.errors": ("BraboError", "Code", "InfraError", "Origin", "Refusal"),
    "brabo_core.models.cost": ("Price", "Usage"),
    "brabo_core.policy.access": ("Access", "Person"),
    "brabo_core.turn.events": ("Ending",),
    "brabo_core.turn.messages": ("Attachment", "ToolCall", "ToolResult"),
    "brabo_core.turn.sources": ("Source",),
}

__all__ = [
    "Access", "Agent", "Attachment", "Brabo", "BraboError", "Code", "Context", "Ending", "InfraError", "LogEntry",
    "McpServer", "Origin", "PendingCall", "Person", "Price", "Project", "ReasoningDelta", "Refusal", "Result", "Role",
    "Settings", "Source", "Sourced", "TextDelta", "Tool", "ToolCall", "ToolResult", "TurnFailed", "Usage",
    "record_plan",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(module), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
