"""How far one brief has come: who is at work on it, and what they have delivered."""

from attrs import field

from brabo_core.events import Event, Stamp
from brabo_core.flow import events
from brabo_core.planning.documents import Prototype
from brabo_core.planning.infra import ModuleRouting, RunInstructions
from brabo_core.planning.plan import PlanApproved
from brabo_core.planning.questions import Decision
from brabo_core.values import define


@define
class Session:
    """One brief, from the Creative to its last merge."""

    id: str
    brief: str
    author: str
    earlier_rules: int
    active: list[str]
    offers: dict[str, events.HandoffOffered] = field(factory=dict)
    decided: bool = False
    prototyped: bool = False
    routed: bool = False
    infra_proposed: bool = False
    planned: bool = False
    direct: bool = False
    closed: str = ""
    """Why it is."""
    agent_spoke_at: float = 0
    """0 unless a conversation's last word is an agent's."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case events.SessionClosed():
                self.closed = event.reason
            case events.SessionReopened():
                self.closed, self.agent_spoke_at = "", stamp.at
            case events.HandoffOffered():
                self.offers[event.to] = event
            case events.HandoffAccepted():
                self.active.append(event.to)
                self.offers.pop(event.to, None)
            case events.HandoffDeclined():
                self.offers.pop(event.to, None)
                self.active = [agent for agent in self.active if agent != event.to]
                self.routed &= event.to != "infra"
            case ModuleRouting():
                self.routed, self.infra_proposed = True, False
            case RunInstructions():
                self.infra_proposed = True
            case Decision():
                self.decided = True
            case Prototype():
                self.prototyped = True
            case PlanApproved():
                self.planned = True
