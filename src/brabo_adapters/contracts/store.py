"""What every store must do."""

import asyncio
from collections.abc import Callable, Sequence

import anyio
import pytest

from brabo_adapters.contracts.base import Contract
from brabo_core.ports.store import Busy, Conflict, NewRecord, Record, Store

OpenStore = Callable[[], Store]

_LONG = "".join(chr(0x4E00 + n * n % 20_011) for n in range(4000))  # too long for an index entry, even compressed
_AWKWARD = (
    *("a\0b", "a\0c", "a", "A", "a ", "\ud800", "\udfff", "\ud83d\udc06", "🐆", "ação"),
    *("'; DROP TABLE x; --", "%_", "\\x00", "1", "01", _LONG + "a", _LONG + "b"),
)


def _record(type: str = "noted", session: str = "s", thread: str = "", data: bytes = b"{}") -> NewRecord:
    return NewRecord(type, session, thread, "tester", 1_700_000_000.1234567, data)


def _positions(records: Sequence[Record]) -> list[int]:
    return [record.position for record in records]


async def _is_held(store: Store, name: str) -> bool:
    try:
        async with store.hold(name, wait=False):
            return False
    except Busy:
        return True


class StoreContract(Contract):
    """Give it the fixture `open_store`: a function that returns a store, and closes them all afterwards.

    Each test starts on empty storage. Every call returns a new instance over that same storage, as another
    process would have; a store that cannot be shared returns the same instance each time.
    """

    patience = 10.0
    """Seconds to wait for something that must happen."""
    pause = 0.15
    """Seconds to watch for something that must not."""

    @pytest.fixture
    def open_store(self) -> OpenStore:
        self._missing("open_store", "a function that opens a store on this test's storage")

    async def test_an_unknown_stream_is_empty(self, open_store: OpenStore) -> None:
        store = open_store()
        found = await store.head("new"), list(await store.read("new")), await store.load_checkpoint("new")
        assert found == (0, [], None), "a stream that was never written has head 0, no records, no checkpoint"

    async def test_records_come_back_as_written(self, open_store: OpenStore) -> None:
        written = [_record(data=data) for data in (b"", bytes(range(256)), b"\xff" * 3_000_000)]
        await open_store().append("log", written, expected=0)
        read = await open_store().read("log")
        same = list(read) == [Record(n, n, *record) for n, record in enumerate(written, 1)]
        assert same, "every field comes back exactly, to any instance: data is opaque, and time is a double"

    async def test_any_text_is_a_name(self, open_store: OpenStore) -> None:
        store = open_store()
        written = [NewRecord(name, name, name, name, 0.0, b"") for name in _AWKWARD]
        expected = [Record(n, 1, *record) for n, record in enumerate(written, 1)]
        for name, record in zip(_AWKWARD, expected, strict=True):
            async with store.hold(name):
                await store.append(name, written, expected=0)
            assert list(await store.read(name)) == expected, "names come from users: each survives, distinct"
            found = await store.read(name, types=[name], thread=name)
            assert list(found) == [record], f"a filter on {name!r} matches that text and no other"

    async def test_numbering_is_dense(self, open_store: OpenStore) -> None:
        stores = open_store(), open_store()
        for turn, sessions in enumerate(("aab", "bba", "cac")):
            for stream in ("one", "two"):
                records = [_record(session=session) for session in sessions]
                await stores[turn % 2].append(stream, records, expected=3 * turn)
        for stream in ("one", "two"):
            read = await stores[0].read(stream)
            assert _positions(read) == list(range(1, 10)), "positions count from 1 in each stream, with no gap"
            seqs = " ".join(f"{record.session}{record.seq}" for record in read)
            assert seqs == "a1 a2 b1 b2 b3 a3 c1 a4 c2", "seq counts from 1 in each session of each stream"
            assert await stores[1].head(stream) == 9, "the head is the last record's position"

    async def test_a_stale_append_conflicts(self, open_store: OpenStore) -> None:
        store = open_store()
        await store.append("log", [_record(), _record()], expected=0)
        for records, expected in (([_record()], 0), ([_record()], 1), ([_record()], 3), ([], 1)):
            try:
                await store.append("log", records, expected=expected)
            except Conflict:
                continue
            pytest.fail(f"the head is 2, so expected={expected} must raise Conflict: the caller's view is wrong")
        await store.append("log", [], expected=2)
        await store.append("log", [_record()], expected=2)
        numbers = [(record.position, record.seq) for record in await store.read("log")]
        assert numbers == [(1, 1), (2, 2), (3, 3)], "a refused or empty append writes nothing, uses no number"

    async def test_one_of_concurrent_appenders_wins(self, open_store: OpenStore) -> None:
        stores = open_store(), open_store()
        acknowledged: dict[int, list[bytes]] = {}

        async def compete(writer: int) -> None:
            store, data = stores[writer % 2], b"%d" % writer
            while True:
                head = await store.head("log")
                await anyio.sleep(0)
                try:
                    await store.append("log", [_record(data=data)] * 2, expected=head)
                except Conflict:
                    continue
                acknowledged.setdefault(head, []).extend([data] * 2)
                return

        with anyio.move_on_after(self.patience):
            await asyncio.gather(*map(compete, range(12)))
        assert sorted(acknowledged) == list(range(0, 24, 2)), "exactly one appender wins at each head"
        read = await stores[0].read("log")
        expected = [data for head in sorted(acknowledged) for data in acknowledged[head]]
        assert [record.data for record in read] == expected, "the log is the acknowledged appends, each whole"
        assert [record.seq for record in read] == list(range(1, 25)), "a lost race leaves no gap in seq"

    async def test_a_conflict_spares_other_streams(self, open_store: OpenStore) -> None:
        store = open_store()
        appends = (store.append(f"log-{n}", [_record()], expected=n % 2) for n in range(50))
        outcomes = await asyncio.gather(*appends, return_exceptions=True)
        kinds = [type(outcome) for outcome in outcomes]
        assert kinds == [type(None), Conflict] * 25, "concurrent appends each get their own outcome"
        heads = [await store.head(f"log-{n}") for n in range(50)]
        assert heads == [1, 0] * 25, "only the acknowledged appends are written"

    async def test_reads_filter(self, open_store: OpenStore) -> None:
        store = open_store()
        kinds = ("a", ""), ("b", "t"), ("a", "t"), ("c", "u"), ("a", "t"), ("b", "")
        for stream in ("before", "log", "after"):
            await store.append(stream, [_record(type, thread=thread) for type, thread in kinds], expected=0)
        cases = {
            "after is exclusive": (await store.read("log", after=4), [5, 6]),
            "until is inclusive": (await store.read("log", after=1, until=3), [2, 3]),
            "until=0 is a bound": (await store.read("log", until=0), []),
            "until may pass the head": (await store.read("log", after=5, until=2**40), [6]),
            "after may pass the head": (await store.read("log", after=2**40), []),
            "types selects": (await store.read("log", types={"b", "c"}), [2, 4, 6]),
            "no types match nothing": (await store.read("log", types=()), []),
            "thread selects": (await store.read("log", thread="t"), [2, 3, 5]),
            "the empty thread is a filter": (await store.read("log", thread=""), [1, 6]),
            "limit counts matches": (await store.read("log", types=["a"], limit=2), [1, 3]),
            "limit=0 is a limit": (await store.read("log", limit=0), []),
            "a repeated type counts once": (await store.read("log", types=["c", "c"]), [4]),
            "a rare type is found within a limit": (await store.read("log", types=["c"], limit=1), [4]),
            "types combine with no thread": (await store.read("log", types=["b"], thread=""), [6]),
            "filters combine": (await store.read("log", after=3, types=["a"], thread="t"), [5]),
        }
        for rule, (read, expected) in cases.items():
            assert _positions(read) == expected, rule

    @pytest.mark.parametrize("by_scope", [True, False], ids=["anyio", "asyncio"])
    async def test_a_cancelled_appender_learns_the_outcome(self, open_store: OpenStore, by_scope: bool) -> None:
        store, scope, begun = open_store(), anyio.CancelScope(), anyio.Event()
        acknowledged = []

        async def append_then_idle() -> None:
            with scope:
                begun.set()
                await store.append("log", [_record()], expected=0)
                acknowledged.append(True)
                await anyio.sleep_forever()

        task = asyncio.create_task(append_then_idle())
        await begun.wait()
        (scope if by_scope else task).cancel()
        _, still_running = await asyncio.wait([task], timeout=self.patience)
        task.cancel()
        assert acknowledged, "a begun append returns even when cancelled, or its caller cannot know the head"
        assert await store.head("log") == 1, "what was acknowledged is written"
        assert not still_running, "the cancellation is put off until after the append, never swallowed"

    async def test_wait_returns_at_once_when_the_head_is_past(self, open_store: OpenStore) -> None:
        store = open_store()
        await store.append("log", [_record()], expected=0)
        with anyio.move_on_after(self.patience) as waited:
            await store.wait("log", after=0)
        assert not waited.cancelled_caught, "an append made before the wait counts, or a wake-up is lost"

    @pytest.mark.parametrize("same_instance", [True, False], ids=["own", "other"])
    async def test_wait_wakes_when_the_head_passes(self, open_store: OpenStore, same_instance: bool) -> None:
        reader = open_store()
        writer = reader if same_instance else open_store()
        abandoned, *waiters = (asyncio.create_task(reader.wait("log", after=1)) for _ in range(3))
        try:
            await writer.append("log", [_record()], expected=0)
            await writer.append("unrelated", [_record()] * 2, expected=0)
            early, _ = await asyncio.wait(waiters, timeout=self.pause)
            assert not early, "wait goes on until this stream's head is past `after`"
            abandoned.cancel()
            await writer.append("log", [_record()], expected=1)
            _, asleep = await asyncio.wait(waiters, timeout=self.patience)
            assert not asleep, "an append wakes every waiter, whichever instance made it"
            await asyncio.gather(*waiters)
        finally:
            for task in (abandoned, *waiters):
                task.cancel()

    async def test_hold_is_exclusive(self, open_store: OpenStore) -> None:
        stores = open_store(), open_store()
        steps = []

        async def take_turn(store: Store) -> None:
            async with store.hold("name"):
                steps.append("in")
                await anyio.sleep(0.01)
                steps.append("out")

        with anyio.move_on_after(self.patience):
            await asyncio.gather(*map(take_turn, stores * 3))
        assert steps == ["in", "out"] * 6, "every waiter gets the name, one at a time, across instances"

    async def test_a_held_name_is_busy(self, open_store: OpenStore) -> None:
        store, other = open_store(), open_store()
        async with store.hold("name"):
            with anyio.move_on_after(self.patience) as waited:
                assert not await _is_held(other, "another name"), "names are held separately"
                assert await _is_held(store, "name"), "wait=False raises Busy, even to the holder's own task"
                assert await _is_held(other, "name"), "wait=False raises Busy in another instance"
                await other.append("name", [_record()], expected=0)
            assert not waited.cancelled_caught, "a hold blocks only those who wait for the same name"
        assert not await _is_held(other, "name"), "leaving the block frees the name"

    async def test_a_hold_ends_with_its_block(self, open_store: OpenStore) -> None:
        store, other = open_store(), open_store()
        with pytest.raises(FileNotFoundError):
            async with store.hold("name"):
                raise FileNotFoundError
        assert not await _is_held(other, "name"), "an exception frees the name, and passes unchanged"
        with anyio.CancelScope() as scope:
            async with store.hold("name"):
                scope.cancel()
                await anyio.sleep_forever()
        assert not await _is_held(other, "name"), "a cancelled holder frees the name"
        async with store.hold("name"):
            with anyio.move_on_after(self.pause):
                async with other.hold("name"):
                    pytest.fail("a second holder got in while the first was inside")
        assert not await _is_held(other, "name"), "a cancelled waiter leaves nothing held"

    async def test_a_task_may_outlive_the_hold_that_it_began_in(self, open_store: OpenStore) -> None:
        store, left = open_store(), anyio.Event()

        async def append_later() -> None:
            await left.wait()
            await store.append("log", [_record()], expected=1)

        async with store.hold("outer"), store.hold("inner"):
            await store.append("log", [_record()], expected=0)
            task = asyncio.create_task(append_later())
        left.set()
        await task
        assert await store.head("log") == 2, "a lock that was given back was not lost, and stops no append"

    async def test_a_checkpoint_is_replaced(self, open_store: OpenStore) -> None:
        store = open_store()
        for stream, data in (("one", b"old"), ("two", b""), ("one", b"\0\xffnew")):
            await store.save_checkpoint(stream, data)
        found = [await open_store().load_checkpoint(stream) for stream in ("one", "two", "three")]
        assert found == [b"\0\xffnew", b"", None], "each stream has its latest checkpoint; empty is not none"
        assert await store.head("one") == 0, "a checkpoint is not a record"

    async def test_streams_are_listed(self, open_store: OpenStore) -> None:
        store = open_store()
        assert not await store.streams(), "a new store has no streams"
        for name in _AWKWARD:
            await store.append(name, [_record()], expected=0)
        await store.append("a stream with no records", [], expected=0)
        await store.save_checkpoint("a checkpoint", b"")
        for prefix in ("", "a", "a\0", "%", "_", "\ud800", "z"):
            expected = sorted(name for name in _AWKWARD if name.startswith(prefix))
            found = list(await open_store().streams(prefix))
            assert found == expected, f"streams with records that start with {prefix!r}, in Python's order"

    async def test_a_private_value_is_kept_until_erased(self, open_store: OpenStore) -> None:
        store, other = open_store(), open_store()
        values = {name: b"\0\xff" * n for n, name in enumerate(_AWKWARD)}
        for name, data in values.items():
            await store.save_private(name, b"old")
            await store.save_private(name, data)
        found = {name: await other.load_private(name) for name in values}
        assert found == values, "each name has its latest value; empty is not none"
        for name in ("a", "never saved"):
            await store.save_private(name, None)
            assert await other.load_private(name) is None, "None erases a value, whether or not there is one"
        assert await other.load_private("A") == values["A"], "erasing one value spares the others"
        apart = not await store.streams() and await store.load_checkpoint("A") is None
        assert apart, "a private value is neither a stream nor a checkpoint"

    async def test_closing_loses_nothing(self, open_store: OpenStore) -> None:
        store = open_store()
        await store.append("log", [_record()], expected=0)
        await store.aclose()
        await store.aclose()
        assert await open_store().head("log") == 1, "the log outlives the instance, which may be closed twice"
