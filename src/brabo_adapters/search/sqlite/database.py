"""One connection to the index's file. Each project has an FTS5 table, so no other's words weigh on its ranking."""

import sqlite3
from array import array
from collections.abc import Callable, Collection, Iterable, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from brabo_adapters.search.database import FORMAT, Row, T, Vector
from brabo_adapters.search.sqlite.file import IndexFile, OtherFormat, is_useless
from brabo_core.errors import InfraError
from brabo_core.knowledge.ranking import MAX_MATCHES, Probe

if TYPE_CHECKING:
    from brabo_adapters.search.sqlite.matrix import Matrix

_NO_NUMPY = "Comparing vectors needs numpy, whatever the embedder: pip install numpy, or 'brabo[embeddings]'."
_PROJECTS_IN_MEMORY = 4


class SqliteDatabase:
    def __init__(self, path: Path) -> None:
        self._file = IndexFile(path)
        self._db: sqlite3.Connection | None = None
        self._matrices: dict[tuple[str, int], Matrix] = {}

    def transact(self, project: str, work: Callable[[], T], *, writes: bool) -> T:
        try:
            try:
                return self._attempt(work, writes)
            except Exception as error:
                if not is_useless(error):
                    raise
                self._file.discard(error)
                self.close()
            return self._attempt(work, writes)
        except (sqlite3.Error, OSError) as error:
            raise InfraError("index_failed", f"The search index {self._file.path} cannot be used ({error}).") from error

    def run(self, sql: str, *values: object) -> Sequence[Row]:
        assert self._db
        return self._db.execute(sql, values).fetchall()

    def run_many(self, sql: str, rows: Iterable[Row]) -> None:
        assert self._db
        self._db.executemany(sql, rows)

    def add_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None:
        # The terms come ready made, and `ascii` is the tokenizer that leaves them as they are.
        self.run(f"CREATE VIRTUAL TABLE IF NOT EXISTS terms_{project} USING fts5(terms, content='', tokenize=ascii)")
        self.run_many(f"INSERT INTO terms_{project} (rowid, terms) VALUES (?, ?)", passages)

    def remove_terms(self, project: str, passages: Sequence[tuple[int, str]]) -> None:
        table = f"terms_{project}"
        self.run_many(f"INSERT INTO {table} ({table}, rowid, terms) VALUES ('delete', ?, ?)", sorted(passages))

    def matching(self, project: str, probe: Probe, limit: int) -> Iterable[int]:
        table = f"terms_{project}"
        rows = self.run(
            f"""SELECT id FROM (SELECT rowid AS id, bm25({table}) AS score FROM {table} WHERE terms MATCH ? LIMIT ?)
            ORDER BY score LIMIT ?""",
            *((" AND " if probe.needs_all else " OR ").join(f'"{term}"' for term in probe.weights), MAX_MATCHES, limit),
        )
        return (id for [id] in rows)

    def why_no_vectors(self) -> str:
        return "" if find_spec("numpy") else _NO_NUMPY

    def packed(self, vector: Vector) -> bytes:
        return array("f", vector).tobytes()

    def nearest(self, project: str, model: str, vector: Vector, limit: int, also: Collection[int]) -> dict[int, float]:
        from brabo_adapters.search.sqlite.matrix import Matrix

        which = project, len(vector)
        matrix = self._matrices.pop(which) if which in self._matrices else Matrix(project, model, len(vector))
        self._matrices[which] = matrix
        if len(self._matrices) > _PROJECTS_IN_MEMORY:
            del self._matrices[next(iter(self._matrices))]
        matrix.catch_up(self)
        return matrix.nearest(vector, limit, also)

    def close(self) -> None:
        self._matrices.clear()
        if self._db:
            self._db.close()
            self._db = None

    def _attempt(self, work: Callable[[], T], writes: bool) -> T:
        if self._file.was_replaced():
            self.close()
        db = self._db = self._db or self._file.connect()
        with db:
            db.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
            if db.execute("PRAGMA user_version").fetchone()[0] != FORMAT:
                raise OtherFormat
            return work()
