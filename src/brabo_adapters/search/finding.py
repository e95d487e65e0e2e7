"""One search, inside one read transaction."""

from collections.abc import Collection, Mapping
from heapq import nlargest
from typing import NamedTuple

from brabo_adapters.search.database import Database, Vector, decoded, marks
from brabo_core.knowledge import ranking
from brabo_core.knowledge.terms import asked
from brabo_core.ports.search import Hit

MAX_HITS = 1000
_RERANKED = 150


class Meaning(NamedTuple):
    model: str
    vector: Vector


class _Candidate(NamedTuple):
    path: bytes
    line: int
    text: bytes
    terms: bytes


def size(db: Database, project: str) -> tuple[int, int]:
    """How many passages the project has, and how many terms."""
    rows = db.run("SELECT passages, terms FROM brabo_search_projects WHERE project = ?", project)
    return (rows[0][0], rows[0][1]) if rows else (0, 0)


def find(db: Database, project: str, query: str, meaning: Meaning | None, limit: int) -> tuple[Hit, ...]:
    passages, terms = size(db, project)
    limit = min(limit, MAX_HITS)
    if not passages or limit <= 0:
        return ()
    wanted, each_kind = asked(query), max(limit, ranking.CANDIDATES)
    counts = _counts(db, project, wanted)
    weights = ranking.weigh(wanted, counts, passages)
    probes = ranking.probes(weights, counts)
    found = _read(db, {id for probe in probes for id in db.matching(project, probe, max(limit, _RERANKED))})

    def scored(candidates: Mapping[int, _Candidate]) -> dict[int, float]:
        usual = terms / passages or 1
        return {id: ranking.by_words(weights, c.terms.decode().split(), usual) for id, c in candidates.items()}

    def best(scores: Mapping[int, float], count: int) -> list[int]:
        in_order = sorted(scores, key=found.__getitem__)  # so that ties do not depend on what was indexed first
        return nlargest(count, in_order, key=scores.__getitem__)

    words = scored(found)
    words = {id: words[id] for id in best(words, each_kind)}
    cosines: dict[int, float] = {}
    if meaning:
        cosines = db.nearest(project, meaning.model, meaning.vector, each_kind, also=words)
        near = _read(db, cosines.keys() - words.keys())
        found |= near
        words |= scored(near)
    scores = ranking.fuse(words, cosines)
    return tuple(
        Hit(decoded(found[id].path), found[id].line, found[id].text.decode(), scores[id]) for id in best(scores, limit)
    )


def _counts(db: Database, project: str, terms: Collection[str]) -> dict[str, int]:
    rows = db.run(
        f"SELECT term, passages FROM brabo_search_counts WHERE project = ? AND term IN ({marks(terms)})",
        *(project, *map(str.encode, terms)),
    )
    return {term.decode(): count for term, count in rows}


def _read(db: Database, ids: Collection[int]) -> dict[int, _Candidate]:
    rows = db.run(
        f"""SELECT id, path, line, text, terms FROM brabo_search_passages
        JOIN brabo_search_documents USING (document) WHERE id IN ({marks(ids)})""",
        *ids,
    )
    return {id: _Candidate(*rest) for id, *rest in rows}
