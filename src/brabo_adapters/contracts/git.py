"""The checks of a `GitHost`."""

from collections.abc import Awaitable, Callable, Mapping

import pytest

from brabo_adapters.contracts.base import Contract, refusal_of
from brabo_core.ports.git import Comment, GitHost, PullRequest, PullRequestState

CommitOn = Callable[[str, Mapping[str, str]], Awaitable[str]]


async def _propose(host: GitHost, commit_on: CommitOn, branch: str, files: Mapping[str, str]) -> PullRequest:
    await host.push(branch, await commit_on(branch, files))
    return await host.open(branch, f"Work on {branch}", "Why it is needed.", "dev-api[bot]")


async def _state(host: GitHost, number: int) -> PullRequestState | None:
    pull = await host.get(number)
    return pull.state if pull else None


class GitHostContract(Contract):
    """Give it two fixtures.

    `host` is the adapter, on a repository that has a trunk and no pull requests.
    `commit_on` is `async (branch, {path: text}) -> commit id`. It commits the files on that branch, without
    pushing it; a new branch starts from the host's trunk as it is then.
    """

    @pytest.fixture
    def host(self) -> GitHost:
        self._missing("host", "the adapter, on a repository with a trunk and no pull requests")

    @pytest.fixture
    def commit_on(self) -> CommitOn:
        self._missing("commit_on", "an async function (branch, {path: text}) -> commit id")

    async def test_an_opened_pull_request_can_be_read_back(self, host: GitHost, commit_on: CommitOn) -> None:
        head = await commit_on("brabo/a", {"a.txt": "a\n"})
        await host.push("brabo/a", head)
        title, body = '--fix "$(it)" é', "Line one\n\n`two` & <three>"
        pull = await host.open("brabo/a", title, body, "dev-api[bot]")
        assert (pull.title, pull.branch, pull.head) == (title, "brabo/a", head), "Keep what was given."
        assert pull.author == "dev-api[bot]", "Name the bot, whichever account the host knows it by."
        assert body in pull.body, "The body is text; a host may only add to it."
        assert (pull.state, pull.merge_commit) == (PullRequestState.OPEN, ""), "It starts open and unmerged."
        assert await host.get(pull.number) == pull, "`get` gives what `open` gave."
        assert list(await host.list()) == [pull], "`list` has each pull request once."

    async def test_the_open_pull_request_of_a_branch_is_reused(self, host: GitHost, commit_on: CommitOn) -> None:
        first = await _propose(host, commit_on, "brabo/a", {"a.txt": "a\n"})
        again = await _propose(host, commit_on, "brabo/a", {"a.txt": "corrected\n"})
        other = await _propose(host, commit_on, "brabo/b", {"b.txt": "b\n"})
        assert again.number == first.number, "A correction goes to the branch's open pull request."
        assert other.number != first.number, "Another branch gets a pull request of its own."
        assert len(await host.list()) == 2, "Opening again creates nothing."

    async def test_only_a_push_moves_the_head(self, host: GitHost, commit_on: CommitOn) -> None:
        pull = await _propose(host, commit_on, "brabo/a", {"a.txt": "a\n"})
        newer = await commit_on("brabo/a", {"a.txt": "newer\n"})
        assert await host.get(pull.number) == pull, "A push may need approval, so a commit alone is not one."
        await host.push("brabo/a", newer)
        await host.push("brabo/a", newer)
        assert [each.head for each in await host.list()] == [newer], "A push moves the head, and may repeat."

    async def test_comments_keep_their_order(self, host: GitHost, commit_on: CommitOn) -> None:
        pull = await _propose(host, commit_on, "brabo/a", {"a.txt": "a\n"})
        other = await _propose(host, commit_on, "brabo/b", {"b.txt": "b\n"})
        comments = [Comment("qa[bot]", "Rejected:\n- naïve"), Comment("secops[bot]", "Approved")]
        for comment in comments:
            await host.comment(pull.number, comment)
        assert list(await host.comments(pull.number)) == comments, "Give author and text, oldest first."
        assert not await host.comments(other.number), "A comment belongs to one pull request."

    async def test_files_and_diff_are_its_own_even_after_merging(self, host: GitHost, commit_on: CommitOn) -> None:
        pull = await _propose(host, commit_on, "brabo/a", {"src/a.txt": "mine\n"})
        other = await _propose(host, commit_on, "brabo/b", {"b.txt": "theirs\n"})
        for merged in (other, pull):
            await host.merge(merged.number, merged.head, "person")
            assert list(await host.files(pull.number)) == ["src/a.txt"], "List its files, not the trunk's."
            diff = await host.diff(pull.number)
            assert "+mine" in diff and "theirs" not in diff, "The diff starts where it left the trunk."
        assert list(await host.files(other.number)) == ["b.txt"], "So too when the trunk had not moved."

    async def test_a_merge_reaches_the_trunk_once(self, host: GitHost, commit_on: CommitOn) -> None:
        pull = await _propose(host, commit_on, "brabo/a", {"a.txt": "first\n"})
        merged = await host.merge(pull.number, pull.head, "person")
        assert merged.state is PullRequestState.MERGED and merged.merge_commit, "Name the merge's commit."
        assert await host.merge(pull.number, pull.head, "person") == merged, "A retry must not merge again."
        await host.close(pull.number)
        assert await host.get(pull.number) == merged, "A merged pull request stays merged."
        later = await _propose(host, commit_on, "brabo/b", {"a.txt": "second\n"})
        assert "-first" in await host.diff(later.number), "Later branches start from the merged work."

    async def test_the_trunk_is_followed(self, host: GitHost, commit_on: CommitOn) -> None:
        await host.check()
        before = await host.follow_trunk()
        pull = await _propose(host, commit_on, "brabo/a", {"a.txt": "a\n"})
        assert await host.follow_trunk() == before, "A pull request does not move the trunk."
        merged = await host.merge(pull.number, pull.head, "person")
        assert await host.follow_trunk() == merged.merge_commit != before, "Return the trunk's head."

    async def test_only_the_reviewed_head_is_merged(self, host: GitHost, commit_on: CommitOn) -> None:
        reviewed = await _propose(host, commit_on, "brabo/a", {"a.txt": "reviewed\n"})
        await host.push("brabo/a", await commit_on("brabo/a", {"a.txt": "unreviewed\n"}))
        code = await refusal_of(host.merge(reviewed.number, reviewed.head, "person"))
        assert code == "head_changed", "The person approved one commit; a later push needs a new approval."
        assert await _state(host, reviewed.number) is PullRequestState.OPEN, "A refusal changes nothing."

    async def test_a_conflict_is_refused(self, host: GitHost, commit_on: CommitOn) -> None:
        first = await _propose(host, commit_on, "brabo/a", {"same.txt": "a\n"})
        second = await _propose(host, commit_on, "brabo/b", {"same.txt": "b\n"})
        await host.merge(first.number, first.head, "person")
        code = await refusal_of(host.merge(second.number, second.head, "person"))
        assert code == "merge_conflict", "This code is what sends the conflict back to the developer."
        assert await _state(host, second.number) is PullRequestState.OPEN, "It stays open for the fix."

    async def test_a_closed_pull_request_stays_closed(self, host: GitHost, commit_on: CommitOn) -> None:
        pull = await _propose(host, commit_on, "brabo/a", {"a.txt": "a\n"})
        await host.close(pull.number)
        await host.close(pull.number)
        code = await refusal_of(host.merge(pull.number, pull.head, "person"))
        assert code == "pull_request_closed", "Cancelled work must not be merged."
        again = await host.open("brabo/a", "Again", "", "dev-api[bot]")
        assert (again.head, again.state) == (pull.head, PullRequestState.OPEN), "The branch outlives it."
        assert await _state(host, pull.number) is PullRequestState.CLOSED, "Only an open one is reused."

    async def test_an_unknown_number_is_refused(self, host: GitHost) -> None:
        assert await host.get(999) is None, "`get` answers None for an unknown number."
        calls: dict[str, Callable[[int], Awaitable[object]]] = {
            "comment": lambda number: host.comment(number, Comment("qa[bot]", "Hello")),
            "comments": host.comments,
            "files": host.files,
            "diff": host.diff,
            "merge": lambda number: host.merge(number, "0" * 40, "person"),
            "close": host.close,
        }
        for name, call in calls.items():
            assert await refusal_of(call(999)) == "unknown_pull_request", f"`{name}` must refuse it by name."
