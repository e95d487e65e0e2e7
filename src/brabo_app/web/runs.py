"""Runs that go on after the request that started them."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

import anyio
from attrs import define, field

from brabo_app.facade import Project
from brabo_app.project.base import PERSON, By, developer
from brabo_app.web.lifetime import Lifetime, shutting_down
from brabo_app.web.problems import Problem, problem_of
from brabo_core.errors import BraboError, Refusal
from brabo_core.values import frozen


@frozen
class RunState:
    going: bool
    """Whether this application is driving the project. Another process may be."""
    problem: Problem | None
    """What ended its last run, if that was neither the end of the work nor a stop."""


@define
class _Run:
    scope: anyio.CancelScope = field(factory=anyio.CancelScope)
    answered: anyio.Event = field(factory=anyio.Event)
    ended: anyio.Event = field(factory=anyio.Event)
    begun: bool = False
    error: Exception | None = None


class Runs:
    def __init__(self, lifetime: Lifetime) -> None:
        self._lifetime = lifetime
        self._latest: dict[Project, _Run] = {}

    async def start_run(
        self, project: Project, brief: str | None = None, *, auto: bool = False, wait: bool = True, by: By = PERSON
    ) -> RunState:
        """Start on a brief, or go on. It answers once the run has begun, or with what stopped it from beginning.

        With `wait`, the run stays for people's decisions until the project is done. `auto` takes a maintainer.
        """
        if (await self.run_state(project)).going:
            raise Refusal("already_running", "A run is driving this project; decide its inbox, or stop it.")
        return await self._start(project, partial(project.run, brief, auto=auto, wait=wait, by=by))

    async def start_task(
        self,
        project: Project,
        change: str,
        *,
        test: str | None = None,
        setup: str | None = None,
        image: str | None = None,
        auto: bool = False,
        by: By = PERSON,
    ) -> RunState:
        """Ask for one change to an existing repository, with no planning. A run that is going takes it up."""
        task = partial(project.task, change, test=test, setup=setup, image=image, auto=auto, wait=True, by=by)
        return await self._start(project, task)

    async def _start(self, project: Project, work: Callable[..., Awaitable[object]]) -> RunState:
        run, going = _Run(), (await self.run_state(project)).going

        def on_event(_: object) -> None:
            run.begun = True
            run.answered.set()

        async def drive() -> None:
            try:
                with run.scope:
                    await work(on_event=on_event)
                    run.begun = True
            except Exception as error:  # one project's failure must not end the others, or the host
                run.error = error
                if run.begun and not isinstance(error, BraboError):
                    logging.getLogger(__name__).exception("The run of %s failed.", project.folder)
            finally:
                run.ended.set()
                run.answered.set()

        self._lifetime.start(drive)
        if not going:
            self._latest[project] = run
        await run.answered.wait()
        if run.begun and not run.ended.is_set():
            self._latest[project] = run
        if not run.begun:
            stopped = Refusal("run_stopped", "The run was stopped before it began.")
            raise run.error or (stopped if run.scope.cancel_called else shutting_down())
        return await self.run_state(project)

    async def run_state(self, project: Project) -> RunState:
        """Whether a run is going here, and what ended the last one."""
        if (run := self._latest.get(project)) is None:
            return RunState(False, None)
        return RunState(not run.ended.is_set(), problem_of(run.error) if run.error and run.begun else None)

    async def stop_run(self, project: Project, *, by: By = PERSON) -> RunState:
        """Stop the run, losing nothing. It answers once the stop is recorded."""
        developer(by)
        if run := self._latest.get(project):
            run.scope.cancel()
            await run.ended.wait()
        return await self.run_state(project)
