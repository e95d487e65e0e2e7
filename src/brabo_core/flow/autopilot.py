"""What `--auto` decides in the person's stead. Never a merge, a budget, or what the policy keeps for them."""

from brabo_core.flow.stages import open_offers
from brabo_core.flow.state import ProjectState

MAX_ROUNDS_OF_ANSWERS = 3
"""An agent that still has questions after these is asking the person, or it would be paid for without end."""


def left_to_autopilot(state: ProjectState) -> list[str]:
    """The ids of questions, handoffs and actions."""
    if not (state.running and state.run and state.run.auto):
        return []
    rounds = state.questions.rounds
    return [
        *(q.id for q in state.questions.open() if q.suggestion and rounds.get(q.asker, 0) < MAX_ROUNDS_OF_ANSWERS),
        *open_offers(state),
        *(id for id, action in state.actions.pending.items() if action.proposal.judgement.autopilot),
    ]
