"""What the specialists write: RFCs, prototypes, insights, assessments and threat models."""

from typing import ClassVar, Literal

from attrs import field

from brabo_core.events import Event, Stamp
from brabo_core.planning.c4 import C4Context
from brabo_core.turn.prose import Prose
from brabo_core.values import define, frozen


@frozen
class Option:
    name: Prose
    trade_offs: Prose


@frozen
class Rfc(Event):
    type: ClassVar = "artifact.rfc"
    title: str
    problem: str
    options: tuple[Option, ...]
    recommendation: str
    disposable_proof: str
    """The scope of a proof of concept, which is always thrown away."""


@frozen
class Screen:
    """A page, a view or a command.

    Attributes:
        content: What it shows and what can be done there.
        states: Its empty, loading and error states.
    """

    name: Prose
    content: Prose
    states: Prose


@frozen
class Prototype(Event):
    type: ClassVar = "artifact.prototype"
    title: str
    screens: tuple[Screen, ...]
    flows: tuple[str, ...]


@frozen
class Insight(Event):
    type: ClassVar = "artifact.insight"
    title: str
    text: str


@frozen
class Assessment(Event):
    """The first of a story sets AppSec to work on it."""

    type: ClassVar = "artifact.implementability"
    story: str
    implementable: bool
    reasons: str


@frozen
class Threat:
    category: Literal[
        "spoofing", "tampering", "repudiation", "information_disclosure", "denial_of_service", "elevation_of_privilege"
    ]
    threat: Prose
    mitigation: Prose


@frozen
class ThreatModel(Event):
    type: ClassVar = "artifact.threat_model"
    story: str
    threats: tuple[Threat, ...] = ()
    requirements: tuple[str, ...] = ()
    risks: tuple[str, ...] = ()


@define
class Documents:
    rfcs: list[Rfc] = field(factory=list)
    prototype: Prototype | None = None
    c4: C4Context | None = None
    assessments: dict[str, Assessment] = field(factory=dict)
    threat_models: dict[str, ThreatModel | None] = field(factory=dict)
    """By story; None from its first assessment until AppSec has written it."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        match event:
            case Rfc():
                self.rfcs.append(event)
            case Prototype():
                self.prototype = event
            case C4Context():
                self.c4 = event
            case Assessment():
                self.assessments[event.story] = event
                self.threat_models.setdefault(event.story, None)
            case ThreatModel():
                self.threat_models[event.story] = event


DOCUMENT_EVENTS = (Rfc, Prototype, Insight, Assessment, ThreatModel, C4Context)
