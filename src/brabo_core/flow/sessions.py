"""When a session closes, and reopening it."""

from brabo_core.errors import Refusal
from brabo_core.flow.due import due
from brabo_core.flow.events import SessionClosed, SessionReopened
from brabo_core.flow.stages import open_offers
from brabo_core.flow.state import ProjectState

HEARTBEAT_SECONDS = 30
IDLE_CONVERSATION_SECONDS = 8 * 3600


def close(state: ProjectState) -> SessionClosed:
    state.require_open()
    return SessionClosed("closed_by_person")


def close_if_idle(state: ProjectState, now: float, heartbeat: float | None) -> list[SessionClosed]:
    """Only for a host that sends heartbeats. Work that is due or waits for someone keeps it open without limit."""
    if heartbeat is None or not state.session or state.session.closed or _has_pending_work(state, now):
        return []
    spoke_at = state.session.agent_spoke_at
    if spoke_at:  # the person may still answer, with the page open or not
        return [SessionClosed("conversation_idle_timeout")] if now - spoke_at > IDLE_CONVERSATION_SECONDS else []
    return [SessionClosed("heartbeat_timeout")] if now - heartbeat > HEARTBEAT_SECONDS else []


def reopen(state: ProjectState) -> SessionReopened:
    if not (state.session and state.session.closed):
        raise Refusal("session_not_closed", "The session is open.")
    return SessionReopened(state.session.closed)


def _has_pending_work(state: ProjectState, now: float) -> bool:
    assert state.session
    executing = state.session.planned and any(task.unfinished for task in state.tasks.values())
    proposed = any(proposal.unfinished for proposal in state.proposals.all.values())
    waiting = state.under_way or state.actions.pending or state.failures or open_offers(state)
    return bool(executing or proposed or waiting or due(state, now))
