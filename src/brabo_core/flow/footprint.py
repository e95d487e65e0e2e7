"""What one session has settled and touched."""

from typing import Any

from attrs import field

from brabo_core.delivery.events import PullRequestOpened, TaskAlreadyDone, TaskBlocked, TaskCreated, WorkReported
from brabo_core.events import Event, Stamp
from brabo_core.flow.catalogue import PROJECT_EVENTS
from brabo_core.planning.backlog import BusinessRule, Epic, Story
from brabo_core.planning.proposals import Proposal
from brabo_core.planning.questions import Decision
from brabo_core.values import define

_RECORDS = (event for event in PROJECT_EVENTS if event.type.startswith("artifact."))
_ARTIFACTS = frozenset((Epic, Story, TaskCreated, *_RECORDS))


@define
class Footprint:
    """Each collection has the newest last."""

    rules: list[BusinessRule] = field(factory=list)
    decisions: list[Decision] = field(factory=list)
    artifacts_by_agent: dict[str, int] = field(factory=dict)
    pull_requests: dict[int, str] = field(factory=dict)
    """The commit of each."""
    commits: dict[str, str] = field(factory=dict)
    """By task, those that have no pull request."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        if type(event) in _ARTIFACTS:
            self.artifacts_by_agent[stamp.actor] = self.artifacts_by_agent.get(stamp.actor, 0) + 1
        match event:
            case BusinessRule():
                self.rules.append(event)
            case Decision():
                self.decisions.append(event)
            case WorkReported(commit=commit) | TaskBlocked(preserved=commit) if commit:
                _put_last(self.commits, event.task, commit)
            case TaskAlreadyDone():
                self.commits.pop(event.task, None)
            case PullRequestOpened():
                self.commits.pop(event.task, None)
                _put_last(self.pull_requests, event.number, event.commit)
            case Proposal():
                _put_last(self.pull_requests, event.pull_request, event.commit)


def _put_last(commits: dict[Any, str], key: object, commit: str) -> None:
    commits.pop(key, None)
    commits[key] = commit
