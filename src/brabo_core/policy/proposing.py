"""How an effect that the policy has judged becomes an action, and how long its approval holds."""

from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.policy.actions import ActionDecided, ActionProposed, Actions, ActionSettled, Effect, Judgement


def propose(actions: Actions, key: str, effect: Effect, judgement: Judgement) -> list[Event]:
    """The policy decides at once, unless it asks."""
    proposed, allowed = ActionProposed(actions.next_id, key, effect, judgement), judgement.verdict == "allow"
    if judgement.verdict == "ask":
        return [proposed]
    return [proposed, ActionDecided(proposed.id, allowed, "policy", "" if allowed else judgement.reason)]


def propose_once(actions: Actions, key: str, effect: Effect, judgement: Judgement) -> list[Event]:
    """An earlier approval holds only for that very effect, and only while the policy judges it the same."""
    if (earlier := actions.by_key(key)) is None:
        return propose(actions, key, effect, judgement)
    denied = earlier.decision and not earlier.decision.approved
    if denied or (earlier.effect, earlier.proposal.judgement) == (effect, judgement):
        return []
    outdated = ActionSettled(earlier.id, "failed", "It, or the policy, changed first.")
    return [outdated, *propose(actions, key, effect, judgement)]


def propose_and_approve(actions: Actions, key: str, effect: Effect, judgement: Judgement, by: str) -> list[Event]:
    """An effect that always asks, proposed by the very person who would be asked."""
    if judgement.verdict == "deny":
        raise Refusal("denied", f"{effect.summary} is not allowed: {judgement.reason}.")
    stale = [ActionSettled(earlier.id, "unknown")] if (earlier := actions.by_key(key)) else []
    return [*stale, *propose(actions, key, effect, judgement), ActionDecided(actions.next_id, True, by)]
