"""Text written for people, in which a model's stray `\\uXXXX` escapes are mended."""

import re
from typing import NewType

Prose = NewType("Prose", str)
"""As a tool's parameter type, it goes through `read_prose`. Code and commands are plain `str`."""
NO_TEXT = Prose("")
MAX_PROSE_CHARACTERS = 8000

_CODE_POINT = re.compile(r"\\u[0-9a-fA-F]{4}")
_ESCAPE = re.compile(r'\\u([0-9a-fA-F]{4})|\\([nt"\\])')
_SIMPLE = {"n": "\n", "t": "\t", '"': '"', "\\": "\\"}


def read_prose(text: str) -> Prose:
    if len(text) > MAX_PROSE_CHARACTERS:
        raise ValueError(f"a text takes at most {MAX_PROSE_CHARACTERS:,} characters, and one has {len(text):,}.")
    return decode_escapes(text)


def decode_escapes(text: str) -> Prose:
    """Only a text with a literal `\\uXXXX` was escaped twice; any other stays as it is."""
    if _CODE_POINT.search(text):
        halves = _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else _SIMPLE[found[2]], text)
        text = halves.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return Prose(text)
