"""Pull requests that a planning agent opens: an ADR, or the infra files. The person merges them like any other."""

import re
from enum import StrEnum
from typing import ClassVar

from attrs import define, evolve, field, frozen

from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.planning.ids import listed, slug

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


@define
class Proposals:
    all: dict[str, Proposal] = field(factory=dict)

    def apply(self, event: Event, stamp: Stamp) -> None:
        if isinstance(event, Proposal):
            self.all[event.id] = event
        elif isinstance(event, ProposalDecided):
            self.all[event.id] = evolve(self.all[event.id], status=event.status)

    @property
    def adrs(self) -> list[Proposal]:
        return [each for each in self.all.values() if each.slug]

    def referred_to(self, reference: str) -> Proposal | None:
        """By its id or its pull request's number."""
        wanted = reference.strip().lstrip("#").upper()
        return next((each for each in self.all.values() if wanted in (each.id, str(each.pull_request))), None)

    def draft_adr(self, title: str, supersedes: str) -> Proposal:
        """The same title as one that is not merged yet is a new version of it."""
        name, adrs = slug(title) or "decision", self.adrs
        replaced = self._superseded(supersedes) if supersedes.strip() else ""
        if same := next((each for each in adrs if each.unfinished and each.title == title), None):
            return evolve(same, supersedes=replaced, status=ProposalStatus.OPEN)
        number = len(adrs) + 1
        return Proposal(
            f"ADR{number}", title, "architect", f"brabo/adr{number}-{name}", f"{number:04}-{name}", replaced
        )

    def draft_infra(self, title: str) -> Proposal:
        earlier = [each for each in self.all.values() if not each.slug]
        if earlier and earlier[-1].unfinished:
            return evolve(earlier[-1], status=ProposalStatus.OPEN)
        return Proposal(f"INFRA{len(earlier) + 1}", title, "infra", f"brabo/infra{len(earlier) + 1}")

    def _superseded(self, reference: str) -> str:
        wanted = re.sub(rf"^{ADR_FOLDER}/|\.md$", "", reference.strip())
        merged = [each for each in self.adrs if each.status is ProposalStatus.MERGED]
        if found := next((each for each in merged if wanted in (each.slug, each.id)), None):
            return found.slug
        known = listed([each.slug for each in merged]) or "none"
        raise Refusal("invalid_supersedes", f"Only a merged ADR can be superseded. Merged: {known}.")


def decide_proposal(proposal: Proposal, status: ProposalStatus, reason: str = "") -> ProposalDecided:
    if not proposal.unfinished or (status is not ProposalStatus.CLOSED and proposal.status is not ProposalStatus.OPEN):
        raise Refusal("not_in_review", f"{proposal.id} does not await you: it is {proposal.status}.")
    return ProposalDecided(proposal.id, status, reason)


def adr_text(proposal: Proposal, context: str, decision: str, consequences: str) -> str:
    replaces = f"Supersedes: {ADR_FOLDER}/{proposal.supersedes}.md\n\n" if proposal.supersedes else ""
    parts = {"Context": context, "Decision": decision, "Consequences": consequences}
    return f"{replaces}# {proposal.title}\n" + "".join(f"\n## {name}\n\n{text}\n" for name, text in parts.items())


PROPOSAL_EVENTS = (Proposal, ProposalDecided)
