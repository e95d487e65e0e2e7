import asyncio

from brabo_core.ports.store import NewRecord

NOTE = NewRecord("noted", "s", "", "tester", 1.5, b"{}")


def heads_after_three_loops(store):
    """Each loop appends twice under a contended lock, and ends with a wait still open."""

    async def append():
        async with store.hold("log"):
            await asyncio.sleep(0.001)
            await store.append("log", [NOTE], expected=await store.head("log"))

    async def use(head):
        abandoned = asyncio.create_task(store.wait("log", after=100))
        await asyncio.gather(store.wait("log", after=head + 1), append(), append())
        assert not abandoned.done()
        return await store.head("log")

    return [asyncio.run(use(head)) for head in (0, 2, 4)]
