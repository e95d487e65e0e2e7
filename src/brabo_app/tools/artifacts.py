"""The tools that record a document."""

from typing import Any, Literal

from brabo_app.roles import render
from brabo_app.tools.schema import schema_of
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.tools.values import build, builder_of
from brabo_app.work.searching import warn_of_duplicate
from brabo_app.work.seat import Seat
from brabo_core.errors import Refusal
from brabo_core.flow import handoffs
from brabo_core.flow.question_commands import affected
from brabo_core.flow.threads import agent_thread, subject_of
from brabo_core.planning.documents import Insight, Option, Prototype, Rfc, Screen, Threat, ThreatModel
from brabo_core.planning.ids import checked_items, checked_text, checked_title, counted
from brabo_core.planning.questions import record_decision
from brabo_core.turn.arguments import coerce_arguments
from brabo_core.turn.events import Outcome
from brabo_core.turn.prose import Prose
from brabo_core.values import frozen


@frozen
class _Rule:
    title: Prose
    description: Prose


@frozen
class _Decision:
    context: Prose
    options: list[Prose]
    choice: Prose
    consequences: Prose
    affects: tuple[Prose, ...] = ()


async def emit_artifact(
    type: Literal["business_rule", "decision_record"], payload: dict[str, Any], at: Context[Seat]
) -> ToolOutput:
    shape = _Rule if type == "business_rule" else _Decision
    item = build(coerce_arguments(payload, schema_of(shape)), builder_of(shape), "payload")
    if isinstance(item, _Rule):
        rule = await at.value.create(lambda state: state.backlog.record_rule(item.title, item.description))
        team = at.value.team
        alike = await warn_of_duplicate(team, rule, list(team.state.backlog.rules.values()), at.value.agent)
        return ToolOutput(f"Recorded {rule.id}.{alike}", records="business rule")
    return await _emit_decision("decision_record", item, at)


async def _emit_decision(type: Literal["decision_record"], payload: _Decision, at: Context[Seat]) -> ToolOutput:
    said = (payload.context, payload.options, payload.choice, payload.consequences)
    await at.value.create(lambda state: record_decision(*said, affected(state, payload.affects)))
    return ToolOutput("Recorded.", records="decision")


async def emit_insight(title: Prose, text: Prose, at: Context[Seat]) -> str:
    """Record a tension or a risk that the person should know of and that needs no decision now."""
    await at.value.create(lambda _: Insight(checked_title(title), checked_text(text, "text")))
    return "Recorded."


async def propose_prototype(title: Prose, screens: list[Screen], flows: list[Prose], at: Context[Seat]) -> str:
    """Record the whole prototype, replacing any earlier one."""
    await at.value.create(
        lambda _: Prototype(checked_title(title), counted(screens, "screens", least=1), checked_items(flows, "flows"))
    )
    return "Recorded. The Architect and the developers will see it."


async def propose_rfc(
    title: Prose,
    problem: Prose,
    options: list[Option],
    recommendation: Prose,
    disposable_proof: Prose,
    at: Context[Seat],
) -> str:
    """Record an RFC and hand it to the Architect.

    Args:
        disposable_proof: The scope of a proof of concept that would be thrown away.
    """
    texts = (checked_text(recommendation, "recommendation"), checked_text(disposable_proof, "disposable_proof"))
    seat, rfc = (
        at.value,
        Rfc(checked_title(title), checked_text(problem, "problem"), counted(options, "options", least=1), *texts),
    )
    await seat.create(lambda _: rfc)

    message = f"[From Staff] Adopt, adapt or refuse this, and record which as a decision.\n{render.rfc(rfc)}"
    try:
        await seat.team.log.write(
            lambda state: handoffs.tell_or_offer(state, "architect", message),
            agent_thread(seat.session, "architect"),
            seat.agent,
        )
    except Refusal as refusal:
        return f"The RFC is recorded, so do not send it again; tell the person that the handoff failed: {refusal}"
    return "Recorded, and handed to the Architect."


async def emit_threat_model(
    threats: list[Threat], requirements: list[Prose], risks: list[Prose], at: Context[Seat]
) -> ToolOutput:
    """Record the story's threat model. Any list may be empty.

    Args:
        risks: What remains after the mitigations.
    """
    story = subject_of(at.value.thread)
    model = ThreatModel(
        story, counted(threats, "threats"), checked_items(requirements, "requirements"), checked_items(risks, "risks")
    )
    reason = f"AppSec has written the threat model of {story}."
    await at.value.apply(
        lambda state: [
            model,
            *(each for to in handoffs.THREAT_MODEL_LEADS for each in handoffs.offer(state, to, reason)),
        ]
    )
    return ToolOutput("Recorded.", Outcome.FINISHED)


EMIT_ARTIFACT = Tool.of(
    emit_artifact,
    description="Record a business_rule, with the payload {title, description}, or a decision_record: "
    "{context, options: [...], choice, consequences, affects?: [ids or module names]}.",
    records="artifact",
)
EMIT_DECISION = Tool.of(
    _emit_decision,
    name="emit_artifact",
    description="Record a decision. Others are shown its context and choice. `affects` takes ids or module names.",
    records="decision",
)
EMIT_INSIGHT = Tool.of(emit_insight, records="insight")
PROPOSE_PROTOTYPE = Tool.of(propose_prototype, records="prototype")
PROPOSE_RFC = Tool.of(propose_rfc, records="RFC")
EMIT_THREAT_MODEL = Tool.of(emit_threat_model)
