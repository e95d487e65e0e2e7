"""A host's own tool, held to the project's policy like any other effect."""

import json
from typing import Any

from brabo_app.tools.tool import Context, Tool
from brabo_app.work.seat import Seat
from brabo_core.policy.actions import ActionKind, Effect


def under_policy(tool: Tool) -> Tool:
    """Its `Context.value` is the project's folder."""

    async def governed(brabo_seat: Context[Seat], **arguments: Any) -> Any:
        seat, call = brabo_seat.value, brabo_seat.call_id
        bound = tool.bind(arguments, Context(seat.team.places.folder, seat.session, call))
        if tool.read_only and not tool.needs_approval:
            return await tool.invoke(bound)
        asks = tool.needs_approval(arguments) if callable(tool.needs_approval) else tool.needs_approval
        detail = json.dumps(arguments, indent=2, ensure_ascii=False)
        async with seat.perform(call, Effect(ActionKind.TOOL, tool.name, f"Call {tool.name}", detail, asks=asks)):
            return await tool.invoke(bound)

    read_only = tool.read_only and not tool.needs_approval
    options: dict[str, Any] = {"read_only": read_only, "timeout": tool.timeout, "records": tool.records}
    return Tool(tool.name, tool.description, tool.parameters, governed, **options)
