"""A project's search index. It is disposable: everything in it can be read again from its source."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, Protocol

from brabo_core.values import frozen

MAX_QUERY_CHARACTERS = 2000


class Document(NamedTuple):
    path: str
    version: str
    """Changes whenever the text does."""
    text: str
    """Empty for one that is known and has nothing to find."""


@frozen
class Hit:
    path: str
    line: int
    """Where the passage begins."""
    text: str
    score: float


@frozen
class Results:
    hits: tuple[Hit, ...]
    degraded: str = ""
    """Why the search was lexical only: there is no embedder, or it failed. Empty for a hybrid one."""


class Embedder(Protocol):
    @property
    def model(self) -> str:
        """Vectors of two models are never compared."""
        ...

    async def embed(self, texts: Sequence[str]) -> Sequence[Sequence[float]]:
        """One vector each, or a `BraboError`."""
        ...

    async def aclose(self) -> None: ...


class Index(Protocol):
    """One project never sees another's documents. Failures are `InfraError("index_failed", …)`."""

    async def versions(self, project: str) -> Mapping[str, str]:
        """By path. A document that lacks the present embedder's vectors is left out, so that it is sent again."""
        ...

    async def update(self, project: str, documents: Sequence[Document], removed: Collection[str] = ()) -> None:
        """Replace each document's passages. If the embedder fails, they can still be found by their words."""
        ...

    async def paths(self, project: str) -> Mapping[str, str]:
        """Of every document, with vectors or not, each with its version."""
        ...

    async def search(self, project: str, query: str, limit: int) -> Results:
        """Best first. Any text is a query: none has syntax, and one past `MAX_QUERY_CHARACTERS` is cut."""
        ...

    async def aclose(self) -> None: ...
