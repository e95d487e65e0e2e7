"""Opening, merging and closing the pull requests of planning agents, one operation at a time."""

from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio
from attrs import evolve

from brabo_app.work.commits import commit_worktree, publish_branch
from brabo_app.work.seat import Seat
from brabo_app.work.team import Team
from brabo_core.delivery.reviews import check_seen
from brabo_core.errors import Refusal
from brabo_core.events import Event
from brabo_core.flow.merges import merge_effect, merge_key, settle_crashed
from brabo_core.planning.ids import checked_text
from brabo_core.planning.proposals import Proposal, ProposalStatus, decide_proposal
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.git import PullRequestState

Compose = Callable[[Path], Awaitable[tuple[Proposal, Mapping[str, bytes]]]]
"""The draft and its files, given a checkout of the trunk."""


async def open_proposal(
    seat: Seat, call_id: str, compose: Compose, also: Callable[[Proposal], Sequence[Event]] = lambda _: ()
) -> Proposal:
    """The branch is made to differ from the trunk in exactly these files, whatever an earlier attempt left."""
    team, name, key = seat.team, f"{seat.agent}-proposal", f"{seat.thread} {call_id}"
    repository, author = team.repository, f"{seat.agent}[bot]"
    perform = partial(team.effects.perform, thread=seat.thread, actor=seat.agent)
    async with settled(team):
        trunk = (await repository.check_out(f"{name}-trunk", await team.sync_trunk())).path
        draft, wanted = await compose(trunk)
        await repository.remove(name)
        folder = (await repository.work_on(name, draft.branch)).path
        earlier = (await repository.changes(draft.branch)).files
        for path, content in ({path: await team.read_if_there(trunk, path) for path in earlier} | dict(wanted)).items():
            await (team.files.delete(folder, path) if content is None else team.files.write(folder, path, content))
        committing = Effect(ActionKind.GIT_COMMIT, draft.branch, f"Commit to {draft.branch}")
        message, described = f"{draft.title}\n\n{draft.summary}", (draft.title, draft.summary, author)
        commit, _ = await commit_worktree(team, name, committing, message, author, partial(perform, key))
        number = await publish_branch(team, key, draft.branch, commit, described, draft.pull_request, perform=perform)
        opened = evolve(draft, pull_request=number, commit=commit)
        await seat.apply(lambda _: [opened, *also(opened)])
        for each in (name, f"{name}-trunk"):
            await repository.remove(each)
    return opened


async def merge_proposal(team: Team, id: str, commit: str | None, by: str) -> str:
    """Why it was not merged; empty if it was."""
    was_open = team.state.proposals.all[id].status is ProposalStatus.OPEN
    async with settled(team), team.hold("trunk"):
        proposal = team.state.proposals.all[id]
        if was_open and proposal.status is ProposalStatus.MERGED:
            return ""
        merged = decide_proposal(proposal, ProposalStatus.MERGED)
        check_seen(id, proposal.commit, commit)
        key, effect = merge_key(proposal), merge_effect(proposal)
        await team.log.write(lambda state: team.effects.approved_by(by, state, key, effect), actor=by)
        try:
            async with team.effects.decided(key):
                await team.sync_trunk()
                with anyio.CancelScope(shield=True):
                    await team.host.merge(proposal.pull_request, proposal.commit, by)
                    await team.log.record(*merged, actor=by)
        except Refusal as refusal:
            if refusal.code != "merge_conflict":
                raise
            await _send_back(team, id, "It conflicts with the trunk, which has moved.", "system")
            return f"It conflicts with the trunk, and has gone back to {proposal.author}."
    return ""


async def return_proposal(team: Team, id: str, comment: str, by: str) -> None:
    async with settled(team):
        await _send_back(team, id, checked_text(comment, "comment"), by)


async def close_proposal(team: Team, id: str, reason: str, by: str) -> None:
    async with settled(team):
        closed = decide_proposal(proposal := team.state.proposals.all[id], ProposalStatus.CLOSED, reason)
        await team.host.close(proposal.pull_request)
        await team.log.record(*closed, actor=by)


async def _send_back(team: Team, id: str, comment: str, by: str) -> None:
    await team.log.write(
        lambda state: decide_proposal(state.proposals.all[id], ProposalStatus.RETURNED, comment), actor=by
    )


@asynccontextmanager
async def settled(team: Team) -> AsyncIterator[None]:
    """Exclusive, and with any end that a crash or the git host's site kept out of the log put in first."""
    async with team.hold("proposals"):
        for proposal in list((await team.log.refresh()).proposals.all.values()):
            real = await team.host.get(proposal.pull_request) if proposal.status is ProposalStatus.OPEN else None
            if real and real.state is not PullRequestState.OPEN:
                await team.log.record(*decide_proposal(proposal, ProposalStatus(real.state)))
            merged = team.state.proposals.all[proposal.id].status is ProposalStatus.MERGED
            await team.log.record(*settle_crashed(team.state, proposal, merged=merged))
        yield
