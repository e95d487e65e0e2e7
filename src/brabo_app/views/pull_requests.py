"""The pull requests, each with what its reviews found."""

from collections.abc import Sequence

from brabo_core.delivery.events import Verdict
from brabo_core.delivery.suite import SuiteResult
from brabo_core.delivery.tasks import Task, TaskStatus
from brabo_core.flow.state import ProjectState
from brabo_core.planning.proposals import Proposal, ProposalStatus
from brabo_core.values import frozen

_ENDED = {TaskStatus.DONE: "merged", TaskStatus.CANCELLED: "closed"}
_OF_A_PROPOSAL = {ProposalStatus.OPEN: "awaiting_user", ProposalStatus.RETURNED: "with_author"}


@frozen
class PullRequestView:
    number: int
    id: str
    """Its task's, or its proposal's."""
    title: str
    author: str
    state: str
    """`awaiting_qa`, `awaiting_secops`, `awaiting_user`, `with_author`, `blocked`, `merged` or `closed`."""
    branch: str
    commit: str
    summary: str
    url: str = ""
    tests: SuiteResult | None = None
    verdicts: Sequence[Verdict] = ()
    corrections: int = 0


def pull_requests(state: ProjectState, *, ended: bool) -> list[PullRequestView]:
    tasks = (state.tasks if ended else state.under_way).values()
    views = [
        *(_of_task(task, state) for task in tasks if task.pull_request and (ended or task.unfinished)),
        *(_of_proposal(each) for each in state.proposals.all.values() if ended or each.unfinished),
    ]
    return sorted(views, key=lambda view: view.number)


def _of_task(task: Task, state: ProjectState) -> PullRequestView:
    standing = "blocked" if task.blocked else task.gate or _ENDED.get(task.status, "with_author")
    title = task.pull_request_title(state.backlog.stories.get(task.story))
    described = (task.pull_request, task.id, title, task.author, standing, task.branch, task.commit, task.summary)
    return PullRequestView(*described, task.url, task.suite, task.verdicts, task.corrections)


def _of_proposal(each: Proposal) -> PullRequestView:
    standing, author = _OF_A_PROPOSAL.get(each.status, each.status), f"{each.author}[bot]"
    return PullRequestView(
        each.pull_request, each.id, each.title, author, standing, each.branch, each.commit, each.summary
    )
