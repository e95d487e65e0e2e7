"""Talking to the agents, deciding what they ask, and changing the backlog."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from brabo_app.project.base import PERSON, By, ProjectBase, Rule, developer
from brabo_core.errors import Refusal
from brabo_core.flow import backlog_commands, commands, handoffs
from brabo_core.flow.threads import agent_thread
from brabo_core.policy.access import as_person
from brabo_core.turn.messages import Attachment

if TYPE_CHECKING:
    from brabo_app.work.chats import ChatReply


class Planning(ProjectBase):
    async def answer(self, question: str, text: str | None = None, *, replace: bool = False, by: By = PERSON) -> None:
        """With no text, accept the suggestion. With `replace`, change the answer that it has."""
        name = developer(by)
        await self._decide(lambda state: state.questions.answer(question, text, name, replace=replace), name)

    async def approve(self, id: str, *, by: By = PERSON) -> None:
        """Approve an action, accept an offered handoff, or with `"ready"` send the Creative's rules on to the PO."""
        await self._decide(lambda state: commands.approve(state, id, as_person(by)), developer(by))

    async def deny(self, id: str, reason: str = "", *, by: By = PERSON) -> None:
        """Deny an action, decline a handoff or dismiss a specialist. The reason reaches the agents."""
        await self._decide(lambda state: commands.deny(state, id, reason, as_person(by)), developer(by))

    async def send(self, agent: str, text: str, *, attachments: Sequence[Attachment] = (), by: By = PERSON) -> None:
        """Leave a message for an active agent's next turn, and return at once."""
        await self._tell(agent, _message(agent, text, attachments), developer(by))

    async def chat(
        self, agent: str, text: str, *, attachments: Sequence[Attachment] = (), by: By = PERSON
    ) -> "ChatReply":
        """`send`, then wait for the reply. During a turn, the message waits for that turn's end."""
        return await self._chat(agent, _message(agent, text, attachments), developer(by))

    async def continue_turn(self, agent: str, *, by: By = PERSON) -> "ChatReply":
        """Go on with a turn that hit a cap, was cut, failed or was stopped."""
        return await self._chat(agent, lambda state: [handoffs.go_on(state, agent)], developer(by))

    async def stop(self, agent: str, *, by: By = PERSON) -> None:
        """Stop an agent's turn. What it has recorded stays."""
        await self._tell(agent, lambda state: [handoffs.stop_turn(state, agent)], developer(by))

    async def hand_off(self, agent: str, *, by: By = PERSON) -> None:
        """Bring in `staff`, `ux-designer`, `infra`, or a role that the host added."""
        conversing = self._wiring.conversing
        await self._decide(lambda state: [handoffs.hand_off(state, agent, conversing)], developer(by))

    async def consult(self, agent: str, text: str, *, session: str | None = None, by: By = PERSON) -> "ChatReply":
        """Talk to any role, active or not, in a session that can read the project and change nothing."""
        from brabo_app.work import chats

        name = developer(by)
        return await chats.consult(self._team(await self._open(must_exist=False)), agent, text, session, name)

    async def promote_story(self, story: str, *, by: By = PERSON) -> None:
        await self._decide(lambda state: state.backlog.promote(story), developer(by))

    async def edit_story(
        self, story: str, *, title: str = "", description: str = "", question: str = "", by: By = PERSON
    ) -> None:
        """A ready story needs the id of an answered question."""
        texts = {"title": title, "description": description}
        await self._decide(lambda state: backlog_commands.update_story(state, story, question, **texts), developer(by))

    async def archive_story(self, story: str, reason: str, *, by: By = PERSON) -> None:
        await self._decide(lambda state: [backlog_commands.archive_story(state, story, reason)], developer(by))

    async def rebuild_docs(self, *, by: By = PERSON) -> Sequence[str]:
        """Write `docs/<agent>/` again from the log. Returns the files that were left alone, each with why."""
        from brabo_app.work.projection import project_artifacts

        developer(by)
        team = self._team(await self._open())
        if not team.state.trunk:
            raise Refusal("too_early", "The folder has not been set up yet; let the Creative run first.")
        async with team.hold("docs"):
            return (await project_artifacts(team, rebuild=True)).skipped

    async def _chat(self, agent: str, prompting: Rule, by: str) -> "ChatReply":
        from brabo_app.work import chats

        return await chats.chat(self._team(await self._open()), agent, prompting, by)

    async def _tell(self, agent: str, rule: Rule, by: str) -> None:
        log = await self._open()
        await log.write(rule, agent_thread(log.state.session_id, agent), by)


def _message(agent: str, text: str, attachments: Sequence[Attachment]) -> Rule:
    return lambda state: [handoffs.queue_message(state, agent, text, tuple(attachments))]
