"""A worker: it runs the jobs of every project on a shared queue, and submits what each one makes due."""

import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from socket import gethostname

import anyio
from attrs import define, field

from brabo_app.log.project import ProjectLog, folder_of, stream_of
from brabo_app.work.jobs import failure_of, handle
from brabo_app.work.team import Team
from brabo_core.errors import BraboError, InfraError, Refusal
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.flow.events import RunStarted
from brabo_core.ports.queue import Job, Queue
from brabo_core.ports.store import Store, StoreError

MAX_OPEN_PROJECTS = 200
_AFTER_A_STORE_FAILURE_SECONDS = 2
_log = logging.getLogger(__name__)


@define
class _Project:
    log: ProjectLog
    jobs: int = 0
    teams: list[tuple[RunStarted | None, Team]] = field(factory=list)
    """One for each run's choices, the latest last. An earlier one stays only while a job may be using it."""

    async def close_teams(self, *, keep_latest: bool) -> None:
        closing = self.teams[: -1 if keep_latest else None]
        del self.teams[: len(closing)]
        for _, team in closing:
            await team.aclose()


class Worker:
    def __init__(self, store: Store, queue: Queue, team_of: Callable[[Path, ProjectLog], Team]) -> None:
        if not queue.shared:
            how = "Set store to a postgresql:// URL and queue to procrastinate, here and where the runs start."
            raise Refusal("queue_not_shared", f"A worker needs a queue that processes share. {how}")
        self._store = store
        self._queue = queue
        self._team_of = team_of
        self._projects: dict[str, _Project] = {}
        """The latest used is last."""

    async def work(self, on_ready: Callable[[], object]) -> None:
        await self._store.head("worker")  # a wrong address is told now, and not at the first job
        try:
            async with self._queue.working(self._run):
                on_ready()
                await anyio.sleep_forever()
        finally:
            for project in self._projects.values():
                await project.close_teams(keep_latest=False)

    async def _run(self, job: Job) -> None:
        """Nothing that is wrong with one project stops a worker, or its job would stop each of them in turn."""
        try:
            async with self._opened(job.project) as project:
                log = project.log
                if (await log.refresh()).running:
                    await self._handle(project, Work(WorkKind(job.kind), job.subject))
                for work in due(log.state, time.time()) if log.state.running else ():
                    if work.subject not in log.state.recovery.in_flight:
                        await self._queue.submit(Job(job.project, *work))
        except StoreError as error:
            _log.warning("The %s job of %s was given up (%s). %s", job.kind, job.project, error.code, error.message)
            if error.code in ("lock_lost", "store_unavailable"):
                with suppress(BraboError):  # in any case its run submits it again
                    await self._queue.submit(job, delay=_AFTER_A_STORE_FAILURE_SECONDS)
        except Exception:
            _log.exception("The %s job of %s was given up.", job.kind, job.project)

    async def _handle(self, project: _Project, work: Work) -> None:
        log = project.log
        try:
            if not project.teams or project.teams[-1][0] != log.state.run:
                folder = Path(await folder_of(self._store, stream_of(log.project)))
                project.teams.append((log.state.run, self._team_of(folder, log)))
            _check_files(team := project.teams[-1][1])
        except StoreError:
            raise
        except BraboError as error:
            failure = failure_of(work, error)
            await log.write(lambda state: [failure] if work in due(state, time.time()) else [])
        else:
            await handle(team, work, while_running=True)

    @asynccontextmanager
    async def _opened(self, name: str) -> AsyncIterator[_Project]:
        project = self._projects.pop(name) if name in self._projects else _Project(ProjectLog(self._store, name))
        self._projects[name] = project
        project.jobs += 1
        try:
            yield project
        finally:
            project.jobs -= 1
            idle = [name for name, each in self._projects.items() if not each.jobs]
            dropped = [self._projects.pop(name) for name in idle[:-MAX_OPEN_PROJECTS]]
            if not project.jobs:
                await project.close_teams(keep_latest=project.log.state.running)
            for each in dropped:
                await each.close_teams(keep_latest=False)


def _check_files(team: Team) -> None:
    """The run that submitted the job has made these, so only a worker that shares them finds them."""
    places = team.places
    for folder in (places.state, places.work, *([places.folder] if team.state.trunk else [])):
        if not folder.is_dir():
            how = "Mount the volume that holds BRABO_HOME, its -work folder and the project's folder at the same paths."
            raise InfraError("project_files_missing", f"The worker on {gethostname()} cannot see {folder}. {how}")
