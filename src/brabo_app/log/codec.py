"""Events as JSON."""

import base64
import functools
import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from brabo_core.events import Event
from brabo_core.ports.store import Record, StoreError

if TYPE_CHECKING:
    from cattrs import Converter

T = TypeVar("T")


class Codec:
    def __init__(self, events: Iterable[type[Event]]) -> None:
        self._classes = {event.type: event for event in events}

    def decode(self, record: Record) -> Event:
        if record.type not in self._classes:
            message = f"The log has an event {record.type!r}, written by a newer Brabo; upgrade to read it."
            raise StoreError("store_too_new", message)
        try:
            return decode(record.data, self._classes[record.type])
        except Exception as error:
            message = f"Event {record.position} of the log ({record.type}) cannot be read: {error!r}"
            raise StoreError("store_corrupt", message) from error


def encode(value: object) -> bytes:
    return _ENCODER.encode(value).encode(errors="surrogatepass")


def decode(data: bytes, cls: type[T]) -> T:
    return structure(json.loads(data.decode(errors="surrogatepass")), cls)


def structure(plain: object, cls: type[T]) -> T:
    return _converter().structure(plain, cls)


def to_plain(value: object) -> Any:
    """As JSON data with every field present, for people and other programs to read."""
    return json.loads(to_json(value))


def to_json(value: object) -> str:
    return _WHOLE_ENCODER.encode(value)


def _every_member(value: Any) -> Any:
    if isinstance(value, bytes):
        return _members(value)
    if hasattr(value, "__dict__"):
        return vars(value)
    return {name: getattr(value, name) for name, _ in _fields(type(value))}  # type: ignore[arg-type]


def _members(value: Any) -> Any:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    # An empty default is left out, which keeps the log small. Any other might change between versions.
    return {
        name: member
        for name, default in _fields(type(value))  # type: ignore[arg-type]
        if (member := getattr(value, name)) or member != default
    }


@functools.cache
def _fields(cls: type) -> list[tuple[str, object]]:
    return [(field.name, field.default) for field in attrs.fields(cls)]


_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), default=_members, check_circular=False)
_WHOLE_ENCODER = json.JSONEncoder(default=_every_member, check_circular=False)


@functools.cache
def _converter() -> "Converter":
    """Imported on the first read: a run on a new session never needs it."""
    from cattrs import Converter

    converter = Converter(detailed_validation=False)
    converter.register_structure_hook(bytes, lambda text, _: base64.b64decode(text))
    converter.register_structure_hook_func(lambda cls: cls is object, lambda value, _: value)
    return converter
