"""JSON Schema from type hints and docstrings."""

import collections.abc
import enum
import inspect
import math
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

from brabo_app.tools.hints import (
    REQUIRED,
    TEXT_FORMATS,
    Member,
    fields_of,
    is_alias,
    is_text_format,
    is_union,
    pydantic_adapter,
    underlying,
)

JsonSchema = dict[str, Any]

_PRIMITIVES: dict[object, str] = {str: "string", int: "integer", float: "number", bool: "boolean", type(None): "null"}


def read_docstring(docstring: str | None) -> tuple[str, dict[str, str]]:
    """The description, and what it says of each parameter, in Google, NumPy or Sphinx style."""
    text = inspect.cleandoc(docstring or "")
    if "\n" not in text:
        return text, {}
    from docstring_parser import parse

    parsed = parse(text)
    described = {p.arg_name: " ".join(p.description.split()) for p in parsed.params if p.description}
    return (parsed.description or "").strip(), described


def object_schema(members: list[Member], described: dict[str, str]) -> JsonSchema:
    writer = SchemaWriter()
    return writer.with_definitions(writer.members(members, described))


def schema_of(hint: Any) -> JsonSchema:
    writer = SchemaWriter()
    return writer.with_definitions(writer.schema(hint))


class SchemaWriter:
    """Classes are written in place, which every vendor accepts; only a recursive one needs `$defs`."""

    def __init__(self) -> None:
        self._open: list[Any] = []
        self._recursive: list[Any] = []
        self._definitions: JsonSchema = {}

    def with_definitions(self, schema: JsonSchema) -> JsonSchema:
        return {**schema, "$defs": self._definitions} if self._definitions else schema

    def members(self, members: list[Member], described: dict[str, str]) -> JsonSchema:
        properties = {}
        for name, hint, default in members:
            try:
                properties[name] = schema = dict(self.schema(hint))
            except TypeError as error:
                raise TypeError(f"{name}: {error}") from None
            if name in described:
                schema["description"] = described[name]
            shown = default.value if isinstance(default, enum.Enum) else default
            if type(shown) in _PRIMITIVES and shown and (type(shown) is not float or math.isfinite(shown)):
                schema["default"] = shown
        required = [member.name for member in members if member.default is REQUIRED]
        return {"type": "object", "properties": properties, "required": required, "additionalProperties": False}

    def schema(self, hint: Any) -> JsonSchema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object):
            return {}
        if adapter := pydantic_adapter(hint):
            return self._merged(adapter.json_schema())
        if origin is Annotated:
            return self._annotated(*arguments)
        if origin is Literal:
            return _choices(arguments)
        if is_union(hint):
            return {"anyOf": [self.schema(option) for option in arguments]}
        if inner := underlying(hint):
            return self._named(hint, lambda: self.schema(inner)) if is_alias(hint) else self.schema(inner)
        if isinstance(origin, type):
            return self._class(hint, origin, arguments)
        raise TypeError(f"{hint!r} has no JSON Schema")

    def _annotated(self, hint: Any, *extras: object) -> JsonSchema:
        """A string describes the value; a dict adds keywords, such as `{"minimum": 1}`."""
        schema = dict(self.schema(hint))
        for extra in extras:
            if isinstance(extra, str):
                schema["description"] = extra
            elif isinstance(extra, dict):
                schema.update(extra)
        return schema

    def _class(self, hint: Any, cls: type, arguments: tuple[Any, ...]) -> JsonSchema:
        if cls in _PRIMITIVES:
            return {"type": _PRIMITIVES[cls]}
        if issubclass(cls, enum.Enum):
            return _choices(tuple(cls))
        if is_text_format(cls):
            return {"type": "string", **({"format": form} if (form := TEXT_FORMATS[cls.__name__]) else {})}
        if (members := fields_of(hint)) is not None:
            return self._named(hint, lambda: self._record(cls, members))
        if cls in (dict, collections.abc.Mapping, collections.abc.MutableMapping):
            return {"type": "object", **({"additionalProperties": self.schema(arguments[1])} if arguments else {})}
        if cls is tuple and arguments and arguments[-1] is not ...:
            items, size = [self.schema(item) for item in arguments], len(arguments)
            return {"type": "array", "prefixItems": items, "items": {}, "minItems": size, "maxItems": size}
        if any(issubclass(kind, cls) for kind in (list, tuple, set, frozenset)):
            return {"type": "array", "items": self.schema(arguments[0] if arguments else Any)}
        raise TypeError(f"{cls.__name__} has no JSON Schema; use a dataclass, an attrs class or a TypedDict")

    def _record(self, cls: type, members: list[Member]) -> JsonSchema:
        generated = (cls.__doc__ or "").startswith(f"{cls.__name__}(")
        description, described = read_docstring(None if generated else vars(cls).get("__doc__"))
        return self.members(members, described) | ({"description": description} if description else {})

    def _named(self, hint: Any, write: Callable[[], JsonSchema]) -> JsonSchema:
        if hint in self._open:
            self._recursive.append(hint)
            return {"$ref": f"#/$defs/{_name_of(hint)}"}
        self._open.append(hint)
        schema = write()
        self._open.pop()
        if hint in self._recursive:
            self._define(_name_of(hint), schema)
        return schema

    def _merged(self, schema: JsonSchema) -> JsonSchema:
        for name, definition in schema.pop("$defs", {}).items():
            self._define(name, definition)
        return self._definitions[schema.pop("$ref").rpartition("/")[2]] | schema if "$ref" in schema else schema

    def _define(self, name: str, schema: JsonSchema) -> None:
        known = self._definitions.setdefault(name, schema)
        if any(list(known.get(part, ())) != list(schema.get(part, ())) for part in ("properties", "enum")):
            raise TypeError(f"two different classes are named {name}")


def _name_of(hint: Any) -> str:
    return re.sub(r"\W", "_", "_".join([getattr(hint, "__name__", str(hint)), *map(_name_of, get_args(hint))]))


def _choices(options: tuple[Any, ...]) -> JsonSchema:
    values = [option.value if isinstance(option, enum.Enum) else option for option in options]
    kinds = list(dict.fromkeys(_PRIMITIVES.get(type(value)) for value in values))
    if None in kinds:
        raise TypeError(f"the choices {values!r} are not all strings, numbers or booleans")
    return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}
