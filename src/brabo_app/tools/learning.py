"""The tools of the Psychologist and of Anamnesis, and the conversation that they are called in."""

from collections.abc import Mapping

from attrs import define, field

from brabo_app.log.private import changing_learnt
from brabo_app.loop.spec import Decide
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.team import Team
from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.learning import WindowPaid
from brabo_core.knowledge.profiles import Draft, Proficiency, catalogue
from brabo_core.policy.actions import ActionDecided, ActionKind, ActionSettled, Effect
from brabo_core.turn.events import ModelCalled, Outcome
from brabo_core.turn.prose import Prose
from brabo_core.turn.transcript import Transcript

_RECORDED = ToolOutput("Recorded.", Outcome.FINISHED)


@define
class Study:
    """What is said here may describe a person, so only its cost enters the log."""

    team: Team
    window: WindowPaid
    shown: Mapping[int, str]
    """The actor of each event that the model was shown, by position."""
    transcript: Transcript = field(factory=Transcript)
    paid: bool = False

    @property
    def session(self) -> str:
        return self.team.state.session_id

    async def write(self, decide: Decide) -> None:
        events = decide(self.transcript)
        if calls := [event for event in events if isinstance(event, ModelCalled)]:
            await self.team.log.record(*([] if self.paid else [self.window]), *calls, actor=self.window.agent)
            self.paid = True
        for event in events:
            self.transcript.apply(event, Stamp(self.session))


async def emit_hypotheses(hypotheses: list[Draft], at: Context[Study]) -> ToolOutput:
    """Hand in up to eight hypotheses, or none."""
    study, state = at.value, at.value.team.state
    async with changing_learnt(study.team.log) as learnt:
        people = {actor for actor in study.shown.values() if state.is_person(actor)} - state.learning.opted_out
        learnt.suppose(study.window.subject, hypotheses, study.shown, study.team.roles, people)
    return _RECORDED


async def emit_proficiency(levels: list[Proficiency], at: Context[Study]) -> ToolOutput:
    """Record the person's level in the competencies that their words show."""
    study, state = at.value, at.value.team.state
    async with changing_learnt(study.team.log) as learnt:
        if study.window.subject not in state.learning.opted_out:
            learnt.profile(study.window.subject, levels, study.shown, catalogue(state.architecture.modules.values()))
    return _RECORDED


async def skip_proficiency() -> ToolOutput:
    """End with no level, when their words show none."""
    return _RECORDED


async def propose_instruction_patch(role: str, text: Prose, at: Context[Study]) -> str:
    """Propose the whole text to add to a role's prompt, replacing its present patch. A person decides."""
    team, key = at.value.team, f"patch {role}"
    if role not in team.roles:
        raise Refusal("unknown_role", f"The roles are {', '.join(team.roles)}.")

    def propose(state: ProjectState) -> list[Event]:
        if state.actions.by_key(key):
            raise Refusal("patch_pending", f"A patch for {role} waits for the person already.")
        summary, patch = f"Add to the instructions of {role}", state.learning.check_patch(role, text)
        events = team.effects.proposal(state, key, Effect(ActionKind.INSTRUCTION_PATCH, role, summary, patch))
        return [*events, *([ActionSettled(events[-1].id, "denied")] if isinstance(events[-1], ActionDecided) else [])]

    await team.log.write(propose, actor=at.value.window.agent)
    return "Proposed."


PSYCHOLOGIST_TOOLS = (Tool.of(emit_hypotheses),)
ANAMNESIS_TOOLS = (Tool.of(emit_proficiency), Tool.of(skip_proficiency), Tool.of(propose_instruction_patch))
