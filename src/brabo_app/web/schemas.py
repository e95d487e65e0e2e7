"""JSON Schema for what the facade takes and gives."""

import ast
import importlib
import inspect
import sys
import typing
from collections.abc import Callable
from typing import Any

from brabo_app.log.entries import LogEntry
from brabo_app.tools.hints import Member, fields_of
from brabo_app.tools.schema import JsonSchema, SchemaWriter
from brabo_core.flow.catalogue import PROJECT_EVENTS

_EXACT_IN_JSON = 2**53 - 1
_BASE64 = {"type": "string", "contentEncoding": "base64", "pattern": "^[A-Za-z0-9+/]*={0,2}$"}
_NO_NUL = "^[^\\u0000]*$"  # no command line, file name or database takes one


def hints_of(method: Callable[..., Any]) -> dict[str, Any]:
    """The facade imports many of its types only for the type checker, so those imports are made here."""
    module = sys.modules[method.__module__]
    names = dict(vars(module))
    for block in ast.parse(inspect.getsource(module)).body:
        for line in block.body if isinstance(block, ast.If) else ():
            if isinstance(line, ast.ImportFrom) and line.module:
                source = importlib.import_module(line.module)
                names |= {each.asname or each.name: getattr(source, each.name) for each in line.names}
    return typing.get_type_hints(method, names)


class RequestSchemas(SchemaWriter):
    def _class(self, hint: Any, cls: type, arguments: tuple[Any, ...]) -> JsonSchema:
        if cls is int:
            return {"type": "integer", "minimum": -_EXACT_IN_JSON, "maximum": _EXACT_IN_JSON}
        if cls is str:
            return {"type": "string", "pattern": _NO_NUL}
        return _BASE64 if cls is bytes else super()._class(hint, cls, arguments)


class ResponseSchemas(SchemaWriter):
    """Each class is a named component. Every field is always sent, and a later version may add more."""

    def __init__(self) -> None:
        super().__init__()
        self.components: JsonSchema = {}
        self._names: dict[Any, str] = {}

    def members(self, members: list[Member], described: dict[str, str]) -> JsonSchema:
        schema = super().members([Member(name, hint) for name, hint, _ in members], described)
        del schema["additionalProperties"]
        return schema

    def _class(self, hint: Any, cls: type, arguments: tuple[Any, ...]) -> JsonSchema:
        if cls is LogEntry:
            return self._named(cls, self._entry)
        return _BASE64 if cls is bytes else super()._class(hint, cls, arguments)

    def _entry(self) -> JsonSchema:
        envelope = [member for member in fields_of(LogEntry) or () if member.name != "event"]
        kinds = [
            {"properties": {"type": {"const": event.type}, "data": self.schema(event)}, "required": ["type", "data"]}
            for event in dict.fromkeys(PROJECT_EVENTS)
        ]
        return self.members(envelope, {}) | {"oneOf": kinds}

    def _named(self, hint: Any, write: Callable[[], JsonSchema]) -> JsonSchema:
        if hint not in self._names:
            taken = hint.__name__ in self._names.values()
            name = self._names[hint] = f"{hint.__module__}.{hint.__name__}" if taken else hint.__name__
            self.components[name] = write()
        return {"$ref": f"#/components/schemas/{self._names[hint]}"}
