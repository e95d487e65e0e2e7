"""The tables of an index, and what differs between the databases that can hold them."""

from collections.abc import Callable, Collection, Iterable, Sequence
from hashlib import blake2b
from typing import Any, Protocol, TypeVar

from brabo_core.knowledge.ranking import Probe

FORMAT = 2
"""Raise it when a table, a term, a passage or what is left out changes. An index of any other format is built again."""

T = TypeVar("T")
Row = Sequence[Any]
Vector = Sequence[float]


def tables(serial: str, clustered: str = "") -> tuple[str, ...]:
    """Outside text is kept as bytes, because TEXT is not safe for NUL and lone surrogates."""
    return (
        """CREATE TABLE brabo_search_projects (
            project TEXT PRIMARY KEY, passages BIGINT NOT NULL, terms BIGINT NOT NULL, revision BIGINT NOT NULL
        )""",
        """CREATE TABLE brabo_search_documents (
            document TEXT PRIMARY KEY, project TEXT NOT NULL, path BYTEA NOT NULL, version BYTEA NOT NULL,
            model TEXT NOT NULL -- the one that has embedded all its passages, or empty
        )""",
        "CREATE INDEX brabo_search_documents_by_project ON brabo_search_documents (project)",
        f"""CREATE TABLE brabo_search_passages (
            id {serial}, document TEXT NOT NULL, line INTEGER NOT NULL, text BYTEA NOT NULL, terms BYTEA NOT NULL
        )""",
        "CREATE INDEX brabo_search_passages_by_document ON brabo_search_passages (document)",
        f"""CREATE TABLE brabo_search_counts (
            project TEXT, term BYTEA, passages INTEGER NOT NULL, PRIMARY KEY (project, term)
        ) {clustered}""",
    )


def vector_tables(vector: str) -> tuple[str, ...]:
    return (
        f"""CREATE TABLE brabo_search_vectors (
            id BIGINT PRIMARY KEY REFERENCES brabo_search_passages ON DELETE CASCADE,
            project TEXT NOT NULL, model TEXT NOT NULL, dimensions INTEGER NOT NULL, embedding {vector} NOT NULL
        )""",
        "CREATE INDEX brabo_search_vectors_by_model ON brabo_search_vectors (project, model, id)",
    )


class Database(Protocol):
    """One connection, used by one thread at a time. Every call may block. `project` and `model` are `key`s."""

    def transact(self, project: str, work: Callable[[], T], *, writes: bool) -> T:
        """A read sees one moment, and a project's writes take turns. `work` may be run again after a failure."""
        ...

    def run(self, sql: str, *values: object) -> Sequence[Row]:
        """`?` stands for a value."""
        ...

    def run_many(self, sql: str, rows: Iterable[Row]) -> None: ...

    def add_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None: ...

    def remove_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None: ...

    def matching(self, project: str, probe: Probe, limit: int) -> Iterable[int]:
        """The best passages, by the engine's own ranking."""
        ...

    def why_no_vectors(self) -> str:
        """Empty when vectors can be kept and compared."""
        ...

    def packed(self, vector: Vector) -> object: ...

    def nearest(self, project: str, model: str, vector: Vector, limit: int, also: Collection[int]) -> dict[int, float]:
        """The cosines of the nearest passages, and of those in `also` that have a vector."""
        ...

    def close(self) -> None: ...


def key(*names: str) -> str:
    """Of fixed length and safe in a table's name, whatever the names hold."""
    return blake2b(ascii(names).encode(), digest_size=12).hexdigest()


def encoded(text: str) -> bytes:
    return text.encode(errors="surrogatepass")


def decoded(data: bytes) -> str:
    return data.decode(errors="surrogatepass")


def marks(values: Collection[object]) -> str:
    """For `IN (…)`."""
    return ", ".join("?" * len(values)) or "NULL"
