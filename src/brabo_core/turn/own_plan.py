"""An agent's own plan for its work."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.turn.prose import Prose
from brabo_core.values import frozen

MAX_GOAL_CHARACTERS = 200
MAX_STEPS = 12
MAX_STEP_CHARACTERS = 160


@frozen
class PlanStep:
    text: Prose
    status: Literal["pending", "in_progress", "done", "dropped"] = "pending"


@frozen
class PlanRecorded(Event):
    """The whole plan, which replaces the one before."""

    type: ClassVar = "agent.plan"
    goal: str
    steps: tuple[PlanStep, ...]

    def render(self) -> str:
        return "\n".join([f"Goal: {self.goal}", *(f"- [{step.status}] {step.text}" for step in self.steps)])


def record_plan(goal: str, steps: Sequence[PlanStep]) -> PlanRecorded:
    if not 0 < len(goal.strip()) <= MAX_GOAL_CHARACTERS:
        raise Refusal("invalid_plan", f"The goal takes 1 to {MAX_GOAL_CHARACTERS} characters; it has {len(goal)}.")
    if not 0 < len(steps) <= MAX_STEPS:
        raise Refusal("invalid_plan", f"A plan takes 1 to {MAX_STEPS} steps; it has {len(steps)}.")
    for number, step in enumerate(steps, 1):
        if not 0 < len(step.text.strip()) <= MAX_STEP_CHARACTERS:
            limit = f"A step takes 1 to {MAX_STEP_CHARACTERS} characters"
            raise Refusal("invalid_plan", f"{limit}; step {number} has {len(step.text)}.")
    return PlanRecorded(goal.strip(), tuple(steps))
