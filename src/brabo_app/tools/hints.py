"""Reading type hints: the parameters of a function and the fields of a class."""

import dataclasses
import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Annotated, Any, NamedTuple, TypeVar, Union, get_args, get_origin, get_type_hints

import attrs

REQUIRED: Any = inspect.Parameter.empty
# By name, so that describing a tool imports none of these modules.
TEXT_FORMATS = {"datetime": "date-time", "date": "date", "time": "time", "UUID": "uuid", "Decimal": "", "Path": ""}
_TEXT_MODULES = ("datetime", "uuid", "decimal", "pathlib")
_PYDANTIC_MODULES = ("pydantic", "annotated_types")


class Member(NamedTuple):
    name: str
    hint: Any
    default: Any = REQUIRED


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, types.UnionType)


def is_alias(hint: Any) -> bool:
    return type(get_origin(hint) or hint).__name__ == "TypeAliasType"  # from typing or typing_extensions


def is_text_format(hint: Any) -> bool:
    return isinstance(hint, type) and hint.__name__ in TEXT_FORMATS and hint.__module__.startswith(_TEXT_MODULES)


def is_from_pydantic(value: object) -> bool:
    return type(value).__module__.startswith(_PYDANTIC_MODULES)


def pydantic_adapter(hint: Any) -> Any:
    """Pydantic's own types and constraints are left to it. None for any other hint."""
    if get_origin(hint) is Annotated:
        its_own = any(map(is_from_pydantic, hint.__metadata__))
    else:
        its_own = hasattr(hint, "__get_pydantic_core_schema__") or hasattr(hint, "__pydantic_core_schema__")
    if not its_own:
        return None
    from pydantic import TypeAdapter

    return TypeAdapter(hint)


def underlying(hint: Any) -> Any:
    """What a qualifier, a `NewType`, an alias or a free type variable stands for. None for any other hint."""
    origin = get_origin(hint) or hint
    if origin in (Annotated, typing.Required, typing.NotRequired):
        return get_args(hint)[0]
    if isinstance(hint, TypeVar):
        return hint.__bound__ or Any
    if is_alias(hint):
        return _substitute(origin.__value__, dict(zip(origin.__type_params__, get_args(hint), strict=False)))
    return getattr(hint, "__supertype__", None)


def unwrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    while isinstance(function, functools.partial):
        function = function.func
    return function


def resolve(annotation: Any, function: Callable[..., Any]) -> Any:
    """One annotation at a time, so that one which only a type checker can see spoils no other."""
    if annotation is REQUIRED:
        return Any
    owner = inspect.unwrap(unwrapped(function))
    if not inspect.isroutine(owner) and not isinstance(owner, type):
        owner = inspect.unwrap(type(owner).__call__)
    module = getattr(owner, "__globals__", None) or getattr(sys.modules.get(owner.__module__), "__dict__", {})
    return _hints_of(types.SimpleNamespace(__annotations__={"": annotation}), module, _locals_around(owner))[""]


def fields_of(hint: Any) -> list[Member] | None:
    """The keyword arguments of a TypedDict, attrs class, dataclass or NamedTuple. None for any other class."""
    cls = get_origin(hint) or hint
    typed_dict = hasattr(cls, "__required_keys__")  # from typing or typing_extensions
    if not (typed_dict or attrs.has(cls) or dataclasses.is_dataclass(cls) or hasattr(cls, "_field_defaults")):
        return None
    variables = _type_arguments(hint)
    hints = {name: _substitute(each, variables) for name, each in _hints_of(cls, None, _locals_around(cls)).items()}
    if typed_dict:
        return [Member(name, each, REQUIRED if _is_required(cls, name, each) else None) for name, each in hints.items()]
    if attrs.has(cls):
        hints |= {field.alias: hints.get(field.name, Any) for field in attrs.fields(cls)}
    return [
        Member(name, _without_init_var(hints.get(name, Any)), None if each.default is attrs.NOTHING else each.default)
        for name, each in inspect.signature(cls).parameters.items()
    ]


def _hints_of(owner: Any, module: dict[str, Any] | None, local: dict[str, Any]) -> dict[str, Any]:
    try:
        return get_type_hints(owner, module, local or None, include_extras=True)
    except NameError as error:
        raise TypeError(f"its type hint cannot be resolved, as {error}; define that at module level") from None


def _locals_around(owner: Any) -> dict[str, Any]:
    """The names that postponed annotations written inside a function can mean."""
    names = {each.__name__: each for each in getattr(owner, "__type_params__", ())}
    if "<locals>" not in (qualified := getattr(owner, "__qualname__", "")):
        return names
    names[owner.__name__] = owner
    if cells := getattr(owner, "__closure__", None):
        for name, cell in zip(owner.__code__.co_freevars, cells, strict=True):
            with suppress(ValueError):  # not assigned yet
                names[name] = cell.cell_contents
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        encloses = qualified.startswith(f"{frame.f_code.co_qualname}.<locals>.")
        if encloses and frame.f_globals.get("__name__") == owner.__module__:
            names = {**frame.f_locals, **names}
    return names


def _type_arguments(hint: Any) -> dict[Any, Any]:
    cls = get_origin(hint) or hint
    own = dict(zip(getattr(cls, "__parameters__", ()), get_args(hint), strict=False))
    bases = getattr(cls, "__orig_bases__", ())
    return {name: _substitute(each, own) for base in bases for name, each in _type_arguments(base).items()} | own


def _substitute(hint: Any, variables: Mapping[Any, Any]) -> Any:
    if isinstance(hint, TypeVar):
        return variables.get(hint, hint)
    if variables and get_origin(hint) and (free := getattr(hint, "__parameters__", ())):
        return hint[tuple(variables.get(each, each) for each in free)]
    return hint


def _without_init_var(hint: Any) -> Any:
    return hint.type if isinstance(hint, dataclasses.InitVar) else hint


def _is_required(cls: Any, name: str, hint: Any) -> bool:
    # Under `from __future__ import annotations` the class itself misses these marks.
    marked = get_origin(hint)
    return marked is typing.Required or (marked is not typing.NotRequired and name in cls.__required_keys__)
