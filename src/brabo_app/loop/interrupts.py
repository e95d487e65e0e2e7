"""How a tool or a budget takes the turn from the model."""

from brabo_core.turn.events import Failure


class Paused(Exception):
    """Raised by a tool or a budget: the turn waits for a person's decision."""

    def __init__(self, action: str = "") -> None:
        super().__init__(action)
        self.action = action


class Stopped(Exception):
    """Raised by a tool or a budget: the turn ends with a named failure."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure)
        self.failure = failure
