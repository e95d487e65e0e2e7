"""The events of a conversation."""

from enum import StrEnum
from typing import ClassVar

from brabo_core.errors import Code, Origin
from brabo_core.events import Event
from brabo_core.models.cost import Price, Usage
from brabo_core.models.menus import RouterDecided
from brabo_core.turn.mailbox import MAILBOX_EVENTS
from brabo_core.turn.messages import Attachment, ToolCall
from brabo_core.turn.own_plan import PlanRecorded
from brabo_core.turn.sources import Source, without_invented
from brabo_core.values import frozen


class Ending(StrEnum):
    ANSWERED = "answered"
    FINISHED = "finished"
    """A tool that ends the turn succeeded."""
    CUT = "cut"
    CAPPED = "capped"
    FAILED = "failed"
    INTERRUPTED = "interrupted"


class Outcome(StrEnum):
    """What became of a tool call."""

    DONE = "done"
    WROTE = "wrote"
    FINISHED = "finished"
    FAILED = "failed"
    EXITED = "exited"
    """A command ran and exited non-zero."""
    NOT_RUN = "not_run"
    UNKNOWN = "unknown"
    """It may or may not have had its effect. The system never runs it again."""

    @property
    def ok(self) -> bool:
        return self in (Outcome.DONE, Outcome.WROTE, Outcome.FINISHED)


@frozen
class Failure:
    origin: Origin
    code: Code
    message: str
    detail: str = ""
    """The provider's own text, or a traceback."""
    transient: bool = False
    """The same call may well succeed later."""


@frozen
class TurnStarted(Event):
    type: ClassVar = "turn.started"
    text: str = ""
    """Empty for a turn that only goes on from where the last one stopped."""
    attachments: tuple[Attachment, ...] = ()
    pinned: bool = False


@frozen
class ModelCalled(Event):
    """One row of spend, for a failed call too. It keeps the price that produced it."""

    type: ClassVar = "model.called"
    model: str
    usage: Usage
    price: Price | None = None
    """None when the provider gave the cost, or when no price is known."""
    purpose: str = ""
    """Empty for a step of the turn; else `summary` or `router`."""
    error: str = ""
    generation: str = ""
    served: str = ""
    """The model that answered, when the server names another than the one asked for."""
    catalogue_micros: int | None = None
    """What the catalogue would have charged, when the provider gave the cost."""


@frozen
class Replied(Event):
    """Its calls are the intent, on disk before any of them runs."""

    type: ClassVar = "agent.replied"
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    truncated: bool = False
    reasoning: str = ""
    sources: int = 0
    """How many it could cite."""

    @property
    def shown(self) -> str:
        """The text without the citation markers that it invented."""
        return without_invented(self.text, self.sources)


@frozen
class ToolAnswered(Event):
    type: ClassVar = "tool.result"
    call: str
    tool: str
    outcome: Outcome
    text: str = ""
    origin: Origin | None = None
    records: str = ""
    """The kind of thing that the tool writes, for the line that closes the turn."""
    sources: tuple[Source, ...] = ()


@frozen
class Reminded(Event):
    type: ClassVar = "turn.reminded"
    text: str


@frozen
class TurnPaused(Event):
    type: ClassVar = "turn.paused"
    call: str = ""
    """The call that waits; empty when the turn waits before a step."""
    action: str = ""
    """The proposed action whose decision it waits for, in a project."""


@frozen
class CallDecided(Event):
    type: ClassVar = "tool.decided"
    call: str
    approved: bool
    reason: str = ""


@frozen
class TurnResumed(Event):
    """From here the call that waited counts as started."""

    type: ClassVar = "turn.resumed"


@frozen
class PrefixReset(Event):
    """The next request does not extend the last one."""

    type: ClassVar = "turn.prefix_reset"
    reason: str
    """`resume`, `compaction`, `attachments`, `fallback` or `menu`."""


@frozen
class Compacted(Event):
    type: ClassVar = "turn.compacted"
    summary: str
    cut: int
    """How many leading messages the summary replaces, apart from the pinned ones."""


@frozen
class TurnEnded(Event):
    type: ClassVar = "turn.ended"
    ending: Ending
    closing: str = ""
    """The system's lines after the model's text: that it was cut, and what was recorded."""
    failure: Failure | None = None
    missing: tuple[str, ...] = ()
    """What a capped turn still owes."""
    sources: tuple[Source, ...] = ()
    """The first ten that it read. They were consulted, which is not to say used."""
    sources_total: int = 0
    citations: tuple[int, ...] = ()
    """Those of `sources` that its replies cite, numbered from 1."""


THREAD_EVENTS = (TurnStarted, ModelCalled, TurnPaused, TurnResumed, TurnEnded, *MAILBOX_EVENTS)
"""The part of a conversation that a project's state folds."""
TURN_EVENTS = (
    *THREAD_EVENTS,
    Replied,
    ToolAnswered,
    Reminded,
    CallDecided,
    PrefixReset,
    Compacted,
    PlanRecorded,
    RouterDecided,
)
