"""A person's decision on the call that a turn waits for."""

from brabo_core.errors import Refusal
from brabo_core.turn.events import CallDecided
from brabo_core.turn.transcript import Transcript


def decide_call(transcript: Transcript, call: str | None, approved: bool, reason: str = "") -> CallDecided:
    """With `call`, the decision holds only for the call that the person was shown."""
    turn = transcript.open_turn
    if turn is None or turn.waiting_call is None or call not in (None, turn.waiting_call.id):
        raise Refusal("nothing_pending", "That call is not waiting for approval.")
    if turn.is_decided:
        raise Refusal("already_decided", "That call has been decided; resume the session.")
    return CallDecided(turn.waiting_call.id, approved, reason)
