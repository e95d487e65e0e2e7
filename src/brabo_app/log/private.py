"""What a project keeps beside its log, because a person may have it erased."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from brabo_app.log.codec import decode, encode
from brabo_app.log.project import ProjectLog
from brabo_core.knowledge.profiles import Learnt


async def load_learnt(log: ProjectLog) -> Learnt:
    data = await log.store.load_private(f"{log.project}/profiles") if log.state.learning.paid else None
    return decode(data, Learnt) if data else Learnt()


@asynccontextmanager
async def changing_learnt(log: ProjectLog) -> AsyncIterator[Learnt]:
    """Exclusive, with the log caught up, and saved only if the block ends well."""
    async with log.store.hold(f"{log.project}/profiles"):
        await log.refresh()
        yield (learnt := await load_learnt(log))
        await log.store.save_private(f"{log.project}/profiles", encode(learnt))
