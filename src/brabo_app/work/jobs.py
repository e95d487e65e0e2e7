"""Running one piece of due work, so that whatever becomes of it is in the log, a crash included."""

import time
import traceback
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import anyio

from brabo_app.concurrency import first_failure
from brabo_app.loop.interrupts import Paused
from brabo_app.work.commits import block
from brabo_app.work.handlers import HANDLERS, Handler
from brabo_app.work.merging import settle_crashed_merge
from brabo_app.work.team import Team
from brabo_core.delivery.events import TaskBlocked
from brabo_core.errors import BraboError, Origin
from brabo_core.events import Event
from brabo_core.flow.due import Work, WorkKind, due, interventions
from brabo_core.flow.events import Retried, WorkFailed
from brabo_core.flow.gates import review_thread
from brabo_core.flow.recovery import PARKED, WorkBegan, WorkEnded
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import appsec_thread, developer_thread
from brabo_core.ports.store import StoreError

# These pay a model or cannot be undone, so a crash in one is noticed. Any other is simply run again.
_MARKED = (WorkKind.TURN, WorkKind.THREAT_MODEL, WorkKind.DEVELOP, WorkKind.QA, WorkKind.SECOPS, WorkKind.MERGE)


async def handle(team: Team, work: Work, *, while_running: bool = False) -> None:
    """One job at a time for each task or agent, in whichever process, and only while it is still due.

    A worker passes `while_running`: it works for a run in another process, and stops when that does.
    """
    async with team.hold(work.subject or work.kind):
        if not await _is_due(team, work) or (while_running and not team.state.running):
            return
        if work.kind not in _MARKED:
            await attempt(team, work, HANDLERS[work.kind], while_running=while_running)
            return
        crashed = _crashed(team.state, work)
        handler = _after_crash(team.state, work) if crashed else HANDLERS[work.kind]
        await team.log.record(WorkBegan(*work, resumed=crashed))
        async with ending(team, work):
            await attempt(team, work, handler, while_running=while_running)


@asynccontextmanager
async def ending(team: Team, work: Work) -> AsyncIterator[None]:
    """A store that has failed under the work makes it a crash; any other end is a clean one."""
    clean = True
    try:
        yield
    except StoreError:
        clean = False
        raise
    finally:
        with anyio.CancelScope(shield=True):
            await team.log.record(*([WorkEnded(*work)] if clean else []))


async def attempt(team: Team, work: Work, handler: Handler, *, while_running: bool = False) -> None:
    """The caller holds the subject's lock."""
    position = team.log.journal.position
    try:
        with team.reservations.in_the_name_of(work.subject or work.kind):
            await _run_until_taken(team, work, handler, while_running)
        if work.kind is WorkKind.WATCH:
            await team.log.write(lambda state: [Retried(work.kind)] if state.failure_of(*work) else [])
        elif team.log.journal.position == position and await _is_due(team, work):
            raise BraboError("no_progress", f"The {work.kind} job did nothing, and is still due.")
    except Paused:
        return  # its action is pending, and it is due again once that is decided
    except StoreError:
        raise
    except Exception as error:
        failure: list[Event] = [] if getattr(error, "code", "") == "task_taken" else [failure_of(work, error)]
        await team.log.write(lambda state: [] if state.failure_of(*work) else failure)


def failure_of(work: Work, error: Exception) -> WorkFailed:
    if isinstance(error, BraboError):
        return WorkFailed(work.kind, work.subject, error.origin, error.code, error.message)
    origin = Origin.INFRA if isinstance(error, OSError) else Origin.CODE
    trace = "".join(traceback.format_exception(error))
    return WorkFailed(work.kind, work.subject, origin, "internal", f"{type(error).__name__}: {error}", trace)


def _crashed(state: ProjectState, work: Work) -> bool:
    """A turn that had ended, or had stopped for the person, was not cut by the crash that came after."""
    if not state.recovery.crashed(*work):
        return False
    match work.kind:
        case WorkKind.TURN:
            return state.thread_of(work.subject).cut_short
        case WorkKind.THREAT_MODEL:
            return state.thread(appsec_thread(work.subject)).cut_short
        case WorkKind.DEVELOP:
            return not state.thread(developer_thread(state.tasks[work.subject])).waits_for
        case WorkKind.QA:
            return not state.thread(review_thread(state.tasks[work.subject], state)).waits_for
    return True


def _after_crash(state: ProjectState, work: Work) -> Handler:
    if work.kind is WorkKind.MERGE:
        return settle_crashed_merge
    if not (why := state.recovery.why_not_resume(*work, time.time())):
        return HANDLERS[work.kind]

    async def park(team: Team, subject: str) -> None:
        if work.kind is WorkKind.DEVELOP:
            await block(team, team.state.tasks[subject], TaskBlocked(subject, Origin.INFRA, why, PARKED))
        else:
            await team.log.record(WorkFailed(*work, Origin.INFRA, PARKED, why))

    return park


async def _run_until_taken(team: Team, work: Work, handler: Handler, while_running: bool) -> None:
    """The person may send its task back, drop it, or stop its turn, from any process."""
    journal, before = team.log.journal, interventions(team.state, work)

    async def watch() -> None:
        while interventions(team.state, work) == before and (team.state.running or not while_running):
            await journal.store.wait(journal.stream, after=(seen := journal.position))
            if journal.position == seen:  # or it was this process's own append
                await journal.catch_up()
        tasks.cancel_scope.cancel()

    with first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await handler(team, work.subject)
            tasks.cancel_scope.cancel()


async def _is_due(team: Team, work: Work) -> bool:
    await team.log.journal.catch_up()
    return work.kind is WorkKind.WATCH or work in due(team.state, time.time())
