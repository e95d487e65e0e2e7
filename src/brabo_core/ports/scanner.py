"""Looking for what must not enter a repository."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

from brabo_core.values import frozen


class AddedLine(NamedTuple):
    path: str
    line: int
    text: str


@frozen
class Finding:
    path: str
    line: int
    kind: str
    """What was found, such as "AWS Access Key". Never the text itself."""


class Scanner(Protocol):
    async def scan(self, lines: Sequence[AddedLine]) -> Sequence[Finding]:
        """Raise `InfraError` if the scan could not run: that is never a pass."""
        ...
