"""Short ids (`R3`, `S4`, `T7`) and titles."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Protocol, TypeVar

from brabo_core.errors import Refusal
from brabo_core.text import shorten
from brabo_core.turn.prose import MAX_PROSE_CHARACTERS

MAX_LISTED = 20
MAX_ITEMS = 50
MAX_TITLE_CHARACTERS = 200
MAX_TEXT_CHARACTERS = MAX_PROSE_CHARACTERS


class Titled(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def title(self) -> str: ...


T = TypeVar("T", bound=Titled)
Item = TypeVar("Item")


def find(items: Mapping[str, T], id: str, noun: str) -> T:
    """An unknown id is refused with the known ones."""
    if (item := items.get(id.strip().upper())) is None:
        known = listed([f"{each.id}={shorten(each.title, 60)}" for each in items.values()], "; ")
        raise Refusal(f"unknown_{noun}", f"There is no {noun} {shorten(id, 40)!r}. Known: {known or 'none'}.")
    return item


def listed(items: list[str], separator: str = ", ", limit: int = MAX_LISTED) -> str:
    """A capped list that states its true total."""
    more = [f"… {len(items)} in all"] if len(items) > limit else []
    return separator.join([*items[:limit], *more])


def checked_text(text: str, what: str, limit: int = MAX_TEXT_CHARACTERS) -> str:
    if not 0 < len(text := text.strip()) <= limit:
        raise Refusal("invalid_text", f"The {what} takes 1 to {limit} characters; it has {len(text)}.")
    return text


def checked_items(
    items: Sequence[str], what: str, limit: int = MAX_ITEMS, each: int = MAX_TEXT_CHARACTERS
) -> tuple[str, ...]:
    return tuple(checked_text(item, f"item of the {what}", each) for item in counted(items, what, most=limit))


def counted(items: Sequence[Item], what: str, *, least: int = 0, most: int = MAX_ITEMS) -> tuple[Item, ...]:
    if not least <= len(items) <= most:
        raise Refusal("invalid_count", f"Send {least} to {most} {what}; there are {len(items)}.")
    return tuple(items)


def checked_title(title: str) -> str:
    return " ".join(checked_text(title, "title", MAX_TITLE_CHARACTERS).split())


def slug(title: str, limit: int = 48) -> str:
    """From a closed alphabet, so that a model's title is safe in a branch's or a file's name. It may be empty."""
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    whole = "-".join(re.findall(r"[a-z0-9]+", plain))
    return whole if len(whole) <= limit else whole[: limit + 1].rpartition("-")[0] or whole[:limit]


def new_title(title: str, existing: Iterable[Titled], noun: str) -> str:
    title = checked_title(title)
    refuse_duplicate(title, existing, noun)
    return title


def refuse_duplicate(title: str, existing: Iterable[Titled], noun: str) -> None:
    wanted = _normalised(title.strip())
    if same := next((item for item in existing if _normalised(item.title) == wanted), None):
        raise Refusal(f"duplicate_{noun}", f"The {noun} {same.title!r} exists already as {same.id}; use that id.")


def _normalised(title: str) -> str:
    if not title.isascii():
        title = "".join(each for each in unicodedata.normalize("NFKD", title) if not unicodedata.combining(each))
    return title.casefold()
