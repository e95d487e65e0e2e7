"""Searching a project, and warning of a title that nearly repeats another."""

import time
from collections.abc import Sequence
from contextlib import suppress

import anyio

from brabo_app.work.embedding import embedding_for
from brabo_app.work.indexing import is_fresh, update_index
from brabo_app.work.team import Team
from brabo_core.errors import BraboError, Refusal
from brabo_core.knowledge import duplicates
from brabo_core.knowledge.searches import MAX_HITS, Indexed, Searched
from brabo_core.planning.ids import Titled
from brabo_core.ports.search import Hit, Results
from brabo_core.ports.store import StoreError
from brabo_core.values import frozen

_DUPLICATE_SECONDS = 10


@frozen
class Search:
    id: str | None
    """For feedback. None if the search could not be recorded."""
    hits: Sequence[Hit]
    degraded: str
    """Why it was lexical only; empty for a hybrid one."""


async def search(team: Team, query: str, limit: int, actor: str, thread: str = "") -> Search:
    if not query.strip():
        raise Refusal("empty_query", "Say what to search for.")
    began = time.monotonic()
    results = await look_up(team, query, limit)
    seconds, id = time.monotonic() - began, None
    with suppress(StoreError):
        (searched,) = await team.log.write(
            lambda state: [state.searches.record(query, results, seconds)], thread, actor
        )
        id = searched.id if isinstance(searched, Searched) else None
    return Search(id, results.hits, results.degraded)


async def look_up(team: Team, query: str, limit: int) -> Results:
    if not is_fresh(team):
        await update_index(team)
    with embedding_for(team.log, team.settings):
        return await team.index().search(team.log.project, query, min(max(limit, 1), MAX_HITS))


async def reindex(team: Team, _: str) -> None:
    """An index that fails holds up no work: the next search tries again, and says so."""
    merges = team.state.merges
    try:
        await team.log.record(Indexed(merges, await update_index(team)))
    except StoreError:
        raise
    except BraboError as error:
        await team.log.record(Indexed(merges, 0, error.message))


async def warn_of_duplicate(team: Team, new: Titled, known: Sequence[Titled], actor: str) -> str:
    """What its author is told, if anything."""
    others = {each.id: each for each in known[-duplicates.MAX_COMPARED - 1 :] if each.id != new.id}
    vectors, skipped = await _vectors(team, [each.title for each in (new, *others.values())]) if others else ([], "")
    found = duplicates.nearest(new, list(others.values()), vectors)
    checked = [
        *([duplicates.DuplicateChecked(new.id, skipped=skipped)] if skipped else []),
        *([found] if found else []),
    ]
    await team.log.record(*checked, actor=actor)
    return (
        f" It is much like {found.like} {others[found.like].title!r}; keep both only if they differ." if found else ""
    )


async def _vectors(team: Team, titles: Sequence[str]) -> tuple[list[Sequence[float]], str]:
    try:
        if (embedder := team.embedder()) is None:
            return [], ""
        with anyio.fail_after(_DUPLICATE_SECONDS), embedding_for(team.log, team.settings):
            new = [title for title in titles if title not in team.title_vectors]
            team.title_vectors.update(zip(new, await embedder.embed(new) if new else (), strict=True))
    except (BraboError, TimeoutError) as error:
        return [], str(error) or f"The embedder took over {_DUPLICATE_SECONDS} s."
    return [team.title_vectors[title] for title in titles], ""
