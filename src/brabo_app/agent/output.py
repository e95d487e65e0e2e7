"""Typed output, as a tool that ends the turn: every provider can do that, and the same checks apply."""

import functools
from typing import Any

from brabo_app.tools.schema import Member, object_schema, schema_of
from brabo_app.tools.tool import Tool, ToolOutput
from brabo_app.tools.values import build
from brabo_core.turn.events import Outcome

FINAL_ANSWER = "final_answer"
_VALUE = "value"


class Output:
    def __init__(self, hint: Any) -> None:
        self._hint = hint
        schema = schema_of(hint)
        self._wrapped = "properties" not in schema
        if self._wrapped:
            schema = object_schema([Member(_VALUE, hint)], {})
        description = "Give your answer by calling this, which ends the turn. Plain text is not accepted."
        self.tool = Tool(FINAL_ANSWER, description, schema, self._accept)

    def read(self, raw_arguments: str) -> Any:
        return self._build(self.tool.check(raw_arguments))

    async def _accept(self, /, **arguments: Any) -> ToolOutput:
        self._build(arguments)
        return ToolOutput("Accepted.", Outcome.FINISHED)

    def _build(self, arguments: dict[str, Any]) -> Any:
        if self._wrapped:
            return build(arguments[_VALUE], self._hint, _VALUE)
        return build(arguments, self._hint, FINAL_ANSWER)


output_of = functools.lru_cache(maxsize=256)(Output)
