"""One repository on one host, as its API shows it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from attrs import evolve, frozen

from brabo_adapters.hosts import patience, signature
from brabo_adapters.hosts.address import Access
from brabo_adapters.hosts.api import Api, Json
from brabo_adapters.hosts.dialect import Dialect, Posted
from brabo_core.errors import Refusal
from brabo_core.ports.git import Comment, PullRequest

_DECLINED = (400, 405, 406, 409, 422, 423)


@frozen
class Site:
    dialect: Dialect
    access: Access
    api: Api
    url: str

    @classmethod
    async def locate(cls, dialect: Dialect, access: Access) -> "Site":
        api = Api(access, {**dialect.headers, "Authorization": f"Bearer {access.token}"})
        return cls(dialect, access, api, await dialect.locate(access))

    async def check(self) -> None:
        repository = await self._repository()
        if repository.get("archived") or repository.get(self.dialect.pulls_enabled) is False:
            raise Refusal("git_host_refused", f"{self.access.address} is archived, or has pull requests turned off.")
        # The API tells what the account may do. Only the first step of a push tells what this token may.
        as_git = Api(self.access, {"Accept": "*/*", "Authorization": f"Basic {self.access.basic}"})
        await as_git.call("GET", f"{self.access.git_url}/info/refs", query={"service": "git-receive-pack"})

    async def find(self, number: int) -> Posted | None:
        reply = await self.api.call("GET", self._pull(number), accept=(404,))
        if reply.status == 404:
            await self._repository()  # it may be the repository that is missing
            return None
        with self._reading():
            return self.dialect.read_pull(reply.json)

    async def require(self, number: int) -> Posted:
        if (posted := await self.find(number)) is None:
            raise Refusal("unknown_pull_request", f"There is no pull request #{number}.")
        return posted

    async def all(self, query: Mapping[str, str]) -> list[Posted]:
        with self._reading():
            found = await self.api.pages(f"{self.url}/{self.dialect.pulls}", {**query, **self.dialect.page_size})
            # One that is opened meanwhile shifts the pages, and repeats another.
            by_number = {posted.pull.number: posted for posted in map(self.dialect.read_pull, found)}
            return [by_number[number] for number in sorted(by_number)]

    async def open(self, branch: str, trunk: str, title: str, body: str) -> Posted:
        """The host refuses a branch's second pull request, so asking first would only add a race."""
        request = self.dialect.opening(branch, trunk, title, body)
        reply = await self.api.call("POST", f"{self.url}/{self.dialect.pulls}", request, accept=_DECLINED)
        if reply.status not in _DECLINED:
            with self._reading():
                return self.dialect.read_pull(reply.json)
        for posted in await self.all(self.dialect.open_from(self.access, branch)):
            if (posted.pull.branch, posted.target, posted.from_fork) == (branch, trunk, False):
                return posted
        why = self.api.complaint(reply)
        raise Refusal("git_host_refused", f"{self.access.address} will not open a pull request from {branch}: {why}")

    async def close(self, number: int) -> None:
        method, request = self.dialect.closing
        await self.api.call(method, self._pull(number), request)

    async def comment(self, number: int, comment: Comment) -> None:
        request = {"body": signature.signed(comment.author, comment.text)}
        await self.api.call("POST", self._comments(number), request, repeatable=False)

    async def comments(self, posted: Posted) -> list[Comment]:
        """Anyone can type a signature, so only the account that opened the pull request is believed."""
        query: dict[str, str | int] = {**self.dialect.comment_order, **self.dialect.page_size}
        ours = None if posted.from_fork else posted.pull.author
        with self._reading():
            found = map(self.dialect.read_comment, await self.api.pages(self._comments(posted.pull.number), query))
            return [Comment(*(signature.unsigned(*each) if each[0] == ours else each)) for each in found if each]

    async def merge(self, number: int, head: str) -> tuple[str, bool]:
        """Why the host declined ("" if it did not), and whether it may soon answer otherwise."""
        request = self.dialect.merging(head, await self._repository())
        # The token was just accepted, so 401 and 403 are the branch's rules about who merges.
        declined = (401, 403, *_DECLINED)
        reply = await self.api.call(self.dialect.merge_method, f"{self._pull(number)}/merge", request, accept=declined)
        if reply.status not in declined:
            return "", True
        complaint, data = self.api.complaint(reply), (await self.api.call("GET", self._pull(number))).json
        with self._reading():
            why = self.access.quoted(f"{complaint} {self.dialect.why_blocked(data)}")
            return why, self.dialect.is_undecided(data, complaint)

    async def _repository(self) -> Json:
        with self._reading():
            repository = (await self.api.call("GET", self.url)).json
            return {**repository, "id": repository["id"]}

    def _pull(self, number: int) -> str:
        return f"{self.url}/{self.dialect.pulls}/{number:d}"

    def _comments(self, number: int) -> str:
        return f"{self.url}/{self.dialect.comments.format(number)}"

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (KeyError, TypeError, AttributeError):
            raise patience.unavailable(self.access, "the answer is not this kind of git host's") from None


def shown(posted: Posted) -> PullRequest:
    """With the bot as its author, and the text as the bot wrote it."""
    pull = posted.pull
    author, body = (pull.author, pull.body) if posted.from_fork else signature.unsigned(pull.author, pull.body)
    return evolve(pull, title=signature.plain(pull.title), author=author, body=body)
