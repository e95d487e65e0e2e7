"""What a turn really read, which is all that it may cite."""

import re
from collections.abc import Iterator, Sequence

from brabo_core.text import shorten
from brabo_core.values import define, frozen

MAX_SOURCES = 10
_LABEL_CHARACTERS = 80
# Code is matched first, and so skipped. `items[2]` is an index and `[2](url)` a link.
_CODE_OR_MARKERS = re.compile(
    r"```.*?(?:```|\Z)|`[^`\n]*`|( ?)(?<![\w)\]])((?:\[\d{1,3}(?:, ?\d{1,3})*\])++)(?!\()", re.S
)
_CLOSED_OR_OPEN_END = re.compile(
    r"```.*?```|(?P<fenced>```.*?(?=`*\Z))|(?P<held>``\Z|`[^`\n]{0,300}+\Z| ?(?:\[[\d, ]{0,200}+\]?){0,50}+\Z)"
    r"|`[^`\n]*`",
    re.S,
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


@define
class ShownText:
    """`without_invented` for a text that comes in pieces. It holds back an end that the next piece may change."""

    sources: int
    _held: str = ""
    _after: str = ""
    """Stands for what has been shown: an open fence, a word that a bracket would index, or neither."""

    def add(self, piece: str) -> str:
        text, after = self._after + self._held + piece, self._after
        end = next(found for found in _CLOSED_OR_OPEN_END.finditer(text) if found.lastgroup)
        cut = end.end() if end["fenced"] else end.start()
        self._held = text[cut:]
        self._after = "```" if end["fenced"] else "".join(re.findall(r"[\w)\]]", text[cut - 1 : cut] if cut else ""))
        return without_invented(text[:cut], self.sources)[len(after) :]

    def rest(self) -> str:
        return without_invented(self._after + self._held, self.sources)[len(self._after) :]


def _real(markers: str, sources: int) -> list[int]:
    return [number for number in map(int, re.findall(r"\d+", markers)) if 0 < number <= sources]
