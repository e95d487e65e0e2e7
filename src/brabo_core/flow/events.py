"""The events that steer a project as a whole."""

from collections.abc import Mapping
from typing import ClassVar, Literal

from attrs import field

from brabo_core.delivery.claims import Parallelism
from brabo_core.errors import Origin
from brabo_core.events import Event
from brabo_core.policy.budgets import Budgets
from brabo_core.values import frozen


@frozen
class SessionOpened(Event):
    type: ClassVar = "session.opened"
    brief: str
    folder: str
    direct: bool = False
    """For changes that the person asks for one by one, with no planning agent."""


@frozen
class SessionClosed(Event):
    type: ClassVar = "session.closed"
    reason: Literal["closed_by_person", "heartbeat_timeout", "conversation_idle_timeout"]


@frozen
class SessionReopened(Event):
    type: ClassVar = "session.reopened"
    closed_for: str


@frozen
class ConsultationOpened(Event):
    """A session that only talks: nothing said in it is recorded as the project's, and it starts no work."""

    type: ClassVar = "session.consultation_opened"
    agent: str


@frozen
class RunStarted(Event):
    """The choices of a run, which the next one keeps unless it is told otherwise. `auto` is never kept."""

    type: ClassVar = "run.started"
    model: str
    sandbox: str
    base_url: str = ""
    agent_models: Mapping[str, str] = field(factory=dict)
    trunk: str = ""
    language: str = ""
    budgets: Budgets = field(factory=Budgets)
    auto: bool = False
    git_host: str = ""
    git_remote: str = ""
    parallelism: Parallelism = field(factory=Parallelism)
    no_model_developer: bool = False
    psychologist: bool = False
    anamnesis: bool = False


@frozen
class RunStopped(Event):
    """A clean stop. A run with none has crashed, or is still going."""

    type: ClassVar = "run.stopped"
    reason: Literal["done", "waiting", "interrupted"]


@frozen
class Retried(Event):
    """The person asks that whatever failed or hit a cap go on."""

    type: ClassVar = "run.retried"
    subject: str = ""
    """Only this agent's turn, this task's review, or this kind of work."""


@frozen
class TurnStopped(Event):
    """The person stops the turn of the thread that this is written in."""

    type: ClassVar = "turn.stopped"


@frozen
class WorkFailed(Event):
    """A job failed outside any turn. It is not due again until the person retries."""

    type: ClassVar = "work.failed"
    kind: str
    subject: str
    origin: Origin
    code: str
    message: str
    detail: str = ""


@frozen
class HandoffOffered(Event):
    type: ClassVar = "handoff.offered"
    to: str
    reason: str


@frozen
class HandoffDeclined(Event):
    """An offer is declined, or an active specialist is dismissed."""

    type: ClassVar = "handoff.declined"
    to: str
    reason: str = ""


@frozen
class HandoffAccepted(Event):
    type: ClassVar = "handoff.accepted"
    to: str


@frozen
class RepositoryOpened(Event):
    type: ClassVar = "repository.opened"
    trunk: str


@frozen
class FolderAdvanced(Event):
    type: ClassVar = "workspace.checkout_advanced"
    before: str
    after: str


@frozen
class FolderNotAdvanced(Event):
    type: ClassVar = "workspace.checkout_not_advanced"
    reason: str
    detail: str


@frozen
class ArtifactsProjected(Event):
    type: ClassVar = "workspace.artifacts_projected"
    artifacts: int
    position: int
    """How far the log has been read."""
    skipped: tuple[str, ...] = ()


FLOW_EVENTS = (
    SessionOpened, ConsultationOpened, RunStarted, RunStopped, Retried, TurnStopped, WorkFailed, HandoffOffered,
    HandoffDeclined, HandoffAccepted, RepositoryOpened, FolderAdvanced, FolderNotAdvanced,
    ArtifactsProjected, SessionClosed, SessionReopened,
)  # fmt: skip
