"""The facade's values as JSON, in the shape that the command line's `--json` gives them."""

import base64
import json
from collections.abc import Iterable, Mapping
from pathlib import PurePath
from typing import Any

import attrs
import orjson

from brabo_app.log.entries import LogEntry


def to_bytes(value: object) -> bytes:
    try:
        return orjson.dumps(value, default=_plain)
    except orjson.JSONEncodeError:  # a lone surrogate, which a model can write and only an escape can carry
        return json.dumps(value, default=_plain).encode()


def _plain(value: Any) -> Any:
    if isinstance(value, LogEntry):
        return value.enveloped
    if hasattr(value, "__attrs_attrs__"):
        return getattr(value, "__dict__", None) or attrs.asdict(value, recurse=False)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    if isinstance(value, PurePath):
        return str(value)
    if isinstance(value, Iterable):
        return dict(value) if isinstance(value, Mapping) else list(value)
    raise TypeError(f"{type(value).__name__} has no JSON form")
