"""What a session has settled and touched, counted over all of it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from brabo_app.log.project import ProjectLog
from brabo_core.errors import BraboError, Refusal
from brabo_core.planning.backlog import BusinessRule
from brabo_core.planning.questions import Decision
from brabo_core.text import shorten
from brabo_core.values import frozen

MAX_ITEMS = 50
MAX_FILES = 100
MAX_CHANGES_READ = 20

FilesOf = Callable[[int, str], Awaitable[Sequence[str]]]
"""The files of a pull request, by its number; with 0, those of the commit."""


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
    """It remembers the files of the changes that it last read."""

    def __init__(self, log: ProjectLog) -> None:
        self._log = log
        self._files: dict[tuple[int, str], Sequence[str]] = {}

    async def summary(self, session: str, files_of: FilesOf) -> ContextSummary:
        if (found := self._log.state.footprints.get(session)) is None:
            raise Refusal("unknown_session", f"This project has no session {shorten(session, 40)!r}.")
        pulls, commits = reversed(found.pull_requests.items()), reversed(found.commits.values())
        changes = [*pulls, *((0, commit) for commit in commits)]
        read = {}
        for change in changes[:MAX_CHANGES_READ]:
            with suppress(BraboError):
                read[change] = self._files[change] if change in self._files else await files_of(*change)
        self._files = read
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
