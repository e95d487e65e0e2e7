"""A project's vectors in memory, where comparing all of them is quicker than reading them."""

from collections.abc import Collection

import numpy as np

from brabo_adapters.search.database import Database, Vector, marks

_READ_AT_ONCE = 2000


class Matrix:
    def __init__(self, project: str, model: str, dimensions: int) -> None:
        self._project, self._model = project, model
        self._revision = -1
        self._ids: list[int] = []
        self._row_of: dict[int, int] = {}
        self._rows = np.empty((0, dimensions), np.float32)

    def catch_up(self, db: Database) -> None:
        """Only what changed is read. An id is never used for another text, so a known vector is still right."""
        [[revision]] = db.run("SELECT revision FROM brabo_search_projects WHERE project = ?", self._project)
        if revision == self._revision:
            return
        [[listed]] = db.run(
            "SELECT group_concat(id) FROM brabo_search_vectors WHERE project = ? AND model = ?",
            *(self._project, self._model),
        )
        present = set(map(int, listed.split(","))) if listed else set()
        for id in self._row_of.keys() - present:
            self._remove(id)
        self._make_room(len(present))
        new = sorted(present - self._row_of.keys())
        for start in range(0, len(new), _READ_AT_ONCE):
            self._load(db, new[start : start + _READ_AT_ONCE])
        self._revision = revision

    def nearest(self, vector: Vector, limit: int, also: Collection[int]) -> dict[int, float]:
        # Not `@`: BLAS's threads cost more than they save here, and much more on a busy machine.
        cosines = np.einsum("ij,j->i", self._rows[: len(self._ids)], np.asarray(vector, np.float32))
        best = np.argpartition(-cosines, limit)[:limit].tolist() if limit < len(cosines) else range(len(cosines))
        rows = (*best, *(self._row_of[id] for id in also if id in self._row_of))
        return {self._ids[row]: float(cosines[row]) for row in rows}

    def _remove(self, id: int) -> None:
        row, last = self._row_of.pop(id), self._ids.pop()
        if last != id:
            self._ids[row], self._row_of[last] = last, row
            self._rows[row] = self._rows[len(self._ids)]

    def _make_room(self, count: int) -> None:
        if count > len(self._rows):
            larger = np.empty((count + count // 4, self._rows.shape[1]), np.float32)
            larger[: len(self._ids)] = self._rows[: len(self._ids)]
            self._rows = larger

    def _load(self, db: Database, ids: Collection[int]) -> None:
        rows = db.run(
            f"SELECT id, embedding FROM brabo_search_vectors WHERE id IN ({marks(ids)}) AND length(embedding) = ?",
            *(*ids, self._rows.strides[0]),
        )
        start = len(self._ids)
        block = np.frombuffer(b"".join(data for _, data in rows), np.float32)
        self._rows[start : start + len(rows)] = block.reshape(len(rows), self._rows.shape[1])
        self._ids += (id for id, _ in rows)
        self._row_of.update((id, row) for row, (id, _) in enumerate(rows, start))
