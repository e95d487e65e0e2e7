"""The store suite can fail: each fault is caught by a named check."""

import asyncio
from contextlib import nullcontext, suppress

import anyio
import pytest

from brabo_adapters.contracts.store import StoreContract
from brabo_adapters.stores.memory import MemoryStore

pytestmark = pytest.mark.anyio


class Impatient(StoreContract):
    patience = 0.2
    pause = 0.01


class IgnoresExpected(MemoryStore):
    async def append(self, stream, records, *, expected):
        await super().append(stream, records, expected=await self.head(stream))


class SeqIsPosition(MemoryStore):
    async def read(self, stream, **filters):
        return [record._replace(seq=record.position) for record in await super().read(stream, **filters)]


class CutsAtNul(MemoryStore):
    async def append(self, stream, records, *, expected):
        cut = [record._replace(actor=record.actor.partition("\0")[0]) for record in records]
        await super().append(stream, cut, expected=expected)


class EmptyMeansAll(MemoryStore):
    async def read(self, stream, *, types=None, **filters):
        return await super().read(stream, types=types or None, **filters)


class Interruptible(MemoryStore):
    async def append(self, stream, records, *, expected):
        await super().append(stream, records, expected=expected)
        await anyio.sleep(0.05)


class SwallowsCancellation(Interruptible):
    async def append(self, stream, records, *, expected):
        with suppress(asyncio.CancelledError):
            await super().append(stream, records, expected=expected)


class NeverWakes(MemoryStore):
    async def wait(self, stream, *, after):
        if await self.head(stream) <= after:
            await anyio.sleep_forever()


class HoldsNothing(MemoryStore):
    def hold(self, name, *, wait=True):
        return nullcontext()


@pytest.mark.parametrize(
    ("broken", "check", "arguments", "message"),
    [
        (IgnoresExpected, "a_stale_append_conflicts", [], "must raise Conflict"),
        (IgnoresExpected, "one_of_concurrent_appenders_wins", [], "exactly one appender"),
        (SeqIsPosition, "numbering_is_dense", [], "each session"),
        (CutsAtNul, "any_text_is_a_name", [], "each survives"),
        (EmptyMeansAll, "reads_filter", [], "no types match nothing"),
        (Interruptible, "a_cancelled_appender_learns_the_outcome", [True], "even when cancelled"),
        (SwallowsCancellation, "a_cancelled_appender_learns_the_outcome", [False], "never swallowed"),
        (NeverWakes, "wait_wakes_when_the_head_passes", [True], "wakes every waiter"),
        (HoldsNothing, "hold_is_exclusive", [], "one at a time"),
    ],
)
async def test_the_fault_is_caught(broken, check, arguments, message):
    store = broken()
    with pytest.raises((AssertionError, pytest.fail.Exception), match=message):
        await getattr(Impatient(), f"test_{check}")(lambda: store, *arguments)
