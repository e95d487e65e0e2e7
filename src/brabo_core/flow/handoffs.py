"""Bringing an agent in, and speaking to one."""

from collections.abc import Collection

from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.events import HandoffAccepted, HandoffDeclined, HandoffOffered, Retried, TurnStopped
from brabo_core.flow.stages import (
    IN_THEIR_TURN,
    MAX_UNATTENDED_TURNS,
    Standing,
    can_start,
    next_agent,
    open_offers,
    standing,
    standings,
)
from brabo_core.flow.state import ProjectState
from brabo_core.planning.backlog import RuleRetired
from brabo_core.planning.ids import checked_text, listed
from brabo_core.planning.questions import Decision
from brabo_core.text import shorten
from brabo_core.turn.mailbox import MAX_QUEUED, MessageQueued
from brabo_core.turn.messages import Attachment

MAX_MESSAGE_CHARACTERS = 100_000
THREAT_MODEL_LEADS = ("architect", "dev-lead", "infra")


def is_active(state: ProjectState, agent: str) -> bool:
    return bool(state.session and agent in state.session.active)


def offer(state: ProjectState, to: str, reason: str) -> list[Event]:
    """One offer for each agent, and none for one that is active. Neither is a failure."""
    assert state.session
    return [] if is_active(state, to) or to in state.session.offers else [HandoffOffered(to, reason)]


def tell_or_offer(state: ProjectState, to: str, message: str) -> list[Event]:
    """An agent that has not joined yet finds it in its kickoff."""
    return [queue_message(state, to, message)] if is_active(state, to) else offer(state, to, shorten(message, 200))


def ask_architect(state: ProjectState, request: str) -> MessageQueued:
    if state.thread_of("dev-lead").unattended > MAX_UNATTENDED_TURNS:
        raise Refusal("asked_too_often", "You have gone back and forth with the Architect enough; ask the person.")
    how = "Only what you record reaches it, so if you change nothing, record why as a decision."
    return queue_message(state, "architect", f"[From the Dev Lead] {request}\n{how}")


def architecture_changed(state: ProjectState, what: str) -> list[Event]:
    """Once a plan is approved, only the Dev Lead can turn a change into work."""
    lead = state.thread_of("dev-lead")
    if not (state.session and state.session.planned) or lead.waits_for or lead.mailbox.waiting:
        return []
    message = f"[From the Architect] I changed the {what}. Read it; if it needs work, create tasks and propose a plan."
    return [queue_message(state, "dev-lead", message)]


def rule_replaced(state: ProjectState, retired: RuleRetired) -> list[Event]:
    """Its stories now cite the new rule, and would be built on the old one's requirements if nobody read them."""
    new, po = state.backlog.rules.get(retired.replaced_by), state.thread_of("po")
    stories = listed([story.id for story in state.backlog.citing(retired.replaced_by)])
    if (
        not (new and stories and state.plan and is_active(state, "po"))
        or po.waits_for
        or len(po.mailbox.waiting) >= MAX_QUEUED
    ):
        return []
    change = f"[From the system] {new.id} replaces {retired.rule}: {new.title}: {new.description}"
    how = f"Check {stories} against it. Correct one that has not started; for one that is built, write a new story."
    return [queue_message(state, "po", f"{change}\n{how}")]


def turn_down(state: ProjectState, agent: str, reason: str) -> list[Event]:
    """Decline an offer, or dismiss an agent that the work can go on without. The reason reaches the team."""
    if agent not in open_offers(state):
        _require_active(state, agent)
        if agent in IN_THEIR_TURN:
            raise Refusal("agent_needed", f"The work cannot go on without {agent}.")
        if state.thread_of(agent).in_mid_turn:
            raise Refusal("agent_busy", f"{agent} is in the middle of a turn; stop it or decide what it waits for.")
    declined = HandoffDeclined(agent, reason)
    if not reason.strip():
        return [declined]
    return [Decision(f"Going on without {agent}", checked_text(reason, "reason"), by_person=True), declined]


def hand_off_in_turn(state: ProjectState, to: str) -> list[Event]:
    """The system's own handoff, unless something has come between since it fell due."""
    return [HandoffAccepted(to)] if next_agent(state, standings(state)) == to else []


def hand_off(state: ProjectState, to: str, roles: Collection[str]) -> HandoffAccepted:
    state.require_open()
    if is_active(state, to):
        raise Refusal("agent_active", f"{to} is active already; `brabo chat {to}` talks to it.")
    if to not in (possible := [name for name in roles if name not in IN_THEIR_TURN]):
        raise Refusal("unknown_agent", f"The work can be handed to {', '.join(possible)}; not to {to!r}.")
    if not can_start(state, to):
        raise Refusal("too_early", f"{to} needs the Architect's module map and image first.")
    return HandoffAccepted(to)


def queue_message(
    state: ProjectState, agent: str, text: str, attachments: tuple[Attachment, ...] = ()
) -> MessageQueued:
    _require_active(state, agent)
    thread = state.thread_of(agent)
    if not text.strip():
        raise Refusal("empty_message", f"Say what {agent} should hear.")
    text = checked_text(text, "message", MAX_MESSAGE_CHARACTERS)
    return thread.mailbox.queue(text, attachments, paused=thread.waits_for in state.actions.pending)


def stop_turn(state: ProjectState, agent: str) -> TurnStopped:
    _require_active(state, agent)
    thread = state.thread_of(agent)
    if not thread.in_mid_turn or thread.waits_for:
        raise Refusal("no_running_turn", f"{agent} is not in the middle of a turn.")
    return TurnStopped()


def go_on(state: ProjectState, agent: str) -> Retried:
    _require_active(state, agent)
    if standing(agent, state) is not Standing.STUCK and not state.failure_of("turn", agent):
        raise Refusal("nothing_to_continue", f"{agent} has not stopped short.")
    return Retried(agent)


def _require_active(state: ProjectState, agent: str) -> None:
    state.require_open()
    if not is_active(state, agent):
        active = ", ".join(state.session.active if state.session else ())
        others = f"these are: {active}" if active else "none is, and `brabo status` says where the work stands"
        raise Refusal("agent_not_active", f"{agent!r} is not an active agent; {others}.")
