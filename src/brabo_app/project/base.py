"""What the parts of a project's facade share: its log, its team, and who is asking."""

import itertools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from attrs import evolve

from brabo_app.log.project import ProjectLog, stream_of
from brabo_app.settings import AUTO, Settings
from brabo_app.wiring import Wiring
from brabo_app.work.places import Places, project_id
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.state import ProjectState
from brabo_core.policy.access import Access, Person, as_person

if TYPE_CHECKING:
    from brabo_app.work.team import OnAgentText, Team

PERSON = "person"
By = str | Person
Rule = Callable[[ProjectState], Sequence[Event]]


def developer(by: By) -> str:
    return as_person(by).require(Access.DEVELOPER)


def maintainer(by: By) -> str:
    return as_person(by).require(Access.MAINTAINER)


class ProjectBase:
    def __init__(self, folder: Path, wiring: Wiring) -> None:
        self.folder = folder
        self._wiring = wiring
        self._log: ProjectLog | None = None
        self._generation = 1
        self._listeners: list[OnAgentText] = []
        """Those who get the replies as they stream, from the turns that this process runs."""

    async def _decide(self, rule: Rule, by: str) -> None:
        await (await self._open()).write(rule, actor=by)

    def _places(self, log: ProjectLog) -> Places:
        """With the sandbox that the last run chose. Before any, every broker is as good as another."""
        settings, run = self._wiring.settings_after(log.state.run), log.state.run
        if settings.sandbox == AUTO:
            settings = evolve(settings, sandbox=run.sandbox if run else "bubblewrap")
        return Places(log.project, self.folder, settings)

    def _team(self, log: ProjectLog, settings: Settings | None = None) -> "Team":
        from brabo_app.work.team import Team

        places = Places(log.project, self.folder, settings) if settings else self._places(log)
        return Team.wire(self._wiring, log, places, self._listeners)

    async def _open(self, *, must_exist: bool = True) -> ProjectLog:
        await self._find_generation()
        if self._log is None or self._log.project != project_id(self.folder, self._generation):
            self._log = ProjectLog(self._wiring.store, project_id(self.folder, self._generation))
        if (await self._log.refresh()).session is None and must_exist:
            raise self._no_project(await self._project_above())
        return self._log

    async def _find_generation(self) -> None:
        for following in itertools.count(self._generation + 1):
            if not await self._wiring.store.head(stream_of(project_id(self.folder, following))):
                return
            self._generation = max(self._generation, following)

    async def _project_above(self) -> Path | None:
        for parent in self.folder.parents:
            if await self._wiring.store.head(stream_of(project_id(parent, 1))):
                return parent
        return None

    def _no_project(self, above: Path | None = None) -> Refusal:
        if above:
            how = f"it is inside the one in {above}, so go there or name that folder with --dir"
        else:
            start = 'start one with `brabo run "BRIEF"`, or ask for one change with `brabo task "CHANGE"`'
            how = f"name its folder with --dir, {start}"
        return Refusal("no_project", f"There is no project in {self.folder}; {how}.")
