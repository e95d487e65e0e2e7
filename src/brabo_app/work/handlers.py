"""What each kind of work runs."""

import time
from collections.abc import Awaitable, Callable

from brabo_app.work import (
    analyses,
    conversations,
    development,
    lifecycle,
    merging,
    planning,
    projection,
    review,
    searching,
)
from brabo_app.work.team import Team
from brabo_core.flow.due import WorkKind
from brabo_core.policy.ledger import CostReconciled
from brabo_core.ports.llm import ProviderError

Handler = Callable[[Team, str], Awaitable[object]]


async def _reconcile(team: Team, _: str) -> None:
    for estimate in team.state.ledger.to_reconcile(time.time()):
        try:
            cost = await team.models.model(estimate.call.model).provider.reconcile(estimate.call.generation)
        except ProviderError:
            cost = None
        await team.log.record(CostReconciled(estimate.call.generation, cost))


HANDLERS: dict[WorkKind, Handler] = {
    WorkKind.AUTOPILOT: planning.autopilot,
    WorkKind.REPOSITORY: planning.open_repository,
    WorkKind.PREPARE: planning.prepare_change,
    WorkKind.TURN: conversations.converse,
    WorkKind.HANDOFF: planning.hand_off,
    WorkKind.NOTIFY: planning.notify,
    WorkKind.SANDBOX: lifecycle.start_sandbox,
    WorkKind.CLAIM: development.claim,
    WorkKind.DEVELOP: development.develop,
    WorkKind.RESUME: development.resume,
    WorkKind.HALT: development.halt,
    WorkKind.PUBLISH: development.publish,
    WorkKind.QA: review.review_quality,
    WorkKind.SECOPS: review.review_security,
    WorkKind.COMMENT: review.post_verdicts,
    WorkKind.MERGE: merging.merge,
    WorkKind.CLEAR: merging.clear,
    WorkKind.ADVANCE: merging.advance_folder,
    WorkKind.APP: lifecycle.restart_app,
    WorkKind.RECONCILE: _reconcile,
    WorkKind.THREAT_MODEL: conversations.model_threats,
    WorkKind.DOCS: projection.project_artifacts,
    WorkKind.INDEX: searching.reindex,
    WorkKind.PSYCHOLOGIST: analyses.analyse_session,
    WorkKind.ANAMNESIS: analyses.profile_person,
    WorkKind.WATCH: merging.watch_host,
}
