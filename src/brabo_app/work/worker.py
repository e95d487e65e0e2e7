"""A worker: it runs the jobs of every project on a shared queue, and submits what each one makes due."""

import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import anyio

from brabo_app.log.project import ProjectLog, folder_of, stream_of
from brabo_app.work.jobs import failure_of, handle
from brabo_app.work.team import Team
from brabo_core.errors import BraboError, InfraError, Refusal
from brabo_core.flow.due import Work, WorkKind, due
from brabo_core.ports.queue import Job, Queue
from brabo_core.ports.store import Store, StoreError

MAX_OPEN_PROJECTS = 200
_AFTER_A_STORE_FAILURE_SECONDS = 2


class Worker:
    def __init__(self, store: Store, queue: Queue, team_of: Callable[[Path, ProjectLog], Team]) -> None:
        if not queue.shared:
            how = "Set store to a postgresql:// URL and queue to procrastinate, here and where the runs start."
            raise Refusal("queue_not_shared", f"A worker needs a queue that processes share. {how}")
        self._store = store
        self._queue = queue
        self._team_of = team_of
        self._logs: dict[str, ProjectLog] = {}
        self._teams: dict[str, Team] = {}
        self._jobs: Counter[str] = Counter()

    async def work(self, on_ready: Callable[[], object]) -> None:
        await self._store.head("worker")  # a wrong address is told now, and not at the first job
        async with self._queue.working(self._run):
            on_ready()
            await anyio.sleep_forever()

    async def _run(self, job: Job) -> None:
        log = self._logs.pop(job.project) if job.project in self._logs else ProjectLog(self._store, job.project)
        self._logs[job.project] = log  # the latest used is last
        self._jobs[job.project] += 1
        try:
            if (await log.refresh()).running:
                await self._handle(log, Work(WorkKind(job.kind), job.subject))
            for work in due(log.state, time.time()) if log.state.running else ():
                if work.subject not in log.state.recovery.in_flight:
                    await self._queue.submit(Job(job.project, *work))
        except StoreError as error:
            if error.code not in ("lock_lost", "store_unavailable"):
                raise
            with suppress(BraboError):  # its run submits it again
                await self._queue.submit(job, delay=_AFTER_A_STORE_FAILURE_SECONDS)
        finally:
            await self._release(job.project)

    async def _handle(self, log: ProjectLog, work: Work) -> None:
        try:
            folder = Path(await folder_of(self._store, stream_of(log.project)))
            team = self._teams.get(log.project) or self._team_of(folder, log)
            _check_files(team)
        except StoreError:
            raise
        except BraboError as error:
            failure = failure_of(work, error)
            await log.write(lambda state: [failure] if work in due(state, time.time()) else [])
        else:
            self._teams[log.project] = team
            await handle(team, work, while_running=True)

    async def _release(self, project: str) -> None:
        self._jobs -= Counter([project])
        if not self._jobs[project] and (team := self._teams.pop(project, None)):
            await team.aclose()
        for idle in [name for name in self._logs if not self._jobs[name]][: -MAX_OPEN_PROJECTS or None]:
            del self._logs[idle]


def _check_files(team: Team) -> None:
    """The run that submitted the job has made the state folder, so only a worker that shares it finds it."""
    if link := team.machine.link:
        if not link.info:
            raise InfraError("runner_offline", "The project's runner is connected to another process than this worker.")
    elif not team.places.state.is_dir():
        how = "Mount the volume that holds BRABO_HOME, its -work folder and the project's folder at the same paths."
        raise InfraError("project_files_missing", f"This worker cannot see {team.places.state}. {how}")
