"""The steps of QA on one commit. Each is recorded, so none is paid for twice."""

import re
from enum import StrEnum

from attrs import evolve

from brabo_core.delivery.probe import Probe
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import qa_thread, specialist_thread, strategy_thread
from brabo_core.planning.decisions import decision_line, in_force
from brabo_core.planning.routes import routes_in

_CORS = re.compile(r"\bCORS|(?i:cross-origin)")
_SPEAKS_OF_ROUTES = re.compile(r"(?i)\b(?:endpoints?|routes|rotas)\b")


class ReviewStep(StrEnum):
    SUITE = "suite"
    WAIVER = "waiver"
    """The suite proves nothing of this change, so the person decides."""
    PROBE = "probe"
    STRATEGY = "strategy"
    SPECIALIST = "specialist"
    VERDICT = "verdict"


def review_step(task: Task, state: ProjectState) -> ReviewStep:
    if not task.suite:
        return ReviewStep.SUITE
    if not task.tests_accepted:
        return ReviewStep.WAIVER
    if not task.probed and probe_for(task, state):
        return ReviewStep.PROBE
    if not task.test_plan:
        return ReviewStep.STRATEGY
    return ReviewStep.VERDICT if task.assessment else ReviewStep.SPECIALIST


def review_thread(task: Task, state: ProjectState) -> str:
    """The conversation that the review is in, or will come to."""
    threads = {ReviewStep.STRATEGY: strategy_thread, ReviewStep.SPECIALIST: specialist_thread}
    return threads.get(review_step(task, state), qa_thread)(task)


def needs_specialist(task: Task, state: ProjectState) -> bool:
    story = state.backlog.stories.get(task.story)
    return bool(story and (story.nonfunctional or state.documents.threat_models.get(story.id)))


def routes_of(task: Task, state: ProjectState) -> list[str]:
    """Those that the task cites, then those of its module's contract."""
    contract = state.architecture.contracts.get(task.module)
    return routes_in(task.title, task.description, *(item.signature for item in (contract.exposes if contract else ())))


def touches_routes(task: Task, state: ProjectState) -> bool:
    """A change to an existing repository keeps to that repository's own ways."""
    return not task.direct and bool(
        routes_of(task, state) or _SPEAKS_OF_ROUTES.search(f"{task.title} {task.description}")
    )


def probe_for(task: Task, state: ProjectState) -> Probe | None:
    run = state.infra.instructions.run if state.infra.instructions else None
    if not (run and run.app and touches_routes(task, state)):
        return None
    said = [f"{rule.title} {rule.description}" for rule in state.backlog.rules.values()]
    said += map(decision_line, in_force(state.questions.decisions))
    probe = Probe(run.app.command, run.app.port, run.published_port, judges_cors=not any(map(_CORS.search, said)))
    return evolve(probe, route=next(iter(routes_of(task, state)), probe.route))


def app_has_started(state: ProjectState) -> bool:
    return any(task.status is TaskStatus.DONE and task.probed and task.probed.started for task in state.tasks.values())
