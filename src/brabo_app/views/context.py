"""What a session has settled and touched, counted over all of it."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import anyio

from brabo_app.log.project import ProjectLog
from brabo_core.errors import BraboError, Refusal
from brabo_core.planning.backlog import BusinessRule
from brabo_core.planning.questions import Decision
from brabo_core.ports.store import StoreError
from brabo_core.text import shorten
from brabo_core.values import frozen

if TYPE_CHECKING:
    from brabo_app.work.machine import Machine

MAX_ITEMS = 50
MAX_FILES = 100
MAX_CHANGES_READ = 20

Change = tuple[int, str]
"""A pull request's number and its commit; with 0, a commit that has none."""
Files = dict[Change, Sequence[str]]
Wire = Callable[[], "Machine"]


@frozen
class ContextSummary:
    """Each list has the newest first and is capped; the count beside it is the true total."""

    session: str
    rule_count: int
    rules: Sequence[BusinessRule]
    decision_count: int
    decisions: Sequence[Decision]
    artifacts_by_agent: Mapping[str, int]
    file_count: int
    files: Sequence[str]
    """Those of pull requests, then those of commits that have none."""
    changes_not_read: int
    """Pull requests and commits whose files are left out: they are past the cap, or git could not give them."""


class Contexts:
    """The files of a session's changes are kept in the store, so that git is asked once for each by all processes."""

    def __init__(self, log: ProjectLog) -> None:
        self._log = log
        self._reading = anyio.Lock()

    async def summary(self, session: str, wire: Wire) -> ContextSummary:
        if (found := self._log.state.footprints.get(session)) is None:
            raise Refusal("unknown_session", f"This project has no session {shorten(session, 40)!r}.")
        pulls, commits = reversed(found.pull_requests.items()), reversed(found.commits.values())
        changes = [*pulls, *((0, commit) for commit in commits)]
        async with self._reading:  # pages that ask together share one reading
            read = await self._files(session, changes[:MAX_CHANGES_READ], wire)
        files = list(dict.fromkeys(path for paths in read.values() for path in paths))
        return ContextSummary(
            session,
            len(found.rules),
            found.rules[: -MAX_ITEMS - 1 : -1],
            len(found.decisions),
            found.decisions[: -MAX_ITEMS - 1 : -1],
            dict(found.artifacts_by_agent),
            len(files),
            files[:MAX_FILES],
            sum(change not in read for change in changes),
        )

    async def _files(self, session: str, changes: Sequence[Change], wire: Wire) -> Files:
        store, name = self._log.store, f"{self._log.journal.stream}/{session}/files"
        known = _restored(await store.load_checkpoint(name))
        if (missing := [each for each in changes if each not in known]) and (fresh := await _read(missing, wire)):
            known |= fresh
            with suppress(StoreError):  # it is disposable
                kept = [[*each, known[each]] for each in changes if each in known]
                await store.save_checkpoint(name, json.dumps(kept).encode())
        return {each: known[each] for each in changes if each in known}


def _restored(data: bytes | None) -> Files:
    try:
        return {(number, commit): files for number, commit, files in json.loads(data or b"[]")}
    except (ValueError, TypeError):
        return {}


async def _read(changes: Sequence[Change], wire: Wire) -> Files:
    """One at a time, as git hosts ask of their clients. One that is down or refuses is not asked for the rest."""
    read: Files = {}
    machine, host_answers = None, True
    for number, commit in changes:
        try:
            machine = machine or wire()
            if not number:
                read[number, commit] = (await machine.repository.changes(commit)).files
            elif host_answers:
                read[number, commit] = await machine.host.files(number)
        except BraboError as error:
            host_answers &= not error.code.startswith("git_host_")
    return read
