"""Cutting a document into the passages that a search returns."""

import re
from collections.abc import Iterator
from typing import NamedTuple

MAX_CHARACTERS = 1200
OVERLAP = 150

_PARAGRAPH = re.compile(r"\n[ \t\r]*\n(?=([ \t]*)\S)")


class Passage(NamedTuple):
    line: int
    text: str


def passages(text: str) -> Iterator[Passage]:
    """Cuts follow the text's own structure, so an edit leaves most of the other passages as they were."""
    start, line = 0, 1
    while start < len(text):
        end = _end(text, start)
        if piece := text[start:end].rstrip():
            yield Passage(line, piece)
        following = _overlapping(text, end) if end < len(text) else end
        line += text.count("\n", start, following)
        start = following


def _end(text: str, start: int) -> int:
    """Before the least indented paragraph of the second half; failing that, after a line or a word."""
    earliest, latest = start + MAX_CHARACTERS // 2, start + MAX_CHARACTERS
    if latest >= len(text):
        return len(text)
    if paragraphs := list(_PARAGRAPH.finditer(text, earliest, latest)):
        return min(reversed(paragraphs), key=lambda found: len(found[1])).end()
    return text.rfind("\n", earliest, latest) + 1 or text.rfind(" ", earliest, latest) + 1 or latest


def _overlapping(text: str, end: int) -> int:
    """Where the next passage begins: at a line if there is one in reach, or else at a word."""
    earliest = end - OVERLAP
    return text.find("\n", earliest, end) + 1 or text.find(" ", earliest, end) + 1 or earliest
