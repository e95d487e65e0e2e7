"""The decorators of attrs, with their work put off until a class is first used.

attrs compiles the methods of each class, which would be a quarter of a command's start: it imports some two hundred
classes, and uses a dozen. The instances have a plain dict, which also loads fastest from a checkpoint.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import attrs

__all__ = ["define", "frozen"]

_WRITTEN_BY_ATTRS = (
    "__attrs_attrs__", "__match_args__", "__init__", "__repr__", "__eq__", "__hash__", "__setattr__", "__delattr__",
)  # fmt: skip


class _Pending:
    """Stands for one of those members until any of them is looked up."""

    def __init__(self, build: Callable[[], type], name: str) -> None:
        self._build, self._name = build, name

    def __get__(self, instance: object, owner: type) -> Any:
        member = getattr(self._build(), self._name)
        return member.__get__(instance, owner) if callable(member) else member


def _on_first_use(decorate: Callable[..., type], cls: type) -> type:
    body = dict(vars(cls))

    def build() -> type:
        # On a twin, so that another thread never finds the class half built.
        twin = decorate(type(cls.__name__, cls.__bases__, body), slots=False)
        for name in _WRITTEN_BY_ATTRS:
            setattr(cls, name, getattr(twin, name))
        return cls

    for name in _WRITTEN_BY_ATTRS:
        setattr(cls, name, _Pending(build, name))
    return cls


if TYPE_CHECKING:
    from attrs import define, frozen
else:
    define, frozen = partial(_on_first_use, attrs.define), partial(_on_first_use, attrs.frozen)
