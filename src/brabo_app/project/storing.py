"""Checking a project's log, and taking it to another store."""

from collections.abc import AsyncIterator

from brabo_app.log.project import CODEC, stream_of
from brabo_app.project.base import PERSON, By, ProjectBase
from brabo_app.work.places import project_id
from brabo_core.policy.access import Access, as_person


class Storing(ProjectBase):
    async def verify(self) -> int:
        """The number of events, or `store_corrupt` with the first gap or unreadable one."""
        from brabo_app.log import archive

        return sum([await archive.verify(self._wiring.store, stream_of(each), CODEC) for each in await self._ids()])

    async def export(self, *, by: By = PERSON) -> AsyncIterator[bytes]:
        """Lines for `Brabo.import_project`: the whole log and the private profiles. Git repositories stay on disk."""
        from brabo_app.log import archive

        as_person(by).require(Access.OWNER)
        ids = await self._ids()
        async for line in archive.export(
            self._wiring.store, list(map(stream_of, ids)), [f"{id}/profiles" for id in ids]
        ):
            yield line

    async def _ids(self) -> list[str]:
        """Found without folding the log, which may be the very thing that is broken."""
        await self._find_generation()
        if not await self._wiring.store.head(stream_of(project_id(self.folder, 1))):
            raise self._no_project(await self._project_above())
        return [project_id(self.folder, generation) for generation in range(1, self._generation + 1)]
