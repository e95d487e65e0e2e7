"""Keeping the passages' vectors. A passage has at most one, marked with the model that made it."""

import math
from collections.abc import Collection, Sequence
from typing import NamedTuple

from brabo_adapters.search.database import Database, Vector, decoded, marks
from brabo_core.errors import InfraError

MAX_DIMENSIONS = 16_000

_LACKS_VECTOR = "NOT EXISTS (SELECT 1 FROM brabo_search_vectors v WHERE v.id = p.id AND v.model = ?)"


class Pending(NamedTuple):
    id: int
    document: str
    path: bytes
    text: bytes

    def to_embed(self) -> str:
        return f"{decoded(self.path).encode(errors='replace').decode()}\n{self.text.decode()}"


def unit_vectors(given: Sequence[Vector], expected: int) -> list[Vector]:
    """Of length one, so that a product is a cosine. One of length zero stays so, and is near to nothing."""
    lengths = [math.hypot(*vector) for vector in given]
    sizes = {len(vector) for vector in given}
    alike = len(given) == expected and len(sizes) == 1 and 0 < max(sizes) <= MAX_DIMENSIONS
    if not alike or not all(map(math.isfinite, lengths)):
        raise InfraError("bad_vectors", "It did not give one vector of finite numbers for each text, all of one size.")
    return [[x / (length or 1) for x in vector] for vector, length in zip(given, lengths, strict=True)]


def pending(db: Database, model: str, documents: Collection[str]) -> list[Pending]:
    rows = db.run(
        f"""SELECT p.id, document, d.path, p.text FROM brabo_search_passages p
        JOIN brabo_search_documents d USING (document)
        WHERE document IN ({marks(documents)}) AND {_LACKS_VECTOR} ORDER BY p.id""",
        *(*documents, model),
    )
    return [Pending(*row) for row in rows]


def store(db: Database, project: str, model: str, passages: Sequence[Pending], vectors: Sequence[Vector]) -> None:
    """A passage that was replaced while the embedder worked is passed over."""
    size = len(vectors[0])
    forget_other_sizes(db, project, model, size)
    db.run_many(
        """INSERT INTO brabo_search_vectors
        SELECT id, ?, ?, ?, ? FROM brabo_search_passages WHERE id = ? AND document = ? AND text = ?
        ON CONFLICT (id) DO UPDATE
        SET model = excluded.model, dimensions = excluded.dimensions, embedding = excluded.embedding""",
        [
            (project, model, size, db.packed(vector), passage.id, passage.document, passage.text)
            for passage, vector in zip(passages, vectors, strict=True)
        ],
    )
    mark_complete(db, model, {passage.document for passage in passages})
    db.run("UPDATE brabo_search_projects SET revision = revision + 1 WHERE project = ?", project)


def mark_complete(db: Database, model: str, documents: Collection[str]) -> None:
    db.run(
        f"""UPDATE brabo_search_documents AS d SET model = CASE
            WHEN EXISTS (SELECT 1 FROM brabo_search_passages p WHERE p.document = d.document AND {_LACKS_VECTOR})
            THEN '' ELSE ? END
        WHERE document IN ({marks(documents)})""",
        *(model, model, *documents),
    )


def dimensions(db: Database, project: str, model: str) -> int:
    """0 when the model has no vectors here."""
    rows = db.run("SELECT dimensions FROM brabo_search_vectors WHERE project = ? AND model = ? LIMIT 1", project, model)
    return int(rows[0][0]) if rows else 0


def forget_other_sizes(db: Database, project: str, model: str, size: int) -> None:
    """Vectors of another size mean that a server has put a different model behind the same name."""
    if dimensions(db, project, model) not in (0, size):
        db.run("DELETE FROM brabo_search_vectors WHERE project = ? AND model = ?", project, model)
        db.run("UPDATE brabo_search_documents SET model = '' WHERE project = ? AND model = ?", project, model)
