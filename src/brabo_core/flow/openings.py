"""How an agent's turn begins or goes on, and whose profile it may be told."""

from collections.abc import Callable, Sequence

from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.policy.actions import ActionSettled
from brabo_core.turn.endings import begin, carry_on
from brabo_core.turn.events import TurnPaused
from brabo_core.turn.results import behind_approval
from brabo_core.turn.transcript import Transcript

Prompt = Callable[[], tuple[str, Sequence[Event]]]
"""A turn's message, and the events that say it has been delivered."""


def opening(state: ProjectState, thread: str, prompt: Prompt | None, transcript: Transcript) -> list[Event]:
    turn = transcript.open_turn
    if turn and turn.paused and not prompt:
        return carry_on(turn)
    # Whatever the last turn had been allowed and never settled may have happened, and is not allowed again.
    actions = [action for action in state.actions.open.values() if action.thread == thread]
    unsettled = [ActionSettled(action.id, "unknown") for action in actions]
    if turn and not prompt:
        if turn.unanswered and (asked := next((each for each in actions if each.decision is None), None)):
            waiting, *siblings = turn.unanswered  # a crash came between the question and the pause
            return [*behind_approval(waiting, siblings), TurnPaused(waiting.id, asked.id)]
        return [*unsettled, *carry_on(turn)]
    text, delivered = prompt() if prompt else ("", ())
    return [*unsettled, *begin(transcript, text, pinned=transcript.turn is None, overrule=True), *delivered]


def sole_reader(state: ProjectState, session: str, thread: str) -> str:
    """The session's author, unless someone else talks here too: they could ask the agent for that profile."""
    if not state.session or session != state.session.id:
        return ""
    writers = set(filter(state.is_person, state.thread(thread).written))
    return state.session.author if writers <= {state.session.author} else ""
