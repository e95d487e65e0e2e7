"""Procrastinate's worker, whose jobs run as tasks of the `working` block."""

import asyncio

import anyio
from anyio.abc import TaskGroup
from procrastinate import App, JobContext
from procrastinate.exceptions import JobAborted

from brabo_adapters.queues.procrastinate import jobs
from brabo_adapters.queues.procrastinate.connector import Connector
from brabo_adapters.queues.procrastinate.manager import Manager
from brabo_core.ports.queue import Handler, Job
from brabo_core.ports.store import StoreError

_POLL_SECONDS = 1.0
"""Only a delayed job waits for it."""
_NEVER = 86_400.0


class Worker:
    def __init__(self, connector: Connector, tasks: TaskGroup, handler: Handler) -> None:
        self._options = connector.database.options
        self._tasks = tasks
        self._handler = handler
        self._scopes: dict[int | None, anyio.CancelScope] = {}
        self._app = App(connector=connector)
        self._app.job_manager = self._manager = Manager(connector)
        self._app.task(name=jobs.TASK, pass_context=True)(self._perform)

    async def run(self) -> None:
        # A task of its own, because it stops in good order only if it is cancelled just once.
        worker = asyncio.create_task(self._work())
        try:
            while not worker.done():
                await self._manager.take_over()
                for lost in (await self._manager.reconcile()).intersection(self._scopes):
                    self._scopes[lost].cancel()
                await asyncio.wait([worker], timeout=self._options.heartbeat_seconds)
        finally:
            self._tasks.cancel_scope.cancel()
            worker.cancel()
            with anyio.CancelScope(shield=True):
                await asyncio.wait([worker])
            if not worker.cancelled():
                worker.result()
        raise StoreError("store_unavailable", "The worker could not keep up its heartbeat; its log says why.")

    async def _work(self) -> None:
        await self._app.run_worker_async(
            concurrency=self._options.concurrency,
            fetch_job_polling_interval=min(_POLL_SECONDS, self._options.heartbeat_seconds),
            abort_job_polling_interval=_NEVER,
            update_heartbeat_interval=self._options.heartbeat_seconds,
            stalled_worker_timeout=self._options.lease_seconds,
            install_signal_handlers=False,
        )

    async def _perform(self, context: JobContext, /, **arguments: str) -> None:
        completed = asyncio.get_running_loop().create_future()
        if self._tasks.cancel_scope.cancel_called:
            raise JobAborted
        scope = self._scopes[context.job.id] = anyio.CancelScope()
        self._tasks.start_soon(self._handle, jobs.from_arguments(arguments), scope, completed)
        try:
            if not await completed:
                raise JobAborted
        finally:
            del self._scopes[context.job.id]

    async def _handle(self, job: Job, scope: anyio.CancelScope, completed: asyncio.Future[bool]) -> None:
        returned = False
        try:
            with scope:
                await self._handler(job)
                returned = True
        finally:
            completed.set_result(returned)
