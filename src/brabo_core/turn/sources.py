"""What a turn really read, which is all that it may cite."""

import re
from collections.abc import Iterator, Sequence

from brabo_core.text import shorten
from brabo_core.values import frozen

MAX_SOURCES = 10
_LABEL_CHARACTERS = 80
# Code is matched first, and so skipped. `items[2]` is an index and `[2](url)` a link.
_CODE_OR_MARKERS = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|( ?)(?<![\w)\]])((?:\[\d{1,3}(?:, ?\d{1,3})*\])++)(?!\()", re.S
)


@frozen
class Source:
    label: str
    """What the model and the reader call it."""
    ref: str = ""
    """Where it is, such as a path or a URL."""


def sources_note(sources: Sequence[Source]) -> str:
    labels = (shorten(" ".join(source.label.split()), _LABEL_CHARACTERS) for source in sources[:MAX_SOURCES])
    lines = [f"[{number}] {label}" for number, label in enumerate(labels, 1)]
    return "\n".join(["Read in this turn. Cite with [n], and cite nothing else:", *lines]) if lines else ""


def cited(text: str, sources: int) -> Iterator[int]:
    for found in _CODE_OR_MARKERS.finditer(text):
        yield from _real(found[2] or "", sources)


def without_invented(text: str, sources: int) -> str:
    """With no source the model was never asked to cite, so a number in brackets is only text."""

    def mend(found: re.Match[str]) -> str:
        real = _real(found[2] or "", sources)
        if not found[2] or len(real) == len(re.findall(r"\d+", found[2])):
            return found[0]
        return found[1] + "".join(f"[{number}]" for number in real) if real else ""

    return _CODE_OR_MARKERS.sub(mend, text) if sources else text


def _real(markers: str, sources: int) -> list[int]:
    return [number for number in map(int, re.findall(r"\d+", markers)) if 0 < number <= sources]
