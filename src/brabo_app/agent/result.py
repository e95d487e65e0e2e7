"""What a run gives back."""

from collections.abc import Mapping
from typing import Any, Generic, TypeVar

from attrs import frozen

from brabo_core.errors import BraboError, Code
from brabo_core.models.cost import Usage
from brabo_core.turn.events import Ending, Failure
from brabo_core.turn.sources import Source

T = TypeVar("T", covariant=True)


@frozen
class PendingCall:
    """A call that waits for `approve` or `deny`."""

    session: str
    call_id: str
    tool: str
    arguments: Mapping[str, Any]


@frozen
class Result(Generic[T]):
    session: str
    text: str
    """The model's last reply, then the system's closing lines, if there are any."""
    output: T
    """The value asked for with `output=`; None without it, or while a call is pending."""
    ending: Ending | None
    """None while a call is pending."""
    usage: Usage
    steps: int
    pending: PendingCall | None
    queued: int
    """Messages that arrived during the turn. `resume` reads them as one."""
    sources: tuple[Source, ...] = ()
    """The first ten that the turn's tools declared. `[n]` in `text` is `sources[n - 1]`."""
    citations: tuple[Source, ...] = ()
    """Those that the model cited. A marker that it invented is in neither this nor `text`."""

    @property
    def truncated(self) -> bool:
        return self.ending is Ending.CUT


class TurnFailed(BraboError):
    """The turn failed, and the log says so. `resume` goes on from where it stopped."""

    code: Code

    def __init__(self, failure: Failure, result: Result[Any]) -> None:
        super().__init__(failure.code, failure.message)
        self.args = (failure, result)  # so that it can be pickled
        self.origin = failure.origin
        self.detail = failure.detail
        self.result = result
        """What the turn had done and spent by then."""
        self.session = result.session


@frozen
class TextDelta:
    text: str


@frozen
class ReasoningDelta:
    text: str
