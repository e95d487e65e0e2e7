"""What a session has settled and touched, counted over all of it."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress

from brabo_app.log.project import CODEC, ProjectLog
from brabo_app.views.folds import Folded, ViewFold
from brabo_core.delivery.events import PullRequestOpened, TaskAlreadyDone, TaskBlocked, TaskCreated, WorkReported
from brabo_core.errors import BraboError, Refusal
from brabo_core.events import Event
from brabo_core.flow.catalogue import PROJECT_EVENTS
from brabo_core.flow.events import SessionOpened
from brabo_core.planning.backlog import BusinessRule, Epic, Story
from brabo_core.planning.proposals import Proposal
from brabo_core.planning.questions import Decision
from brabo_core.ports.store import Record
from brabo_core.text import shorten
from brabo_core.values import frozen

MAX_ITEMS = 50
MAX_FILES = 100
MAX_CHANGES_READ = 20

_RECORDS = tuple(event for event in PROJECT_EVENTS if event.type.startswith("artifact."))
_ARTIFACTS: tuple[type[Event], ...] = (Epic, Story, TaskCreated, *_RECORDS)
_CHANGES: tuple[type[Event], ...] = (PullRequestOpened, Proposal, WorkReported, TaskBlocked, TaskAlreadyDone)
_COUNTED = {event.type for event in _ARTIFACTS}
_DECODED = {BusinessRule.type, Decision.type, *(event.type for event in _CHANGES)}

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
    def __init__(self, log: ProjectLog) -> None:
        self._fold = ViewFold(log, "context.1", (SessionOpened, *_ARTIFACTS, *_CHANGES), _apply)
        self._files: dict[tuple[int, str], Sequence[str]] = {}

    async def summary(self, session: str, files_of: FilesOf) -> ContextSummary:
        if (found := (await self._fold.current()).get(session)) is None:
            raise Refusal("unknown_session", f"This project has no session {shorten(session, 40)!r}.")
        pulls, commits = reversed(found["pulls"].items()), reversed(found["commits"].values())
        changes = [*pulls, *((0, commit) for commit in commits)]
        read = {}
        for change in changes[:MAX_CHANGES_READ]:
            with suppress(BraboError):
                read[change] = self._files[change] if change in self._files else await files_of(*change)
        self._files = read
        files = list(dict.fromkeys(path for paths in read.values() for path in paths))
        return ContextSummary(
            session,
            len(found["rules"]),
            found["rules"][: -MAX_ITEMS - 1 : -1],
            len(found["decisions"]),
            found["decisions"][: -MAX_ITEMS - 1 : -1],
            dict(found["artifacts"]),
            len(files),
            files[:MAX_FILES],
            sum(change not in read for change in changes),
        )


def _apply(folded: Folded, record: Record) -> None:
    if (session := folded.get(record.session)) is None:
        session = folded[record.session] = {"rules": [], "decisions": [], "artifacts": {}, "pulls": {}, "commits": {}}
    if record.type in _COUNTED:
        session["artifacts"][record.actor] = session["artifacts"].get(record.actor, 0) + 1
    if record.type not in _DECODED:
        return
    match event := CODEC.decode(record):
        case BusinessRule():
            session["rules"].append(event)
        case Decision():
            session["decisions"].append(event)
        case WorkReported(commit=commit) | TaskBlocked(preserved=commit) if commit:
            _put_last(session["commits"], event.task, commit)
        case TaskAlreadyDone():
            session["commits"].pop(event.task, None)
        case PullRequestOpened():
            session["commits"].pop(event.task, None)
            _put_last(session["pulls"], event.number, event.commit)
        case Proposal():
            _put_last(session["pulls"], event.pull_request, event.commit)


def _put_last(commits: Folded, key: object, commit: str) -> None:
    commits.pop(key, None)
    commits[key] = commit
