"""A unified diff as files and numbered lines."""

import re
from typing import Literal, NamedTuple

from attrs import define, field

MAX_LINES = 10_000
_HUNK = re.compile(r"@@ -(\d+)(?:,\d+)? \+(\d+)")
_NAMES = ("--- a/", "+++ b/", "rename to ")


class Line(NamedTuple):
    kind: Literal["added", "removed", "same", "note"]
    old: int | None
    new: int | None
    text: str


@define
class File:
    path: str
    lines: list[Line] = field(factory=list)

    def count(self, kind: str) -> int:
        return sum(line.kind == kind for line in self.lines)


class Diff(NamedTuple):
    files: list[File]
    lines_left_out: int


def parse(diff: str) -> Diff:
    # A form feed or a lone carriage return in a file is not a line's end.
    lines = diff.replace("\r\n", "\n").removesuffix("\n").split("\n") if diff else []
    files: list[File] = []
    old = new = 0
    in_hunk = False
    for text in lines[:MAX_LINES]:
        if text.startswith("diff --git ") or not files:
            files.append(File(text.removeprefix("diff --git ").rpartition(" b/")[2]))
            in_hunk = False
            continue
        file = files[-1]
        if hunk := _HUNK.match(text):
            old, new, in_hunk = int(hunk[1]), int(hunk[2]), True
            file.lines.append(Line("note", None, None, text))
        elif in_hunk and text[:1] in ("+", "-", " "):
            was, stays = text[0] != "+", text[0] != "-"
            kind: Literal["added", "removed", "same"] = "same" if was and stays else "added" if stays else "removed"
            file.lines.append(Line(kind, old if was else None, new if stays else None, text))
            old, new = old + was, new + stays
        elif prefix := next((each for each in _NAMES if text.startswith(each)), None):
            file.path = text.removeprefix(prefix).rstrip("\t")
        elif not text.startswith(("index ", "--- ", "+++ ")):  # a mode, a rename and a binary file are changes too
            file.lines.append(Line("note", None, None, text))
    return Diff(files, max(len(lines) - MAX_LINES, 0))
