"""Typed output, as a tool that ends the turn: every provider can do that, and the same checks apply."""

import functools
from typing import Any

from brabo_app.tools.hints import Member
from brabo_app.tools.schema import object_schema, schema_of
from brabo_app.tools.tool import Tool, ToolOutput
from brabo_app.tools.values import build, builder_of
from brabo_core.turn.events import Outcome

FINAL_ANSWER = "final_answer"
_VALUE = "value"


class Output:
    def __init__(self, hint: Any) -> None:
        try:
            schema = schema_of(hint)
        except TypeError as error:
            raise TypeError(f"output: {error}.") from None
        self._builder = builder_of(hint)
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
            return build(arguments[_VALUE], self._builder, _VALUE)
        return build(arguments, self._builder, FINAL_ANSWER)


_cached = functools.lru_cache(maxsize=256)(Output)


def output_of(hint: Any) -> Output:
    try:
        hash(hint)
    except TypeError:  # `Annotated` with a dict
        return Output(hint)
    return _cached(hint)
