"""The gates' state machine, and how many corrections a pull request may take."""

from enum import StrEnum

from brabo_core.errors import Refusal
from brabo_core.values import frozen

MAX_CORRECTIONS = 3


class Gate(StrEnum):
    QA = "awaiting_qa"
    SECOPS = "awaiting_secops"
    USER = "awaiting_user"


_AFTER_APPROVAL = {Gate.QA: Gate.SECOPS, Gate.SECOPS: Gate.USER}


@frozen
class GateStep:
    gate: Gate | None
    """None when the pull request goes back to its developer."""
    corrections: int
    exhausted: bool = False
    """No correction is left: the task is blocked, with origin policy."""


def next_gate(gate: Gate, *, approved: bool, corrections: int, limit: int = MAX_CORRECTIONS) -> GateStep:
    """No gate is skipped, and the last one is the person's."""
    if gate not in _AFTER_APPROVAL:
        raise Refusal("gate_is_the_persons", "Only the person decides a pull request that awaits them.")
    if approved:
        return GateStep(_AFTER_APPROVAL[gate], corrections)
    return GateStep(None, corrections, exhausted=True) if corrections >= limit else GateStep(None, corrections + 1)
