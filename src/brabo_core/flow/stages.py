"""Where each planning agent stands."""

from enum import StrEnum

from brabo_core.errors import Code
from brabo_core.flow.events import HandoffOffered
from brabo_core.flow.obligations import has_kickoff, owed_by
from brabo_core.flow.state import PIPELINE, ProjectState

MAX_UNATTENDED_TURNS = 3
_ORDER = (*PIPELINE[:2], "ux-designer", *PIPELINE[2:])
IN_THEIR_TURN = frozenset(PIPELINE) - {"infra"}


class Standing(StrEnum):
    DUE = "due"
    WAITING = "waiting"
    """For an answer, an approval or an earlier agent."""
    STUCK = "stuck"
    """Its turn failed, was stopped or hit a cap, or it went on owing something after its reminders."""
    COMPLETE = "complete"


def standing(agent: str, state: ProjectState) -> Standing:
    thread = state.thread_of(agent)
    if thread.waits_for in state.actions.pending:
        return Standing.WAITING
    if thread.in_mid_turn or thread.mailbox.waiting or (not thread.started and has_kickoff(agent)):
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
    """Unless it is spoken to, an agent works only while those before it are at rest."""
    found = {agent: standing(agent, state) for agent in (state.session.active if state.session else ())}
    upstream_busy = False
    for agent in filter(found.__contains__, _ORDER):
        thread = state.thread_of(agent)
        if found[agent] is Standing.DUE and upstream_busy and not (thread.in_mid_turn or thread.mailbox.waiting):
            found[agent] = Standing.WAITING
        upstream_busy |= found[agent] is not Standing.COMPLETE
    return found


def next_agent(state: ProjectState, current: dict[str, Standing]) -> str | None:
    """Who is handed the work once every active agent is complete. Infra comes in if modules are routed to it."""
    if (
        PIPELINE[0] not in current
        or open_offers(state)
        or any(each is not Standing.COMPLETE for each in current.values())
    ):
        return None
    wants_infra = bool(state.session and state.session.routed)
    return next((each for each in PIPELINE if each not in current and (each != "infra" or wants_infra)), None)


def open_offers(state: ProjectState) -> dict[str, HandoffOffered]:
    """Those for the person to decide. The main agents come in when their turn does."""
    offers = state.session.offers if state.session else {}
    return {to: each for to, each in offers.items() if to not in IN_THEIR_TURN and can_start(state, to)}


def can_start(state: ProjectState, agent: str) -> bool:
    return agent != "infra" or bool(state.architecture.modules and state.architecture.image)
