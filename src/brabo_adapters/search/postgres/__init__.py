"""The index in PostgreSQL: its text search for words, and pgvector for vectors. It can share the store's database."""

from brabo_adapters.search.index import SqlIndex
from brabo_adapters.search.postgres.database import PostgresDatabase
from brabo_adapters.stores.postgres.options import parse
from brabo_core.ports.search import Embedder

__all__ = ["PostgresIndex"]


class PostgresIndex(SqlIndex):
    """The URL is the store's. The first use creates the tables, and with an embedder the `vector` extension."""

    def __init__(self, url: str, embedder: Embedder | None = None) -> None:
        conninfo = parse(url).conninfo
        super().__init__(lambda: PostgresDatabase(conninfo, wants_vectors=embedder is not None), embedder)
