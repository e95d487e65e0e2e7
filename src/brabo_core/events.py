"""What every event in the log has in common."""

from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import attrs

if TYPE_CHECKING:
    from attrs import frozen as logged
else:
    # Every command imports some ninety events, and attrs compiles each method that it writes for each.
    logged = attrs.frozen(eq=False, repr=False, slots=False)

__all__ = ["Event", "Stamp", "logged"]


class Event:
    """Subclasses are `@logged`, so frozen. Their `type` and fields are a stored format: add, never rename."""

    type: ClassVar[str]

    def __eq__(self, other: Any) -> bool:
        return self.__class__ is other.__class__ and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((self.type, *vars(self).values()))

    def __repr__(self) -> str:
        return f"{self.__class__.__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class Stamp(NamedTuple):
    """Where, by whom and when an event was written."""

    session: str
    thread: str = ""
    actor: str = "system"
    at: float = 0.0
