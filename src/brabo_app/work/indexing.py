"""Keeping a project's index up with its trunk and its records."""

import hashlib
import itertools
import time
from collections import defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress

from brabo_app.roles import render
from brabo_app.work.embedding import embedding_for
from brabo_app.work.team import Team
from brabo_core.errors import BraboError
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.files import is_searchable, text_of, without_lines
from brabo_core.planning.decisions import decision_line
from brabo_core.ports.scanner import AddedLine
from brabo_core.ports.search import Document

_FILES_AT_ONCE = 200
_FRESH_SECONDS = 30
"""The person's own commits leave no event, so the trunk is looked at again after this long."""


def is_fresh(team: Team) -> bool:
    revision, at = team.log.indexed
    return revision == team.state.revision and time.monotonic() - at <= _FRESH_SECONDS


async def update_index(team: Team) -> int:
    """How many documents changed."""
    index, project = team.index(), team.log.project
    async with team.hold("index-update"):
        revision, records, stored = team.state.revision, _records(team.state), await index.paths(project)
        files = {path: id for path, id in (await _trunk(team)).items() if path in stored or is_searchable(path)}
        wanted = {**files, **{path: each.version for path, each in records.items()}}
        complete = await index.versions(project) if team.embedder() else stored
        removed = [path for path in stored if path not in wanted]
        changed = [path for path, version in wanted.items() if stored.get(path) != version]
        unembedded = [path for path, version in wanted.items() if stored.get(path) == version and path not in complete]

        async def send(paths: Sequence[str]) -> None:
            documents = [records[path] for path in paths if path in records]
            documents += await _read(team, {path: files[path] for path in paths if path in files})
            with embedding_for(team.log, team.settings):
                await index.update(project, await _without_secrets(team, documents))

        if removed:
            await index.update(project, (), removed)
        for start in range(0, len(changed), _FILES_AT_ONCE):
            await send(changed[start : start + _FILES_AT_ONCE])
        # One goes alone, so that an embedder which is still away does not have everything read again.
        if unembedded:
            await send(unembedded[:1])
            if unembedded[0] in await index.versions(project):
                for start in range(1, len(unembedded), _FILES_AT_ONCE):
                    await send(unembedded[start : start + _FILES_AT_ONCE])
        team.log.indexed = revision, time.monotonic()
    return len(changed) + len(removed)


async def _trunk(team: Team) -> Mapping[str, str]:
    if not team.state.trunk:
        return {}
    if not team.host.remote:
        with suppress(BraboError):  # a trunk that has diverged is searched as it was; the next run says how to mend it
            await team.repository.sync()
    return await team.repository.listing()


async def _read(team: Team, files: Mapping[str, str]) -> list[Document]:
    contents = await team.repository.contents(list(files.values())) if files else ()
    return [Document(path, id, text_of(data)) for (path, id), data in zip(files.items(), contents, strict=True)]


async def _without_secrets(team: Team, documents: Sequence[Document]) -> list[Document]:
    """Waived or not: the person let it into a commit, which is not to an embedder."""
    lines = [
        AddedLine(path, number, line)
        for path, _, text in documents
        for number, line in enumerate(text.split("\n"), 1)
        if line
    ]
    found = defaultdict[str, set[int]](set)
    for finding in await team.scanner("secrets").scan(lines):
        found[finding.path].add(finding.line)
    return [
        each._replace(text=without_lines(each.text, found[each.path])) if each.path in found else each
        for each in documents
    ]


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
