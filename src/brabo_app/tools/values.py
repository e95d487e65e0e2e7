"""Between JSON and the Python values that tools take and return."""

import dataclasses
import enum
import itertools
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Literal, get_args, get_origin

import attrs

from brabo_app.tools.hints import fields_of, is_alias, is_text_format, is_union, pydantic_adapter, underlying
from brabo_app.tools.schema import schema_of
from brabo_core.text import shorten
from brabo_core.turn.arguments import ArgumentError, fits
from brabo_core.turn.prose import Prose, read_prose
from brabo_core.turn.results import MAX_RESULT_CHARACTERS

Builder = Callable[[Any], Any]
"""Makes the value that a hint names from JSON that has passed the hint's schema."""


def builder_of(hint: Any) -> Builder:
    return _Builders().of(hint)


def build(value: Any, builder: Builder, field: str) -> Any:
    """The typed value, with the class's own validators run. Their complaint is for the model to read."""
    try:
        return builder(value)
    except (ValueError, TypeError, ArithmeticError, AssertionError) as error:
        complaint = error.args[0] if error.args and isinstance(error.args[0], str) else str(error)
        raise ArgumentError(field, f"Field `{field}` is not valid: {shorten(complaint, 1000)}") from error


def as_text(result: object) -> str:
    """The tool has had its effect by now, so a result that JSON cannot hold is shown, not failed."""
    if isinstance(result, str):
        return result
    if isinstance(result, Iterator):
        result = _plain(result)
    try:
        return json.dumps(result, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):
        return repr(result)


def _plain(value: Any) -> Any:
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if dataclasses.is_dataclass(type(value)):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if hasattr(type(value), "model_dump"):
        return value.model_dump(mode="json")
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, bytes | bytearray):
        return value.decode(errors="backslashreplace")
    if isinstance(value, Mapping):
        return dict(value)
    # Other collections, such as a data frame, print better than they iterate.
    builtin = isinstance(value, Collection) and type(value).__module__ in ("builtins", "collections")
    if builtin or isinstance(value, Iterator):
        return list(itertools.islice(value, MAX_RESULT_CHARACTERS))
    return str(value)


def _same(value: Any) -> Any:
    return value


class _Builders:
    """Every hint is read here, once, while the names that it may mean are still in reach."""

    def __init__(self) -> None:
        self._named: list[tuple[Any, list[Builder]]] = []

    def of(self, hint: Any) -> Builder:
        cls, arguments = get_origin(hint) or hint, get_args(hint)
        if adapter := pydantic_adapter(hint):
            return lambda value: adapter.validate_json(json.dumps(value))
        if hint is Prose:
            return read_prose
        if cls is Literal:
            members = {option.value: option for option in arguments if isinstance(option, enum.Enum)}
            return lambda value: members.get(value, value)
        if is_union(hint):
            options = [(schema_of(option), self.of(option)) for option in arguments]
            return lambda value: next((built for schema, built in options if fits(value, schema)), _same)(value)
        if inner := underlying(hint):
            return self._once(hint, lambda: self.of(inner)) if is_alias(hint) else self.of(inner)
        return self._class(hint, cls, arguments) if isinstance(cls, type) and cls not in (Any, object) else _same

    def _class(self, hint: Any, cls: Any, arguments: tuple[Any, ...]) -> Builder:
        if cls is float or issubclass(cls, enum.Enum) or is_text_format(cls):
            made: Builder = getattr(cls, "fromisoformat", cls)
            return made
        if (members := fields_of(hint)) is not None:

            def record() -> Builder:
                fields = {name: self.of(each) for name, each, _ in members}
                return lambda value: cls(**{name: fields.get(name, _same)(each) for name, each in value.items()})

            return self._once(hint, record)
        if issubclass(dict, cls) and len(arguments) == 2:
            key, member = int if arguments[0] is int else self.of(arguments[0]), self.of(arguments[1])
            return lambda value: {key(name): member(each) for name, each in value.items()}
        if cls is tuple and arguments and arguments[-1] is not ...:
            items = [self.of(each) for each in arguments]
            return lambda value: tuple(item(each) for item, each in zip(items, value, strict=True))
        if kind := next((kind for kind in (list, tuple, set, frozenset) if issubclass(kind, cls)), None):
            item = self.of(arguments[0]) if arguments else _same
            return lambda value: kind(map(item, value))
        return _same

    def _once(self, hint: Any, make: Callable[[], Builder]) -> Builder:
        """A recursive type finds its own builder, which is filled in before the first value comes."""
        made = next((made for known, made in self._named if known == hint), None)
        if made is None:
            self._named.append((hint, made := []))
            made.append(make())
        return lambda value: made[0](value)
