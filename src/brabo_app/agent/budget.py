"""The spending cap of one turn."""

from contextlib import AbstractContextManager, nullcontext

from attrs import frozen

from brabo_app.loop.spec import Stopped, Thread
from brabo_core.errors import Code, Origin
from brabo_core.models.cost import Price, format_usd
from brabo_core.turn.events import Failure


@frozen
class TurnBudget:
    thread: Thread
    cap_micros: int

    async def reserve(
        self, model: str, price: Price | None, input_tokens: int, output_tokens: int
    ) -> AbstractContextManager[object]:
        if price is None:
            message = f"No price is known for {model}, so budget_usd cannot be kept; pass price=Price.usd(...)."
            raise Stopped(Failure(Origin.POLICY, Code.UNKNOWN_PRICE, message))
        turn = self.thread.transcript.turn
        spent = (turn and turn.usage.cost_micros) or 0
        if spent + (worst := price.worst_case(input_tokens, output_tokens)) > self.cap_micros:
            message = (
                f"The next call could cost {format_usd(worst)}, and {format_usd(spent)} "
                f"of the budget of {format_usd(self.cap_micros)} is spent."
            )
            raise Stopped(Failure(Origin.POLICY, Code.BUDGET, message))
        return nullcontext()
