"""Replacing one passage of a file and keeping every other byte."""

import re

from brabo_core.errors import Refusal
from brabo_core.planning.ids import listed

_MAX_PLACES = 10


def edited(content: bytes, old: str, new: str) -> bytes:
    """A line break in `old` matches either ending, and those in `new` follow the file's."""
    if not old:
        raise Refusal("invalid_edit", "old_text is empty. To create or replace a whole file, use write_file.")
    pattern = rb"(?=(" + rb"\r?\n".join(map(re.escape, _lines(old))) + rb"))"
    # A passage that begins with a line break would otherwise match twice at a CRLF.
    spans = [found.span(1) for found in re.finditer(rb"(?<!\r)" * old.startswith(("\n", "\r\n")) + pattern, content)]
    if not spans:
        raise Refusal("text_not_found", "old_text is not in the file. Read it again and copy the text exactly.")
    if len(spans) > 1:
        places = [str(content.count(b"\n", 0, start) + 1) for start, _ in spans[:_MAX_PLACES]]
        message = f"old_text occurs {len(spans)} times in the file, at lines {listed(places)}. Add the lines around it."
        raise Refusal("ambiguous_edit", message)
    start, end = spans[0]
    line_end = content.find(b"\n", start)
    nearest = line_end if line_end >= 0 else content.rfind(b"\n")
    ending = b"\r\n" if nearest > 0 and content[nearest - 1] == ord("\r") else b"\n"
    return content[:start] + ending.join(_lines(new)) + content[end:]


def encoded(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise Refusal("invalid_text", f"Character {error.start} is half of a surrogate pair; send it whole.") from None


def _lines(text: str) -> list[bytes]:
    return encoded(text).replace(b"\r\n", b"\n").split(b"\n")
