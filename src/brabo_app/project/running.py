"""Setting the team to work."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import ProjectLog
from brabo_app.project.base import PERSON, By, ProjectBase, developer, maintainer
from brabo_app.views.status import Status, status
from brabo_app.work.places import project_id
from brabo_core.flow.events import Retried

if TYPE_CHECKING:
    from brabo_app.work.team import OnAgentText


class Running(ProjectBase):
    async def run(
        self,
        brief: str | None = None,
        *,
        auto: bool = False,
        wait: bool = False,
        on_text: "OnAgentText | None" = None,
        on_event: Callable[[LogEntry], object] | None = None,
        by: By = PERSON,
    ) -> Status:
        """Start on a brief, or go on, until all that is left needs the person. Cancelling it loses nothing.

        `auto` accepts suggestions and approves what the policy lets it, never a merge. `wait` stays for the
        person's decisions until the project is done. `on_text(agent, text)` gets replies as they stream,
        and `on_event` each entry of the log. Whoever gives the brief (`by`) alone answers its questions.
        """
        from brabo_app.work import runs

        name = maintainer(by) if auto else developer(by)
        log = await self._open(must_exist=brief is None)
        if brief is not None and log.state.trunk and not (self.folder / ".git").exists():
            log = ProjectLog(log.store, project_id(self.folder, self._generation + 1))
        self._listeners += filter(None, [on_text])
        try:
            await runs.run(self._team(log), self._wiring.container, brief, on_event, auto=auto, wait=wait, by=name)
        finally:
            if on_text:
                self._listeners.remove(on_text)
        return status((await self._open()).state, self._places(log))

    async def retry(self, *, by: By = PERSON) -> None:
        """Have a run that is going take up whatever failed or hit a cap. A new run does so by itself."""
        await self._decide(lambda _: [Retried()], developer(by))
