"""Long lists, a page at a time. A list's name is its section's id, and its parameter in the address."""

from collections.abc import Callable, Mapping, Sequence
from typing import Generic, TypeVar
from urllib.parse import urlencode

from attrs import field

from brabo_core.values import frozen

T = TypeVar("T")

CARDS = 20
LINES = 50
_OF_THE_CHAT = ("agent", "session", "before")
_MAX_DIGITS = 19


def whole_number(text: str) -> int | None:
    return int(text) if text.isdecimal() and len(text) <= _MAX_DIGITS else None


@frozen
class Page(Generic[T]):
    name: str
    items: Sequence[T]
    number: int
    last: int
    skipped: int
    total: int


@frozen
class Paging:
    """The lists of one request. A link that turns one leaves the others where they are."""

    query: Mapping[str, str]
    _numbers: dict[str, int] = field(factory=dict)

    def cut(self, name: str, items: Sequence[T], size: int, sought: Callable[[T], bool] | None = None) -> Page[T]:
        """The page asked for; else the one with what is sought; else the first.

        A list can shrink under a page that is open, so a number past its end is its last page.
        """
        number, last = whole_number(self.query.get(name, "")), max(-(-len(items) // size), 1)
        if not number:
            number = 1 + next((index for index, item in enumerate(items) if sought(item)), 0) // size if sought else 1
        self._numbers[name] = number = min(number, last)
        skipped = (number - 1) * size
        return Page(name, items[skipped : skipped + size], number, last, skipped, len(items))

    def turned(self, but: str = "") -> dict[str, int]:
        return {name: number for name, number in self._numbers.items() if number > 1 and name != but}

    def address(self, name: str, number: int) -> str:
        chat = {key: self.query[key] for key in _OF_THE_CHAT if key in self.query}
        return f"?{urlencode({**chat, **self.turned(), name: number})}#{name}"
