"""The index in a SQLite file of its own: FTS5 for words, and numpy for vectors."""

from pathlib import Path

from brabo_adapters.search.index import SqlIndex
from brabo_adapters.search.sqlite.database import SqliteDatabase
from brabo_core.errors import Refusal
from brabo_core.ports.search import Embedder

__all__ = ["SqliteIndex"]


class SqliteIndex(SqlIndex):
    """`sqlite:///relative.db` or `sqlite:////absolute.db`. The first use creates the file."""

    def __init__(self, url: str, embedder: Embedder | None = None) -> None:
        name = url.removeprefix("sqlite:///")
        if name in (url, "", ":memory:") or "\0" in name:
            raise Refusal(
                "invalid_index_url", f"{url!r} names no file; write sqlite:///relative.db or sqlite:////absolute.db."
            )
        path = Path(name).absolute()
        super().__init__(lambda: SqliteDatabase(path), embedder)
