"""The architecture as it stands."""

from collections.abc import Sequence

from brabo_core.flow.state import ProjectState
from brabo_core.planning.architecture import Contract, Module, ProjectImage
from brabo_core.planning.c4 import C4Context, mermaid
from brabo_core.planning.proposals import Proposal
from brabo_core.values import frozen


@frozen
class ArchitectureView:
    modules: Sequence[Module]
    map_version: int
    contracts: Sequence[Contract]
    contracts_version: int
    image: ProjectImage | None
    c4: C4Context | None
    c4_mermaid: str
    adrs: Sequence[Proposal]
    infra_in_review: Sequence[Proposal]


def architecture(state: ProjectState) -> ArchitectureView:
    current, c4 = state.architecture, state.documents.c4
    modules = list(current.modules.values())
    return ArchitectureView(
        modules,
        current.map_version,
        list(current.contracts.values()),
        current.contracts_version,
        current.image,
        c4,
        mermaid(c4, modules) if c4 else "",
        state.proposals.adrs,
        [each for each in state.proposals.all.values() if each.unfinished and not each.slug],
    )
