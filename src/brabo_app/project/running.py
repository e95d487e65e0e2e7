"""Setting the team to work, and the life of its session."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from attrs import evolve

from brabo_app.log.entries import LogEntry
from brabo_app.log.project import ProjectLog
from brabo_app.project.base import PERSON, By, ProjectBase, developer, maintainer
from brabo_app.views.status import Status, status
from brabo_app.work.places import project_id
from brabo_core.errors import Refusal
from brabo_core.flow import sessions
from brabo_core.flow.changes import ChangeRequest
from brabo_core.flow.events import Retried
from brabo_core.sandbox.runners import RUNNER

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
        return await self._run(brief, auto, wait, on_text, on_event, maintainer(by) if auto else developer(by))

    async def task(
        self,
        change: str,
        *,
        test: str | None = None,
        setup: str | None = None,
        image: str | None = None,
        auto: bool = False,
        wait: bool = False,
        on_text: "OnAgentText | None" = None,
        on_event: Callable[[LogEntry], object] | None = None,
        by: By = PERSON,
    ) -> Status:
        """As `run`, for one change to an existing repository, with no planning. A run that is going takes it up.

        The commands and the image are found in the repository unless they are given, and then kept.
        """
        name = maintainer(by) if auto or (test, setup, image) != (None, None, None) else developer(by)
        if self._lacks_repository(await self._open(must_exist=False)):
            how = "Give its root with --dir, or start a new project with `brabo run`."
            raise Refusal("no_repository", f"{self.folder} is not a git repository's root. {how}")
        return await self._run(ChangeRequest(change, test, setup, image), auto, wait, on_text, on_event, name)

    async def retry(self, *, by: By = PERSON) -> None:
        """Take up whatever failed, hit a cap or was parked after a crash. A new run takes up the first two itself."""
        await self._decide(lambda _: [Retried()], developer(by))

    async def close(self, *, by: By = PERSON) -> None:
        """Stop every agent. Tasks being written are blocked with their work kept; pull requests and approvals stay."""
        from brabo_app.work.decisions import finish

        await self._decide(lambda state: [sessions.close(state)], developer(by))
        log = await self._open()
        await finish(self._team(log), *log.state.under_way)

    async def reopen(self, *, by: By = PERSON) -> None:
        """A new run does so too."""
        await self._decide(lambda state: [sessions.reopen(state)], developer(by))

    async def heartbeat(self) -> None:
        """Say that someone is looking. A host that never does so never has a session closed for being idle."""
        log = await self._open()
        await log.store.save_private(f"{log.project}/heartbeat", repr(time.time()).encode())

    async def close_if_idle(self) -> bool:
        """For a host to call now and then: close the session if heartbeats have stopped and nothing waits."""
        log = await self._open()
        beat = await log.store.load_private(f"{log.project}/heartbeat")
        return bool(
            await log.write(lambda state: sessions.close_if_idle(state, time.time(), float(beat) if beat else None))
        )

    def _lacks_repository(self, log: ProjectLog) -> bool:
        return self._places(log).settings.sandbox != RUNNER and not (self.folder / ".git").exists()

    async def _run(
        self,
        request: ChangeRequest | str | None,
        auto: bool,
        wait: bool,
        on_text: "OnAgentText | None",
        on_event: Callable[[LogEntry], object] | None,
        by: str,
    ) -> Status:
        from brabo_app.work import runs
        from brabo_app.work.machine import choose_sandbox

        log, container = await self._open(must_exist=request is None), self._wiring.container
        if request is not None and log.state.trunk and self._lacks_repository(log):
            log = ProjectLog(log.store, project_id(self.folder, self._generation + 1))
        settings = self._wiring.settings_after(log.state.run)
        team = self._team(log, evolve(settings, sandbox=await choose_sandbox(container, settings.sandbox)))
        self._listeners += filter(None, [on_text])
        try:
            await runs.run(team, container, request, on_event, auto=auto, wait=wait, by=by)
        finally:
            if on_text:
                self._listeners.remove(on_text)
        return status((await self._open()).state, team.places)
