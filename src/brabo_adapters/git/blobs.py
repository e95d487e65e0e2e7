"""Reading a tree's files with no checkout."""

import io
import re
from collections.abc import Sequence

from brabo_adapters.git.process import MAX_OUTPUT_BYTES, Git, printable
from brabo_core.errors import Refusal
from brabo_core.ports.repository import MAX_LISTED_BYTES

_ID = re.compile(r"[0-9a-f]{40,64}")
_LONGEST_HEADER = 100


def listing(git: Git, tree: str) -> dict[str, str]:
    files = {}
    for entry in git.entries("ls-tree", "-r", "-z", "--long", tree):
        about, _, path = entry.partition("\t")
        mode, _, id, size = about.split()
        if mode.startswith("100") and int(size) <= MAX_LISTED_BYTES:
            files[printable(path)] = id
    return files


def contents(git: Git, ids: Sequence[str]) -> list[bytes]:
    for id in ids:
        if not _ID.fullmatch(id):
            raise _unknown(id)
    asked = "".join(f"{id}\n" for id in ids).encode()
    limit = max(MAX_OUTPUT_BYTES, len(ids) * (MAX_LISTED_BYTES + _LONGEST_HEADER))
    answer = io.BytesIO(git.run("cat-file", "--batch", "--buffer", stdin=asked, limit=limit).output)
    found = []
    for id in ids:
        _, kind, *size = answer.readline().split()
        if kind != b"blob":
            raise _unknown(id)
        found.append(answer.read(int(size[0])))
        answer.read(1)
    return found


def _unknown(id: str) -> Refusal:
    return Refusal("unknown_content", f"No file's content has the id {id!r}; take ids from the listing.")
