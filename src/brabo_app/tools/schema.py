"""JSON Schema from type hints and docstrings."""

import collections.abc
import dataclasses
import enum
import inspect
import types
import typing
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin, get_type_hints

import attrs

JsonSchema = dict[str, Any]
REQUIRED: Any = inspect.Parameter.empty

_PRIMITIVES: dict[object, str] = {
    str: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    type(None): "null",
}
# By name, so that describing a tool imports none of these modules.
TEXT_FORMATS = {
    "datetime": "date-time",
    "date": "date",
    "time": "time",
    "UUID": "uuid",
    "Decimal": "",
    "Path": "",
}
_TEXT_MODULES = ("datetime", "uuid", "decimal", "pathlib")


class Member(NamedTuple):
    name: str
    hint: Any
    default: Any = REQUIRED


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
    builder = _Builder()
    return builder.with_definitions(builder.members(members, described))


def schema_of(hint: Any) -> JsonSchema:
    builder = _Builder()
    return builder.with_definitions(builder.schema(hint))


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, types.UnionType)


def is_text_format(hint: Any) -> bool:
    return isinstance(hint, type) and hint.__name__ in TEXT_FORMATS and hint.__module__.startswith(_TEXT_MODULES)


def is_pydantic_model(hint: Any) -> bool:
    return isinstance(hint, type) and hasattr(hint, "model_json_schema")


class _Builder:
    """Classes are written in place, which every vendor accepts; only a recursive one needs `$defs`."""

    def __init__(self) -> None:
        self._open: list[type] = []
        self._recursive: set[type] = set()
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
            if type(shown) in _PRIMITIVES and shown:
                schema["default"] = shown
        required = [member.name for member in members if member.default is REQUIRED]
        return {
            "type": "object",
            "properties": properties,
            "required": required,
            "additionalProperties": False,
        }

    def schema(self, hint: Any) -> JsonSchema:
        origin, arguments = get_origin(hint) or hint, get_args(hint)
        if hint in (Any, object, REQUIRED):
            return {}
        if origin is Annotated:
            return self._annotated(*arguments)
        if origin in (typing.Required, typing.NotRequired):
            return self.schema(arguments[0])
        if origin is Literal:
            return _choices(arguments)
        if is_union(hint):
            return {"anyOf": [self.schema(option) for option in arguments]}
        if aliased := getattr(hint, "__supertype__", None) or getattr(hint, "__value__", None):
            return self.schema(aliased)
        if isinstance(origin, type):
            return self._class(origin, arguments)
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

    def _class(self, cls: type, arguments: tuple[Any, ...]) -> JsonSchema:
        if cls in _PRIMITIVES:
            return {"type": _PRIMITIVES[cls]}
        if issubclass(cls, enum.Enum):
            return _choices(tuple(cls))
        if is_text_format(cls):
            return {"type": "string", **({"format": form} if (form := TEXT_FORMATS[cls.__name__]) else {})}
        if is_pydantic_model(cls):
            schema: JsonSchema = cls.model_json_schema()  # type: ignore[attr-defined]
            self._definitions.update(schema.pop("$defs", {}))
            return {**self._definitions[cls.__name__]} if "$ref" in schema else schema
        if (members := _members_of(cls)) is not None:
            return self._record(cls, members)
        if issubclass(cls, collections.abc.Mapping):
            return {
                "type": "object",
                **({"additionalProperties": self.schema(arguments[1])} if arguments else {}),
            }
        if cls is tuple and arguments and arguments[-1] is not ...:
            items, size = [self.schema(item) for item in arguments], len(arguments)
            return {"type": "array", "prefixItems": items, "items": {}, "minItems": size, "maxItems": size}
        if issubclass(cls, collections.abc.Collection) and cls is not bytes:
            return {"type": "array", "items": self.schema(arguments[0] if arguments else Any)}
        raise TypeError(f"{cls.__name__} has no JSON Schema; use a dataclass, an attrs class or a TypedDict")

    def _record(self, cls: type, members: list[Member]) -> JsonSchema:
        if cls in self._open:
            self._recursive.add(cls)
            return {"$ref": f"#/$defs/{cls.__name__}"}
        generated = (cls.__doc__ or "").startswith(f"{cls.__name__}(")
        description, described = read_docstring(None if generated else vars(cls).get("__doc__"))
        self._open.append(cls)
        schema = self.members(members, described) | ({"description": description} if description else {})
        self._open.pop()
        if cls in self._recursive:
            self._definitions[cls.__name__] = schema
        return schema


def _members_of(cls: type) -> list[Member] | None:
    if hasattr(cls, "__required_keys__"):  # a TypedDict, from typing or typing_extensions
        hints = get_type_hints(cls, include_extras=True)
        return [Member(name, hint, REQUIRED if _is_required(cls, name, hint) else None) for name, hint in hints.items()]
    if attrs.has(cls):
        fields = [(f.name, f.default is attrs.NOTHING, f.default) for f in attrs.fields(cls) if f.init]
    elif dataclasses.is_dataclass(cls):
        missing = dataclasses.MISSING
        fields = [
            (f.name, f.default is f.default_factory is missing, f.default) for f in dataclasses.fields(cls) if f.init
        ]
    else:
        return None
    hints = get_type_hints(cls, include_extras=True)
    return [Member(name, hints.get(name, Any), REQUIRED if required else default) for name, required, default in fields]


def _is_required(cls: Any, name: str, hint: Any) -> bool:
    # Under `from __future__ import annotations` the class itself misses these marks.
    marked = get_origin(hint)
    return marked is typing.Required or (marked is not typing.NotRequired and name in cls.__required_keys__)


def _choices(options: tuple[Any, ...]) -> JsonSchema:
    values = [option.value if isinstance(option, enum.Enum) else option for option in options]
    kinds = list(dict.fromkeys(_PRIMITIVES.get(type(value)) for value in values))
    if None in kinds:
        raise TypeError(f"the choices {values!r} are not all strings, numbers or booleans")
    return {"type": kinds[0] if len(kinds) == 1 else kinds, "enum": values}
