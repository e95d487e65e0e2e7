"""The tool with which an agent keeps its own plan."""

from brabo_app.tools.tool import ToolOutput
from brabo_core.turn import own_plan
from brabo_core.turn.own_plan import PlanStep
from brabo_core.turn.prose import Prose


async def record_plan(goal: Prose, steps: list[PlanStep]) -> ToolOutput:
    """Keep your own plan for long work: a goal (200 characters) and 1-12 steps (160). Send it whole each time."""
    return ToolOutput("Plan recorded.", events=(own_plan.record_plan(goal, steps),))
