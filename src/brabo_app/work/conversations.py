"""A planning agent's turn, in the team's flow or in a consultation."""

from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path

from attrs import evolve

from brabo_app.roles import briefings
from brabo_app.tools.questions import ASKING
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team
from brabo_app.work.turns import take_turn
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.events import ConsultationOpened
from brabo_core.flow.obligations import has_kickoff, owed_by
from brabo_core.flow.threads import agent_thread, appsec_thread
from brabo_core.planning.decisions import turn_note
from brabo_core.planning.questions import AnswersDelivered
from brabo_core.turn.transcript import Turn

_ONLY_TALK = "This is a consultation: you have no tool that records anything, and nothing said here starts any work."


async def converse(team: Team, agent: str) -> None:
    state = team.state
    thread, kickoff = state.thread_of(agent), has_kickoff(agent)
    async with _trunk_for(team, agent, f"read-{agent}") as (checkout, files):

        def prompt() -> tuple[str, Sequence[Event]]:
            if kickoff and not thread.started:
                return briefings.kickoff(agent, state, files), ()
            if unread := state.questions.unread_by(agent):
                return briefings.answers(unread, state), [AnswersDelivered(tuple(each.id for each in unread))]
            spoken_to = any(each.sender != "system" for each in thread.mailbox.waiting)
            reminds = owed_by(agent, state) and not (spoken_to or thread.fell_short)
            return (briefings.reminder(agent, state) if reminds else ""), ()

        # A kickoff has the decisions in full, so the note of that turn has only the questions.
        asks = ASKING[0] in team.role(agent).tools
        note = turn_note(state.questions, with_decisions=thread.started) if asks else ""
        await take_turn(
            Seat(team, agent, agent_thread(state.session_id, agent), checkout),
            None if thread.in_mid_turn else prompt,
            facts="" if kickoff else briefings.background(state),
            note=note,
            missing=lambda: owed_by(agent, state),
        )


async def model_threats(team: Team, story: str) -> None:
    thread = appsec_thread(story)
    async with _trunk_for(team, "appsec", f"appsec-{story}") as (checkout, files):
        text = briefings.threat_model(team.state.backlog.stories[story], team.state, files)
        prompt = None if team.state.thread(thread).started else lambda: (text, ())
        await take_turn(Seat(team, "appsec", thread, checkout), prompt)


async def consult(team: Team, agent: str, text: str, session: str | None, by: str) -> tuple[str, Turn]:
    """One turn with only the tools that read, in a session of its own."""
    if agent not in team.conversing:
        raise Refusal("unknown_agent", f"One can consult {', '.join(team.conversing)}; not {agent!r}.")
    team.models.model(team.settings.model_of(agent))  # a missing key is refused before anything is written
    if session is None:
        async with team.hold("consultations"):
            session = f"c{len((await team.log.refresh()).consultations) + 1}"
            await team.log.journal.write(lambda _: [ConsultationOpened(agent)], session, actor=by)
    elif team.state.consultations.get(session) != agent:
        raise Refusal("unknown_session", f"There is no consultation {session!r} with {agent}.")
    role = team.role(agent)
    role = evolve(role, tools=[tool for tool in role.tools if tool.read_only])
    async with team.hold(session), _trunk_for(team, agent, f"read-{session}") as (checkout, _):
        seat = Seat(team, agent, agent_thread(session, agent), checkout, consultation=session)
        facts = f"{_ONLY_TALK}\n\n{briefings.background(team.state)}"
        if waited_for := team.state.thread(seat.thread).waits_for:
            if waited_for in team.state.actions.pending:
                raise Refusal("awaiting_approval", f"This consultation waits for your decision on {waited_for}.")
            await take_turn(evolve(seat, transcript=type(seat.transcript)()), None, role=role, facts=facts)
        return session, await take_turn(seat, lambda: (text, ()), role=role, facts=facts)


@asynccontextmanager
async def _trunk_for(team: Team, agent: str, name: str) -> AsyncIterator[tuple[Path | None, list[str]]]:
    """A copy of the trunk and its files, for a role that reads code and a repository that has some."""
    if not (team.role(agent).reads_code and team.state.trunk):
        yield None, []
        return
    checkout = (await team.repository.check_out(name, await team.sync_trunk())).path
    files = [path for path in await team.files.list(checkout) if path != ".gitignore"]
    yield checkout if files else None, files
    await team.repository.remove(name)
