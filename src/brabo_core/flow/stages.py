"""Where each planning agent stands."""

from enum import StrEnum

from brabo_core.errors import Code
from brabo_core.flow.obligations import owed_by
from brabo_core.flow.state import PIPELINE, ProjectState

MAX_UNATTENDED_TURNS = 3


class Standing(StrEnum):
    DUE = "due"
    WAITING = "waiting"
    """For an answer or an approval."""
    STUCK = "stuck"
    """Its turn failed or hit a cap, or it went on owing something after its reminders."""
    COMPLETE = "complete"


def standing(agent: str, state: ProjectState) -> Standing:
    thread = state.thread_of(agent)
    if thread.waits_for in state.actions.pending:
        return Standing.WAITING
    if not thread.started or thread.in_mid_turn or thread.mailbox.waiting:
        return Standing.DUE
    asking = bool(state.questions.open(agent))
    if state.questions.unread_by(agent) and not asking:  # answers are read together, in one turn
        return Standing.DUE
    owed = owed_by(agent, state)
    failure = thread.ended and thread.ended.failure
    # Some models say nothing once their work is done. That is in the log, and holds nobody up.
    if thread.fell_short and not (failure and failure.code is Code.EMPTY_REPLY and (asking or not owed)):
        return Standing.DUE if thread.retried else Standing.STUCK
    if asking:
        return Standing.WAITING
    if not owed:
        return Standing.COMPLETE
    return Standing.DUE if thread.unattended < MAX_UNATTENDED_TURNS else Standing.STUCK


def standings(state: ProjectState) -> dict[str, Standing]:
    """An agent works only while those before it are at rest, so that none builds on what is changing."""
    found: dict[str, Standing] = {}
    for agent in state.session.active if state.session else ():
        own = standing(agent, state)
        upstream_busy = any(each is not Standing.COMPLETE for each in found.values())
        held = own is Standing.DUE and upstream_busy and not state.thread_of(agent).in_mid_turn
        found[agent] = Standing.WAITING if held else own
    return found


def next_agent(current: dict[str, Standing]) -> str | None:
    """Who is to be handed the work, once every active agent is complete."""
    if 0 < len(current) < len(PIPELINE) and all(each is Standing.COMPLETE for each in current.values()):
        return PIPELINE[len(current)]
    return None
