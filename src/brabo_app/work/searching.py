"""Keeping a project's index up with its trunk and its records, and searching it."""

import hashlib
import itertools
import time
from collections.abc import Sequence
from contextlib import suppress

import anyio
from attrs import frozen

from brabo_app.roles import render
from brabo_app.work.team import Team
from brabo_core.errors import BraboError, Refusal
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge import duplicates
from brabo_core.knowledge.searches import MAX_HITS, Indexed, Searched, is_searchable, text_of
from brabo_core.planning.decisions import decision_line
from brabo_core.planning.ids import Titled
from brabo_core.ports.search import Document, Hit, Results
from brabo_core.ports.store import StoreError

_FILES_AT_ONCE = 200
_FRESH_SECONDS = 30
"""The person's own commits leave no event, so the trunk is looked at again after this long."""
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
    revision, at = team.log.indexed
    if revision != team.state.revision or time.monotonic() - at > _FRESH_SECONDS:
        await _update_index(team)
    return await team.index().search(team.log.project, query, min(max(limit, 1), MAX_HITS))


async def reindex(team: Team, _: str) -> None:
    """An index that fails holds up no work: the next search tries again, and says so."""
    merges = team.state.merges
    try:
        await team.log.record(Indexed(merges, await _update_index(team)))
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
        with anyio.fail_after(_DUPLICATE_SECONDS):
            new = [title for title in titles if title not in team.title_vectors]
            team.title_vectors.update(zip(new, await embedder.embed(new) if new else (), strict=True))
    except (BraboError, TimeoutError) as error:
        return [], str(error) or f"The embedder took over {_DUPLICATE_SECONDS} s."
    return [team.title_vectors[title] for title in titles], ""


async def _update_index(team: Team) -> int:
    """How many documents changed."""
    index, project = team.index(), team.log.project
    async with team.hold("index-update"):
        revision, records = team.state.revision, _records(team.state)
        listing = await team.repository.listing() if team.state.trunk else {}
        known = await index.versions(project)
        files = [path for path, id in listing.items() if known.get(path) != id and is_searchable(path)]
        changed = [each for each in records.values() if known.get(each.path) != each.version]
        removed = [path for path in await index.paths(project) if path not in listing and path not in records]
        if changed or removed:
            await index.update(project, changed, removed)
        for start in range(0, len(files), _FILES_AT_ONCE):
            paths = files[start : start + _FILES_AT_ONCE]
            contents = await team.repository.contents([listing[path] for path in paths])
            documents = [
                Document(path, listing[path], text_of(data)) for path, data in zip(paths, contents, strict=True)
            ]
            await index.update(project, documents)
        team.log.indexed = revision, time.monotonic()
    return len(files) + len(changed) + len(removed)


def _records(state: ProjectState) -> dict[str, Document]:
    """Under names that begin with a slash, as no path in a repository does."""
    architecture, documents = state.architecture, state.documents
    texts = itertools.chain(
        ((f"/rule/{id}", render.rules([rule])) for id, rule in state.backlog.rules.items()),
        ((f"/story/{id}", render.story(story)) for id, story in state.backlog.stories.items()),
        ((f"/decision/{n}", decision_line(each)) for n, each in enumerate(state.questions.decisions, 1)),
        ((f"/module/{name}", render.modules([module])) for name, module in architecture.modules.items()),
        ((f"/contract/{name}", render.contracts([each])) for name, each in architecture.contracts.items()),
        ((f"/rfc/{n}", render.rfc(each)) for n, each in enumerate(documents.rfcs, 1)),
        ((f"/threats/{story}", render.security(model)) for story, model in documents.threat_models.items()),
        [("/prototype", render.prototype(documents.prototype))],
    )
    return {
        path: Document(path, hashlib.md5(text.encode(errors="replace"), usedforsecurity=False).hexdigest(), text)
        for path, text in texts
    }
