"""Running one piece of due work, so that whatever becomes of it is in the log."""

import time
import traceback
from collections.abc import Awaitable, Callable

import anyio

from brabo_app.concurrency import first_failure
from brabo_app.loop.spec import Paused
from brabo_app.work import conversations, development, merging, planning, projection, review
from brabo_app.work.team import Team
from brabo_core.errors import BraboError, Origin
from brabo_core.flow.due import Work, WorkKind, due, interventions
from brabo_core.flow.events import WorkFailed
from brabo_core.policy.ledger import CostReconciled
from brabo_core.ports.llm import ProviderError
from brabo_core.ports.store import StoreError


async def _reconcile(team: Team, _: str) -> None:
    for estimate in team.state.ledger.to_reconcile(time.time()):
        try:
            cost = await team.models.model(estimate.call.model).provider.reconcile(estimate.call.generation)
        except ProviderError:
            cost = None
        await team.log.record(CostReconciled(estimate.call.generation, cost))


_HANDLERS: dict[WorkKind, Callable[[Team, str], Awaitable[object]]] = {
    WorkKind.AUTOPILOT: planning.autopilot,
    WorkKind.REPOSITORY: planning.open_repository,
    WorkKind.TURN: conversations.converse,
    WorkKind.HANDOFF: planning.hand_off,
    WorkKind.SANDBOX: planning.start_sandbox,
    WorkKind.CLAIM: development.claim,
    WorkKind.DEVELOP: development.develop,
    WorkKind.PUBLISH: development.publish,
    WorkKind.QA: review.review_quality,
    WorkKind.SECOPS: review.review_security,
    WorkKind.MERGE: merging.merge,
    WorkKind.CLEAR: merging.clear,
    WorkKind.ADVANCE: merging.advance_folder,
    WorkKind.RECONCILE: _reconcile,
    WorkKind.THREAT_MODEL: conversations.model_threats,
    WorkKind.DOCS: projection.project_artifacts,
}


async def handle(team: Team, work: Work) -> None:
    """One job at a time for each task or agent, in whichever process, and only while it is still due."""
    async with team.hold(work.subject or work.kind):
        if not await _is_due(team, work):
            return
        position = team.log.journal.position
        try:
            await _run_until_taken(team, work)
            if team.log.journal.position == position and await _is_due(team, work):
                raise BraboError("no_progress", f"The {work.kind} job did nothing, and is still due.")
        except Paused:
            return  # its action is pending, and it is due again once that is decided
        except StoreError:
            raise
        except Exception as error:
            if getattr(error, "code", "") != "task_taken":
                await team.log.record(_failure(work, error))


async def _run_until_taken(team: Team, work: Work) -> None:
    """The person may send its task back, drop it, or stop its turn, from any process."""
    journal, before = team.log.journal, interventions(team.state, work)

    async def watch() -> None:
        while interventions(team.state, work) == before:
            await journal.store.wait(journal.stream, after=journal.position)
            await journal.catch_up()
        tasks.cancel_scope.cancel()

    with first_failure():
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(watch)
            await _HANDLERS[work.kind](team, work.subject)
            tasks.cancel_scope.cancel()


async def _is_due(team: Team, work: Work) -> bool:
    await team.log.journal.catch_up()
    return work in due(team.state, time.time())


def _failure(work: Work, error: Exception) -> WorkFailed:
    if isinstance(error, BraboError):
        return WorkFailed(work.kind, work.subject, error.origin, error.code, error.message)
    origin = Origin.INFRA if isinstance(error, OSError) else Origin.CODE
    trace = "".join(traceback.format_exception(error))
    return WorkFailed(work.kind, work.subject, origin, "internal", f"{type(error).__name__}: {error}", trace)
