"""What the calls in flight might still cost, by scope."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack

import anyio


class Reservations:
    def __init__(self) -> None:
        self.held: Counter[str] = Counter()
        self._released: anyio.Event | None = None

    def hold(self, scopes: Sequence[str], amount: int) -> ExitStack:
        """Held from now, not from when the block is entered, so that no other call slips in between."""
        share, stack = dict.fromkeys(scopes, amount), ExitStack()
        self.held.update(share)
        stack.callback(self._release, share)
        return stack

    async def wait_for_release(self) -> None:
        self._released = self._released or anyio.Event()
        await self._released.wait()

    def _release(self, share: dict[str, int]) -> None:
        self.held.subtract(share)
        if self._released:
            self._released.set()
            self._released = None
