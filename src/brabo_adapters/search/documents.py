"""Keeping documents, their passages, and the counts that ranking needs. All run inside a transaction."""

from collections import Counter
from collections.abc import Iterable

from brabo_adapters.search.database import Database, decoded, encoded, key
from brabo_core.knowledge.passages import passages
from brabo_core.knowledge.terms import terms
from brabo_core.ports.search import Document

_PATH_WEIGHT = 2
_MAX_PATH_TERMS = 48


def versions(db: Database, project: str, model: str | None) -> dict[str, str]:
    """With a model, only of the documents that have all its vectors."""
    rows = db.run("SELECT path, version, model FROM brabo_search_documents WHERE project = ?", project)
    return {decoded(path): decoded(version) for path, version, embedded in rows if model in (None, embedded)}


def replace(db: Database, project: str, documents: Iterable[Document], removed: Iterable[str]) -> None:
    change = _Change(db, project)
    for path in removed:
        change.set_text(path, "")
        db.run("DELETE FROM brabo_search_documents WHERE document = ?", key(project, path))
    for path, version, text in documents:
        change.set_text(path, text)
        db.run(
            """INSERT INTO brabo_search_documents VALUES (?, ?, ?, ?, '')
            ON CONFLICT (document) DO UPDATE SET version = excluded.version, model = ''""",
            *(key(project, path), project, encoded(path), encoded(version)),
        )
    change.finish()


class _Change:
    def __init__(self, db: Database, project: str) -> None:
        self._db = db
        self._project = project
        self._added: list[tuple[int, str]] = []
        self._gone: list[tuple[int, str]] = []

    def set_text(self, path: str, text: str) -> None:
        """A passage whose text is the same stays, with its vector, which is not paid for again."""
        db, document = self._db, key(self._project, path)
        before: dict[bytes, list[tuple[int, int, bytes]]] = {}
        rows = db.run("SELECT text, id, line, terms FROM brabo_search_passages WHERE document = ?", document)
        for data, id, line, found in rows:
            before.setdefault(data, []).append((id, line, found))
        of_path = terms(path)[-_MAX_PATH_TERMS:] * _PATH_WEIGHT
        for passage in passages(text):
            data = passage.text.encode(errors="replace")
            if before.get(data):
                id, line, _ = before[data].pop()
                if line != passage.line:
                    db.run("UPDATE brabo_search_passages SET line = ? WHERE id = ?", passage.line, id)
                continue
            joined = " ".join(of_path + terms(passage.text))
            [[id]] = db.run(
                "INSERT INTO brabo_search_passages (document, line, text, terms) VALUES (?, ?, ?, ?) RETURNING id",
                *(document, passage.line, data, joined.encode()),
            )
            self._added.append((id, joined))
        gone = [(id, found.decode()) for same in before.values() for id, _, found in same]
        db.run_many("DELETE FROM brabo_search_passages WHERE id = ?", [(id,) for id, _ in gone])
        self._gone += gone

    def finish(self) -> None:
        db, project = self._db, self._project
        db.add_terms(project, self._added)
        db.remove_terms(project, self._gone)
        (counts, gained), (less, lost) = _tally(self._added), _tally(self._gone)
        counts.subtract(less)
        db.run_many(
            """INSERT INTO brabo_search_counts AS old VALUES (?, ?, ?)
            ON CONFLICT (project, term) DO UPDATE SET passages = old.passages + excluded.passages""",
            [(project, term.encode(), change) for term, change in sorted(counts.items()) if change],
        )
        db.run_many(
            "DELETE FROM brabo_search_counts WHERE project = ? AND term = ? AND passages = 0",
            [(project, term.encode()) for term, change in counts.items() if change < 0],
        )
        db.run(
            """INSERT INTO brabo_search_projects AS old VALUES (?, ?, ?, 0) ON CONFLICT (project) DO UPDATE
            SET passages = old.passages + excluded.passages, terms = old.terms + excluded.terms,
                revision = old.revision + 1""",
            *(project, len(self._added) - len(self._gone), gained - lost),
        )


def _tally(changed: Iterable[tuple[int, str]]) -> tuple[Counter[str], int]:
    """How many of the passages have each term, and how many terms they have in all."""
    counts: Counter[str] = Counter()
    total = 0
    for _, joined in changed:
        found = joined.split()
        counts.update(set(found))
        total += len(found)
    return counts, total
