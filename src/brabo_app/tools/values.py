"""Between JSON and the Python values that tools take and return."""

import dataclasses
import enum
import functools
import json
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, get_args, get_origin

import attrs

from brabo_app.tools.schema import REQUIRED, is_pydantic_model, is_text_format, is_union, schema_of
from brabo_core.errors import shorten
from brabo_core.turn.arguments import ArgumentError, fits
from brabo_core.turn.prose import Prose, decode_escapes

if TYPE_CHECKING:
    from cattrs import Converter

_ALREADY_BUILT = (str, int, bool, type(None), Any, object, dict, list, REQUIRED)


def needs_building(hint: Any) -> bool:
    """Whether checked JSON is not yet the value that the hint names."""
    if get_origin(hint) is Literal:
        return any(isinstance(option, enum.Enum) for option in get_args(hint))
    if is_union(hint) or get_origin(hint) in (list, dict):
        return any(map(needs_building, get_args(hint)))
    return hint not in _ALREADY_BUILT


def build(value: Any, hint: Any, field: str) -> Any:
    """The typed value, with the class's own validators run. Their complaint is for the model to read."""
    if hint is float:
        return float(value)
    try:
        return _converter().structure(value, hint)
    except (ValueError, TypeError, ArithmeticError, AssertionError) as error:
        complaint = error.args[0] if error.args and isinstance(error.args[0], str) else str(error)
        raise ArgumentError(field, f"Field `{field}` is not valid: {shorten(complaint, 1000)}") from error


def as_text(result: object) -> str:
    return result if isinstance(result, str) else json.dumps(result, ensure_ascii=False, default=_plain)


def _plain(value: Any) -> Any:
    if attrs.has(type(value)):
        return attrs.asdict(value, recurse=False)
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if is_pydantic_model(type(value)):
        return value.model_dump(mode="json")
    if isinstance(value, enum.Enum):
        return value.value
    if isinstance(value, Mapping):
        return dict(value)
    return list(value) if isinstance(value, set | frozenset) else str(value)


def _from_text(text: str, cls: Any) -> Any:
    return cls.fromisoformat(text) if hasattr(cls, "fromisoformat") else cls(text)


@functools.cache
def _converter() -> "Converter":
    from cattrs import Converter

    converter = Converter(detailed_validation=False)

    def first_that_fits(union: Any) -> Callable[[Any, Any], Any]:
        options = [(option, schema_of(option)) for option in get_args(union)]
        return lambda value, _: converter.structure(value, next(o for o, schema in options if fits(value, schema)))

    converter.register_structure_hook_factory(is_union, first_that_fits)
    converter.register_structure_hook_func(lambda hint: hint is object, lambda value, _: value)
    converter.register_structure_hook_func(is_pydantic_model, lambda value, cls: cls.model_validate(value))
    converter.register_structure_hook_func(is_text_format, _from_text)
    converter.register_structure_hook(Prose, lambda text, _: decode_escapes(text))
    return converter
