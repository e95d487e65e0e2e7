"""Opening, merging and closing the pull requests of planning agents."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path

from attrs import evolve

from brabo_app.work.commits import commit_worktree, publish_branch
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.handoffs import is_active, queue_message
from brabo_core.flow.state import ProjectState
from brabo_core.flow.threads import agent_thread
from brabo_core.planning.ids import checked_text
from brabo_core.planning.proposals import Proposal, ProposalStatus, decide_proposal
from brabo_core.policy.actions import ActionKind, Effect

Contents = Callable[[Path], Awaitable[Mapping[str, bytes]]]
"""The files of the pull request, given a checkout of the trunk."""


async def open_proposal(seat: Seat, call_id: str, draft: Proposal, contents: Contents, body: str) -> Proposal:
    """The branch is made to differ from the trunk in exactly these files, whatever an earlier version had."""
    team, name, key = seat.team, f"{seat.agent}-proposal", f"{seat.thread} {call_id}"
    repository, author = team.repository, f"{seat.agent}[bot]"
    trunk = (await repository.check_out(f"{name}-trunk", await repository.sync())).path
    earlier = (await repository.changes(draft.commit)).files if draft.commit else ()
    files = {path: await team.read_if_there(trunk, path) for path in earlier} | dict(await contents(trunk))
    await repository.remove(f"{name}-trunk")
    folder = (await repository.work_on(name, draft.branch)).path
    for path, content in files.items():
        await (team.files.delete(folder, path) if content is None else team.files.write(folder, path, content))
    perform = partial(team.effects.perform, thread=seat.thread, actor=seat.agent)
    committing = Effect(ActionKind.GIT_COMMIT, draft.branch, f"Commit to {draft.branch}")
    commit, _ = await commit_worktree(team, name, committing, f"{draft.title}\n\n{body}", author, partial(perform, key))
    number = await publish_branch(
        team, key, draft.branch, commit, (draft.title, body, author), draft.pull_request, perform=perform
    )
    await repository.remove(name)
    return evolve(draft, pull_request=number, commit=commit)


async def merge_proposal(team: Team, id: str, commit: str | None, by: str) -> str:
    """Why it was not merged; empty if it was."""
    async with team.hold(id), team.hold("trunk"):
        proposal = (await team.log.refresh()).proposals.all[id]
        merged = decide_proposal(proposal, ProposalStatus.MERGED)
        if commit and not proposal.commit.startswith(commit):
            raise Refusal("head_changed", f"{id} has a new commit since you saw it; look at it again.")
        key, summary = f"{id} merge", f"Merge {proposal.commit[:10]} of pull request #{proposal.pull_request}"
        effect = Effect(ActionKind.GIT_MERGE, proposal.branch, summary)
        await team.log.write(lambda state: team.effects.approved_by(by, state, key, effect), actor=by)
        try:
            async with team.effects.decided(key):
                await team.repository.sync()
                await team.host.merge(proposal.pull_request, proposal.commit, by)
                await team.log.record(merged, actor=by)
        except Refusal as refusal:
            if refusal.code != "merge_conflict":
                raise
            await return_proposal(team, id, "It conflicts with the trunk, which has moved.", "system")
            return f"It conflicts with the trunk, and has gone back to {proposal.author}."
    return ""


async def return_proposal(team: Team, id: str, comment: str, by: str) -> None:
    author = team.state.proposals.all[id].author
    text = f"{id} was sent back: {checked_text(comment, 'comment')}\nPropose it again, with the same title."

    def send_back(state: ProjectState) -> list[Event]:
        returned = decide_proposal(state.proposals.all[id], ProposalStatus.RETURNED, comment)
        return [returned, *([queue_message(state, author, text)] if is_active(state, author) else [])]

    await team.log.write(send_back, agent_thread(team.state.session_id, author), by)


async def close_proposal(team: Team, id: str, reason: str, by: str) -> None:
    async with team.hold(id):
        proposal = (await team.log.refresh()).proposals.all[id]
        closed = decide_proposal(proposal, ProposalStatus.CLOSED, reason)
        await team.host.close(proposal.pull_request)
        await team.log.record(closed, actor=by)
