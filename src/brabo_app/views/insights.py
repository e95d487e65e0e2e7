"""What the team has learnt, as one person may see it."""

from collections.abc import Mapping, Sequence

from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.learning import ANAMNESIS, PSYCHOLOGIST, InstructionsPatched
from brabo_core.knowledge.profiles import Hypothesis, Learnt, Proficiency
from brabo_core.values import frozen


@frozen
class AnalystStatus:
    enabled: bool
    """False is paused: nothing is analysed, which is not the same as having found nothing."""
    analysed: int
    """How many sessions, or people."""
    last_failure: str


@frozen
class Insights:
    psychologist: AnalystStatus
    anamnesis: AnalystStatus
    hypotheses: Sequence[Hypothesis]
    """Those about the agents, and those about the reader."""
    profile: Sequence[Proficiency]
    """The reader's own."""
    opted_out: bool
    patches: Mapping[str, Sequence[InstructionsPatched]]
    """By role, every version; the last is in force."""


def insights(state: ProjectState, learnt: Learnt, reader: str, *, psychologist: bool, anamnesis: bool) -> Insights:
    learning = state.learning

    def status(agent: str, enabled: bool) -> AnalystStatus:
        latest = learning.latest.get(agent)
        return AnalystStatus(enabled, sum(each == agent for each, _ in learning.paid), latest.failure if latest else "")

    return Insights(
        status(PSYCHOLOGIST, psychologist),
        status(ANAMNESIS, anamnesis),
        learnt.visible_to(reader),
        learnt.profiles.get(reader, []),
        reader in learning.opted_out,
        {role: list(versions) for role, versions in learning.patches.items()},
    )
