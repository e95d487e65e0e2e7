"""The spending caps of an agent: one for each turn, and one that all its runs share."""

import asyncio
import threading
from concurrent.futures import Future
from contextlib import AbstractContextManager, ExitStack

from brabo_app.loop.interrupts import Stopped
from brabo_app.loop.spec import Thread
from brabo_core.errors import Code, Origin
from brabo_core.models.cost import Price, format_usd
from brabo_core.turn.events import Failure
from brabo_core.values import frozen


class TotalBudget:
    """Shared by runs in any thread and event loop."""

    def __init__(self, cap_micros: int) -> None:
        self._cap = cap_micros
        self._spent = self._held = 0
        self._lock = threading.Lock()
        self._waiting: list[Future[None]] = []

    async def hold(self, worst: int) -> None:
        """A call that only fits once the calls in flight are settled waits for them."""
        while True:
            with self._lock:
                _check_room(worst, self._spent, self._cap, "total budget")
                if self._spent + self._held + worst <= self._cap:
                    self._held += worst
                    return
                self._waiting.append(settled := Future[None]())
            await asyncio.wrap_future(settled)

    def settle(self, worst: int, cost: int) -> None:
        with self._lock:
            self._held -= worst
            self._spent += cost
            waiting, self._waiting = self._waiting, []
        for settled in waiting:
            if settled.set_running_or_notify_cancel():
                settled.set_result(None)


@frozen
class TurnBudget:
    thread: Thread
    cap_micros: int | None
    total: TotalBudget | None

    async def reserve(
        self, model: str, price: Price | None, input_tokens: int, output_tokens: int
    ) -> AbstractContextManager[object]:
        if price is None:
            message = f"No price is known for {model}, so a budget cannot be kept; pass price=Price.usd(...)."
            raise Stopped(Failure(Origin.POLICY, Code.UNKNOWN_PRICE, message))
        worst, before, held = price.worst_case(input_tokens, output_tokens), self._spent, ExitStack()
        if self.cap_micros is not None:
            _check_room(worst, before, self.cap_micros, "budget")
        if total := self.total:
            await total.hold(worst)
            held.callback(lambda: total.settle(worst, self._spent - before))
        return held

    @property
    def _spent(self) -> int:
        turn = self.thread.transcript.turn
        return (turn and turn.usage.cost_micros) or 0


def _check_room(worst: int, spent: int, cap: int, name: str) -> None:
    if spent + worst > cap:
        used = f"{format_usd(spent)} of the {name} of {format_usd(cap)} is spent"
        raise Stopped(Failure(Origin.POLICY, Code.BUDGET, f"The next call could cost {format_usd(worst)}, and {used}."))
