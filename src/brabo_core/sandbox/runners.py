"""Who may join a project as its runner, and which way a sandbox starts in each mode."""

import hashlib
from typing import ClassVar

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.values import define, frozen

RUNNER, LOCAL = "runner", "local"
"""The values of the `sandbox` setting that name no broker."""
TICKET_SECONDS = 600
RETURN_TICKET_SECONDS = 30 * 24 * 3600


@frozen
class TicketIssued(Event):
    """Only its digest is kept. It is good for one join of this project, as a runner."""

    type: ClassVar = "runner.ticket_issued"
    digest: str
    expires: float
    person: str


@frozen
class TicketSpent(Event):
    type: ClassVar = "runner.ticket_spent"
    digest: str = ""
    """Empty for all of them, when a person revokes the runner."""


@frozen
class RunnerJoined(Event):
    type: ClassVar = "runner.joined"
    person: str
    folder: str
    capabilities: tuple[str, ...]
    sandboxed: bool


@frozen
class RunnerLeft(Event):
    type: ClassVar = "runner.left"


@frozen
class TerminalOpened(Event):
    """The person's own act, so it passes no policy. What is typed is not kept."""

    type: ClassVar = "terminal.session_started"


@frozen
class TerminalClosed(Event):
    type: ClassVar = "terminal.session_ended"


@define
class Runners:
    tickets: dict[str, TicketIssued] = field(factory=dict)
    joined: RunnerJoined | None = None

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case TicketIssued():
                self.tickets = {digest: each for digest, each in self.tickets.items() if each.expires > stamp.at}
                self.tickets[event.digest] = event
            case TicketSpent():
                self.tickets = {
                    digest: each for digest, each in self.tickets.items() if event.digest not in ("", digest)
                }
            case RunnerJoined():
                self.joined = event
            case RunnerLeft():
                self.joined = None

    def admit(self, ticket: str, next_ticket: str, now: float) -> list[Event]:
        """Spend a ticket, and issue the one with which the runner comes back after a lost connection."""
        issued = self.find(ticket, now)
        return [TicketSpent(issued.digest), issue(next_ticket, issued.person, now, RETURN_TICKET_SECONDS)]

    def find(self, ticket: str, now: float) -> TicketIssued:
        issued = self.tickets.get(_digest(ticket))
        if not issued or issued.expires <= now:
            raise Refusal("invalid_ticket", "The ticket is spent, expired or not this project's; ask for a new one.")
        return issued


def issue(ticket: str, person: str, now: float, seconds: float = TICKET_SECONDS) -> TicketIssued:
    return TicketIssued(_digest(ticket), now + seconds, person)


def require_runner_mode(mode: str) -> None:
    if mode != RUNNER:
        raise Refusal("not_runner_mode", f"This project's sandbox setting is {mode}, and a runner needs {RUNNER}.")


def check_container_start(mode: str, *, via_runner: bool, connected: bool) -> None:
    """Before anything is proposed: each mode has one way to start a container, or none."""
    if mode == LOCAL:
        raise Refusal("no_container_in_this_mode", "The person runs commands with no sandbox, so none is started.")
    if via_runner != (mode == RUNNER):
        other = "propose_container_start" if via_runner else "container_start_via_runner"
        raise Refusal("wrong_mode", f"This project's sandbox is {mode}: call {other} instead.")
    if via_runner and not connected:
        raise Refusal("runner_offline", "No runner is connected; the person must start `brabo runner` first.")


def _digest(ticket: str) -> str:
    return hashlib.sha256(ticket.encode(errors="replace")).hexdigest()


RUNNER_EVENTS = (TicketIssued, TicketSpent, RunnerJoined, RunnerLeft, TerminalOpened, TerminalClosed)
