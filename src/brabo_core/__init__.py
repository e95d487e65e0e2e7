"""The rules of Brabo, pure: no I/O, clock, randomness or event loop. Those exported here work alone."""

from brabo_core.delivery.corrections import Gate, GateStep, next_gate
from brabo_core.delivery.cors import cors_origins
from brabo_core.errors import BraboError, Code, Origin, Refusal
from brabo_core.models.menus import menu_floor, with_floor
from brabo_core.models.reasoning import Reasoning, decide_reasoning
from brabo_core.turn.arguments import ArgumentError, coerce_arguments
from brabo_core.turn.failures import RepeatedFailures, Repetition

__all__ = [
    "ArgumentError", "BraboError", "Code", "Gate", "GateStep", "Origin", "Reasoning", "Refusal", "RepeatedFailures",
    "Repetition", "coerce_arguments", "cors_origins", "decide_reasoning", "menu_floor", "next_gate", "with_floor",
]  # fmt: skip
