"""Pull requests as records in the bare repository. The caller holds the "pulls" lock."""

from collections.abc import Iterator
from itertools import count

from attrs import asdict, evolve, frozen

from brabo_adapters.git import diffs
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.merging import merge
from brabo_core.errors import Refusal
from brabo_core.ports.git import Comment, PullRequest, PullRequestState


@frozen
class Pulls:
    bare: Bare

    def push(self, branch: str, commit: str) -> None:
        self.bare.require_task_branch(branch)
        self.bare.move(pushed(branch), self.bare.known_commit(commit))

    def open(self, branch: str, title: str, body: str, author: str) -> PullRequest:
        self.bare.require_task_branch(branch)
        if not (head := self.bare.git.resolve(pushed(branch))):
            raise Refusal("unknown_branch", f"{branch} has not been pushed; push it first.")
        pulls = list(self._saved())
        for pull in pulls:
            if pull.branch == branch and pull.state is PullRequestState.OPEN:
                return evolve(pull, head=head)
        return self._save(PullRequest(len(pulls) + 1, title, body, author, branch, head, PullRequestState.OPEN))

    def get(self, number: int) -> PullRequest | None:
        pull = self._load(number)
        return pull and self._with_pushed_head(pull)

    def all(self) -> list[PullRequest]:
        return [self._with_pushed_head(pull) for pull in self._saved()]

    def comment(self, number: int, comment: Comment) -> None:
        self.bare.write(f"comments/{number}", [asdict(each) for each in (*self.comments(number), comment)])

    def comments(self, number: int) -> list[Comment]:
        self._require(number)
        return [Comment(**record) for record in self.bare.read(f"comments/{number}") or ()]

    def span(self, number: int) -> tuple[str, str]:
        """The commits between which it differs: a merged one is compared with the trunk as it was then."""
        pull = self._require(number)
        trunk = f"{pull.merge_commit}^" if pull.merge_commit else self.bare.trunk_head()
        return diffs.fork_point(self.bare.git, trunk, pull.head), pull.head

    def merge(self, number: int, head: str, by: str) -> PullRequest:
        pull = self._require(number)
        if pull.state is PullRequestState.MERGED:
            return pull
        if pull.state is PullRequestState.CLOSED:
            raise Refusal("pull_request_closed", f"Pull request #{number} is closed; open a new one.")
        if pull.head != head:
            raise Refusal("head_changed", f"Pull request #{number} is now at {pull.head}; review that commit.")
        with self.bare.locked("trunk") as bare:
            name, trunk = bare.trunk(), bare.trunk_head()
            merged = merge(bare, head, trunk)
            merged.require_clean(number, name)
            message = f"Merge pull request #{number} from {pull.branch}\n\n{pull.title}"
            # Saved while still open, so that after a crash `_load` knows which commit to look for.
            parents = (trunk, _as_one_commit(bare, head, trunk))
            pull = self._save(evolve(pull, merge_commit=bare.commit(merged.tree, parents, message, by)))
            bare.move(f"refs/heads/{name}", pull.merge_commit, expected=trunk)
        return self._save(evolve(pull, state=PullRequestState.MERGED))

    def close(self, number: int) -> None:
        if (pull := self._require(number)).state is PullRequestState.OPEN:
            self._save(evolve(pull, state=PullRequestState.CLOSED))

    def _require(self, number: int) -> PullRequest:
        if (pull := self.get(number)) is None:
            raise Refusal("unknown_pull_request", f"There is no pull request #{number}.")
        return pull

    def _with_pushed_head(self, pull: PullRequest) -> PullRequest:
        if pull.state is not PullRequestState.OPEN:
            return pull
        return evolve(pull, head=self.bare.git.resolve(pushed(pull.branch)))

    def _saved(self) -> Iterator[PullRequest]:
        numbers = count(1)
        while pull := self._load(next(numbers)):
            yield pull

    def _load(self, number: int) -> PullRequest | None:
        if (record := self.bare.read(f"pulls/{number:d}")) is None:
            return None
        pull = PullRequest(**{**record, "state": PullRequestState(record["state"])})
        if pull.state is PullRequestState.OPEN and pull.merge_commit:
            if self.bare.git.is_ancestor(pull.merge_commit, self.bare.trunk_head()):
                return self._save(evolve(pull, state=PullRequestState.MERGED))
            return self._save(evolve(pull, merge_commit=""))
        return pull

    def _save(self, pull: PullRequest) -> PullRequest:
        self.bare.write(f"pulls/{pull.number}", asdict(pull))
        return pull


def _as_one_commit(bare: Bare, head: str, trunk: str) -> str:
    """The reviewed tree alone, so that no round that was rejected or unfinished enters the trunk's history."""
    base = diffs.fork_point(bare.git, trunk, head)
    shown = bare.git.run("show", "--no-patch", "--format=%P%n%T%n%an%n%B", head).output.decode(errors="replace")
    parents, tree, author, message = shown.split("\n", 3)
    return head if base in (parents, head) else bare.commit(tree, (base,), message, author)


def pushed(branch: str) -> str:
    """Apart from the branch itself, so that a commit is in a pull request only once it is pushed."""
    return f"refs/pushed/{branch}"
