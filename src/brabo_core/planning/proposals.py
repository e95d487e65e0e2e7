"""Pull requests that a planning agent opens: an ADR, or the infra files. The person merges them like any other."""

import re
from collections.abc import Sequence
from enum import StrEnum
from typing import ClassVar

from attrs import evolve, field

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import find, listed, slug
from brabo_core.planning.questions import Decision
from brabo_core.turn.language import adr_headings
from brabo_core.values import define, frozen

ADR_FOLDER = "docs/adr"


class ProposalStatus(StrEnum):
    OPEN = "open"
    RETURNED = "returned"
    """Back with its author, who proposes it again on the same branch."""
    MERGED = "merged"
    CLOSED = "closed"


@frozen
class Proposal(Event):
    type: ClassVar = "proposal.opened"
    id: str
    title: str
    author: str
    branch: str
    summary: str
    slug: str = ""
    """An ADR's file name, without its folder or ending."""
    supersedes: str = ""
    pull_request: int = 0
    commit: str = ""
    status: ProposalStatus = ProposalStatus.OPEN

    @property
    def unfinished(self) -> bool:
        return self.status in (ProposalStatus.OPEN, ProposalStatus.RETURNED)


@frozen
class ProposalDecided(Event):
    type: ClassVar = "proposal.decided"
    id: str
    status: ProposalStatus
    reason: str = ""


@frozen
class CorrectionDelivered(Event):
    type: ClassVar = "proposal.correction_delivered"
    id: str


@define
class Proposals:
    all: dict[str, Proposal] = field(factory=dict)
    corrections: dict[str, str] = field(factory=dict)
    """Why each was sent back, until its author has been told."""

    def apply(self, event: Event, stamp: Stamp) -> None:
        if isinstance(event, Proposal | ProposalDecided | CorrectionDelivered):
            self.corrections.pop(event.id, None)
        if isinstance(event, Proposal):
            self.all[event.id] = event
        elif isinstance(event, ProposalDecided):
            self.all[event.id] = evolve(self.all[event.id], status=event.status)
            self.corrections.update({event.id: event.reason} if event.status is ProposalStatus.RETURNED else {})

    @property
    def adrs(self) -> list[Proposal]:
        return [each for each in self.all.values() if each.slug]

    def referred_to(self, reference: str) -> Proposal | None:
        """By its id or its pull request's number."""
        wanted = reference.strip().lstrip("#").upper()
        return next((each for each in self.all.values() if wanted in (each.id, str(each.pull_request))), None)

    def draft_adr(self, title: str, decision: str, supersedes: str, revises: str, on_trunk: Sequence[str]) -> Proposal:
        """`on_trunk` are the file names under `docs/adr`, whoever wrote them. It takes the next free number."""
        merged = [name.removesuffix(".md") for name in on_trunk if name.endswith(".md")]
        replaced = self._superseded(supersedes, merged) if supersedes.strip() else ""
        unfinished = {each.id: each for each in self.adrs if each.unfinished}
        same = next((each for each in unfinished.values() if each.title == title), None)
        if revises:
            same = find(unfinished, revises, "adr")
        name = slug(title) or "decision"
        if same:
            renamed = f"{same.slug.partition('-')[0]}-{name}"
            return evolve(
                same, title=title, summary=decision, slug=renamed, supersedes=replaced, status=ProposalStatus.OPEN
            )
        taken = (re.match(r"\d{1,6}", each) for each in (*merged, *(each.slug for each in self.adrs)))
        number, id = max((int(found[0]) for found in taken if found), default=0) + 1, f"ADR{len(self.adrs) + 1}"
        return Proposal(id, title, "architect", f"brabo/{id.lower()}", decision, f"{number:04}-{name}", replaced)

    def draft_infra(self, title: str, summary: str) -> Proposal:
        earlier = [each for each in self.all.values() if not each.slug]
        if earlier and earlier[-1].unfinished:
            return evolve(earlier[-1], title=title, summary=summary, status=ProposalStatus.OPEN)
        return Proposal(f"INFRA{len(earlier) + 1}", title, "infra", f"brabo/infra{len(earlier) + 1}", summary)

    def _superseded(self, reference: str, merged: Sequence[str]) -> str:
        wanted = re.sub(rf"^{ADR_FOLDER}/|\.md$", "", reference.strip())
        if (wanted := self.all[wanted].slug if wanted in self.all else wanted) not in merged:
            known = listed(list(merged)) or "none"
            raise Refusal("invalid_supersedes", f"Only a merged ADR can be superseded. Merged: {known}.")
        return wanted


def decide_proposal(proposal: Proposal, status: ProposalStatus, reason: str = "") -> list[Event]:
    """A merged ADR is a decision, and so reaches whoever works on the project."""
    if not proposal.unfinished or (status is not ProposalStatus.CLOSED and proposal.status is not ProposalStatus.OPEN):
        raise Refusal("not_in_review", f"{proposal.id} does not await you: it is {proposal.status}.")
    decided: list[Event] = [ProposalDecided(proposal.id, status, reason)]
    if proposal.slug and status is ProposalStatus.MERGED:
        decided.append(Decision(f"{proposal.title} (merged as {ADR_FOLDER}/{proposal.slug}.md)", proposal.summary))
    return decided


def adr_text(proposal: Proposal, context: str, consequences: str, language: str | None) -> str:
    supersedes, *headings = adr_headings(language)
    replaces = f"{supersedes}: {ADR_FOLDER}/{proposal.supersedes}.md\n\n" if proposal.supersedes else ""
    parts = zip(headings, (context, proposal.summary, consequences), strict=True)
    return f"{replaces}# {proposal.title}\n" + "".join(f"\n## {name}\n\n{text}\n" for name, text in parts)


PROPOSAL_EVENTS = (Proposal, ProposalDecided, CorrectionDelivered)
