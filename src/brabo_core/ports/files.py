"""An agent's view of one folder.

Paths are relative to `root`. One that leads outside it, through `..`, an absolute path or a symlink,
or into `.git`, is refused with `Refusal("outside_workspace", …)`. Only regular files are read or written.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from brabo_core.values import frozen

MAX_FILE_BYTES = 10_000_000


@frozen
class Match:
    path: str
    line: int
    text: str


@frozen
class Found:
    matches: Sequence[Match]
    total: int


class Files(Protocol):
    async def read(self, root: Path, path: str) -> bytes:
        """Refusals: `file_not_found`, `not_a_file`, `file_too_large`."""
        ...

    async def write(self, root: Path, path: str, data: bytes) -> None:
        """Create the parent folders as needed, and keep an existing file's mode."""
        ...

    async def delete(self, root: Path, path: str) -> None:
        """Remove a file or a symlink. Harmless when there is none."""
        ...

    async def list(self, root: Path, path: str = ".") -> Sequence[str]:
        """Every file under `path`, sorted, relative to `root`, leaving out dependency folders."""
        ...

    async def search(self, root: Path, text: str, path: str = ".", *, limit: int) -> Found:
        """Lines of the text files in `list` that contain `text`, whatever its case."""
        ...
