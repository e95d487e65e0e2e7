"""What a person is offered: each form is a route of the JSON API, and is left out if their role cannot use it."""

from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import quote

from brabo_app.views.inbox import Waiting, WaitingKind
from brabo_app.web.table import ROUTES
from brabo_core.policy.access import Access, needed_to_decide
from brabo_core.policy.actions import ActionKind
from brabo_core.values import frozen

_ROWS = {row.method.__name__: row for row in ROUTES}
_OFFERED_FOR_ALWAYS = (ActionKind.TERMINAL, ActionKind.WRITE_FILE, ActionKind.GIT_COMMIT)


class Offer(NamedTuple):
    method: str
    arguments: dict[str, str]
    asks: str = ""
    """The text that the person may add."""


@frozen
class Offers:
    api: str
    role: Access

    def can(self, method: str) -> bool:
        return self.role.covers(_ROWS[method].role)

    def verb(self, method: str) -> str:
        return _ROWS[method].verb

    def url(self, method: str, **arguments: object) -> str:
        quoted = {name: quote(str(value), safe="") for name, value in arguments.items()}
        return self.api + _ROWS[method].path.format(**quoted)

    def fields(self, method: str, **arguments: object) -> dict[str, object]:
        """The arguments that go in the body."""
        return {name: value for name, value in arguments.items() if f"{{{name}}}" not in _ROWS[method].path}

    def on(self, item: Waiting, *, going: bool) -> list[Offer]:
        """The ways out that the inbox names for the command line, as forms."""
        if item.action and not self.role.covers(needed_to_decide(item.action)):
            return []
        return [offer for offer in _ways_out(item, going) if self.can(offer.method)]


def _ways_out(item: Waiting, going: bool) -> Iterator[Offer]:
    for command in item.commands:
        match command.split():
            case ["approve", id]:
                yield Offer("approve", {"id": id})
                if item.action in _OFFERED_FOR_ALWAYS:
                    yield Offer("always_allow", {"id": id})
            case ["deny", id, *_]:
                yield Offer("deny", {"id": id}, "reason")
            case ["continue", agent]:
                yield Offer("continue_turn", {"agent": agent})
            case ["unblock", task, *_]:
                yield Offer("unblock", {"task": task}, "note")
            case ["cancel", task]:
                yield Offer("cancel", {"task": task}, "reason")
            case ["resume-gate", task]:
                yield Offer("resume_gate", {"task": task})
            case ["rearm", agent]:
                yield Offer("rearm", {"agent": agent})
            case ["sandbox", "start"]:
                yield Offer("start_sandbox", {})
            case ["retry"]:
                yield Offer("retry", {})
            case ["run", *_] if (item.kind, item.id) != (WaitingKind.STALLED, "session"):  # that has its own notice
                yield Offer("retry" if going else "start_run", {})
