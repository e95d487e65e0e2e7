"""The counter that stops a model from repeating a call that fails."""

import json
from enum import Enum

from attrs import field

from brabo_core.values import define

CORRECT_AT = 2
STOP_AT = 3
CORRECTION = "This exact call has already failed. Change the arguments or try another way; a third ends the turn."


class Repetition(Enum):
    FIRST = "first"
    CORRECT = "correct"
    """Add `CORRECTION` to the result."""
    STOP = "stop"


@define
class RepeatedFailures:
    """Equal failures within one turn: the same tool with the same arguments."""

    _calls: dict[str, int] = field(factory=dict, alias="calls")
    _commands: dict[str, int] = field(factory=dict, alias="commands")

    def record(self, tool: str, arguments: str, *, exited: bool = False) -> Repetition:
        """Count a failure. `exited` marks a command that ran and exited non-zero."""
        repetition = self.foresee(tool, arguments, exited=exited)
        counts, key = self._commands if exited else self._calls, _key(tool, arguments)
        counts[key] = counts.get(key, 0) + 1
        return repetition

    def foresee(self, tool: str, arguments: str, *, exited: bool = False) -> Repetition:
        """What `record` would answer."""
        count = (self._commands if exited else self._calls).get(_key(tool, arguments), 0) + 1
        if count >= STOP_AT:
            return Repetition.STOP
        return Repetition.CORRECT if count == CORRECT_AT else Repetition.FIRST

    def wrote(self) -> None:
        """Something was written, so a red command may now be green: red, fix, red is normal work."""
        self._commands.clear()


def _key(tool: str, arguments: str) -> str:
    try:
        return f"{tool} {json.dumps(json.loads(arguments or '{}'), sort_keys=True)}"
    except (ValueError, RecursionError):
        return f"{tool} {arguments}"
