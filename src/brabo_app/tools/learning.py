"""The tools of the Psychologist and of Anamnesis, and the conversation that they are called in."""

from collections.abc import AsyncIterator, Mapping
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager

from attrs import define, field

from brabo_app.log.private import changing_learnt
from brabo_app.loop.spec import Budget, Decide
from brabo_app.tools.tool import Context, Tool, ToolOutput
from brabo_app.work.team import Team
from brabo_core.errors import Refusal
from brabo_core.events import Event, Stamp
from brabo_core.flow.state import ProjectState
from brabo_core.knowledge.learning import WindowPaid
from brabo_core.knowledge.profiles import Draft, Learnt, Proficiency, catalogue
from brabo_core.models.cost import Price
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
    erasures: Mapping[str, int]
    """As they were before the events were read."""
    budget: Budget | None = None
    transcript: Transcript = field(factory=Transcript)
    paid: bool = False

    @property
    def session(self) -> str:
        return self.team.state.session_id

    @property
    def people(self) -> set[str]:
        return {actor for actor in self.shown.values() if self.team.state.is_person(actor)} - self.team.roles.keys()

    @property
    def forgotten(self) -> set[str]:
        """Those who have erased their profile since it began."""
        now = self.team.state.learning.erasures
        return {person for person in self.shown.values() if now.get(person) != self.erasures.get(person)}

    async def reserve(
        self, model: str, price: Price | None, input_tokens: int, output_tokens: int
    ) -> AbstractContextManager[object]:
        """The window is marked between the budget's consent and the first call, which a crash may cut short."""
        assert self.budget
        with ExitStack() as reserved:
            reserved.enter_context(await self.budget.reserve(model, price, input_tokens, output_tokens))
            await self.team.log.record(*([] if self.paid else [self.window]), actor=self.window.agent)
            self.paid = True
            return reserved.pop_all()

    async def write(self, decide: Decide) -> None:
        events = decide(self.transcript)
        await self.team.log.record(*(each for each in events if isinstance(each, ModelCalled)), actor=self.window.agent)
        for event in events:
            self.transcript.apply(event, Stamp(self.session))

    @asynccontextmanager
    async def learning(self) -> AsyncIterator[Learnt]:
        async with changing_learnt(self.team.log) as learnt:
            yield learnt
            for person in self.forgotten:
                learnt.erase(person)


async def emit_hypotheses(hypotheses: list[Draft], at: Context[Study]) -> ToolOutput:
    """Hand in up to eight hypotheses, or none."""
    study = at.value
    async with study.learning() as learnt:
        learnt.suppose(study.window.subject, hypotheses, study.shown, study.team.roles, study.people)
    return _RECORDED


async def emit_proficiency(levels: list[Proficiency], at: Context[Study]) -> ToolOutput:
    """Record the person's level in the competencies that their words show."""
    study = at.value
    async with study.learning() as learnt:
        allowed = catalogue(study.team.state.architecture.modules.values())
        learnt.profile(study.window.subject, levels, study.shown, allowed)
    return _RECORDED


async def report_agent_deviation(
    role: str, deviation: Prose, advice: Prose, evidence: list[int], at: Context[Study]
) -> str:
    """Report that the person's words show a role departing from its instructions. A maintainer decides on it.

    Args:
        advice: What the role should do instead.
        evidence: The numbers of the words that show it.
    """
    study = at.value
    _check_role(study.team, role)
    async with study.learning() as learnt:
        draft = Draft(role, deviation, advice, tuple(evidence))
        learnt.suppose(study.session, [draft], study.shown, study.team.roles, study.people)
    return "Reported."


async def skip_proficiency() -> ToolOutput:
    """End with no level, when their words show none."""
    return _RECORDED


async def propose_instruction_patch(role: str, text: Prose, at: Context[Study]) -> str:
    """Propose the whole text to add to a role's prompt, replacing its present patch. A person decides."""
    team, key = at.value.team, f"patch {role}"
    _check_role(team, role)

    def propose(state: ProjectState) -> list[Event]:
        if at.value.forgotten:
            raise Refusal("profile_erased", "The person has withdrawn these words; end with skip_proficiency.")
        if state.actions.by_key(key):
            raise Refusal("patch_pending", f"A patch for {role} waits for the person already.")
        summary, patch = f"Add to the instructions of {role}", state.learning.check_patch(role, text)
        events = team.effects.proposal(state, key, Effect(ActionKind.INSTRUCTION_PATCH, role, summary, patch))
        return [*events, *([ActionSettled(events[-1].id, "denied")] if isinstance(events[-1], ActionDecided) else [])]

    await team.log.write(propose, actor=at.value.window.agent)
    return "Proposed."


def _check_role(team: Team, role: str) -> None:
    if role not in team.roles:
        raise Refusal("unknown_role", f"The roles are {', '.join(team.roles)}.")


PSYCHOLOGIST_TOOLS = (Tool.of(emit_hypotheses),)
ANAMNESIS_TOOLS = (
    Tool.of(emit_proficiency),
    Tool.of(skip_proficiency),
    Tool.of(propose_instruction_patch),
    Tool.of(report_agent_deviation),
)
