"""The `GitHost` port on a server. Pull requests go through its API; commits and diffs through git."""

from collections.abc import Callable, Sequence
from typing import ClassVar, TypeVar

from brabo_adapters.git import diffs
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.folder import Folder
from brabo_adapters.git.process import in_thread, printable
from brabo_adapters.hosts import address, patience, signature
from brabo_adapters.hosts.dialect import Dialect, Posted
from brabo_adapters.hosts.mirror import Mirror
from brabo_adapters.hosts.site import Site, shown
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.git import Comment, PullRequest, PullRequestState, Remote
from brabo_core.ports.repository import RepositoryPaths

T = TypeVar("T")


class RemoteHost:
    """Safe to share between tasks, with nothing to close. docs/git-hosts.md lists its refusals."""

    dialect: ClassVar[Dialect]

    def __init__(self, paths: RepositoryPaths, remote: Remote) -> None:
        self._paths, self._remote = paths, remote
        self._located: Site | None = None

    @property
    def remote(self) -> bool:
        return True

    async def check(self) -> None:
        await (await self._site()).check()

    async def follow_trunk(self) -> str:
        return await self._git(Mirror.follow_trunk)

    async def push(self, branch: str, commit: str) -> None:
        await self._git(lambda mirror: mirror.push(branch, commit))

    async def open(self, branch: str, title: str, body: str, author: str) -> PullRequest:
        await self._git(lambda mirror: mirror.require_pushed(branch))
        site, trunk = await self._site(), await in_thread(self._bare.trunk)
        return shown(
            await site.open(branch, trunk, signature.title_of(title) or branch, signature.signed(author, body))
        )

    async def get(self, number: int) -> PullRequest | None:
        posted = await (await self._site()).find(number)
        return shown(posted) if posted else None

    async def list(self) -> Sequence[PullRequest]:
        return [shown(posted) for posted in await (await self._site()).all({"state": "all"})]

    async def comment(self, number: int, comment: Comment) -> None:
        site = await self._site()
        await site.require(number)  # the number could be an issue's
        await site.comment(number, comment)

    async def comments(self, number: int) -> Sequence[Comment]:
        site = await self._site()
        return await site.comments(await site.require(number))

    async def files(self, number: int) -> Sequence[str]:
        span = await self._span(number)
        return tuple(map(printable, await in_thread(lambda: diffs.changed_files(self._bare.git, *span))))

    async def diff(self, number: int) -> str:
        span = await self._span(number)
        return (await in_thread(lambda: diffs.patch(self._bare.git, *span))).decode(errors="replace")

    async def merge(self, number: int, head: str, by: str) -> PullRequest:
        """The host records the token's account as the one who merged."""
        site, wait = await self._site(), patience.Wait()
        why, undecided = "", True
        while (posted := await site.require(number)).pull.state is not PullRequestState.MERGED:
            await self._require_mergeable(posted, head, declined=bool(why))
            if not undecided:
                raise Refusal("protected_branch", f"The rules of {posted.target} refuse pull request #{number}: {why}")
            if posted.pull.head == head:
                why, undecided = await site.merge(number, head)
            if undecided and not await wait.to_settle():
                raise patience.unavailable(site.access, f"#{number} is still being checked; merge it later. {why}")
        await self.follow_trunk()
        return shown(posted)

    async def close(self, number: int) -> None:
        site = await self._site()
        if (await site.require(number)).pull.state is PullRequestState.OPEN:
            await site.close(number)

    async def _require_mergeable(self, posted: Posted, head: str, *, declined: bool) -> None:
        pull, trunk = posted.pull, await in_thread(self._bare.trunk)
        if pull.state is PullRequestState.CLOSED:
            raise Refusal("pull_request_closed", f"Pull request #{pull.number} is closed; open a new one.")
        if posted.target != trunk:
            raise Refusal("target_changed", f"Pull request #{pull.number} is no longer aimed at {trunk}; aim it back.")
        # The API can lag behind a push, so the branch itself has the last word.
        if pull.head != head and await self._git(lambda mirror: mirror.head_of(pull.branch)) != head:
            raise Refusal("head_changed", f"Pull request #{pull.number} is now at {pull.head}; review that commit.")
        if declined:  # hosts give one answer for a conflict and for a rule, so git is asked
            reference = self.dialect.head_reference.format(pull.number)
            (await self._git(lambda mirror: mirror.trial_merge(head, reference))).require_clean(pull.number, trunk)

    async def _span(self, number: int) -> tuple[str, str]:
        posted, reference = await (await self._site()).require(number), self.dialect.head_reference.format(number)
        return await self._git(lambda mirror: mirror.span(posted.pull, reference, posted.base))

    async def _git(self, operation: Callable[[Mirror], T]) -> T:
        mirror, wait = Mirror(self._bare, self._paths.folder.absolute(), (await self._site()).access), patience.Wait()
        while True:
            try:
                return await in_thread(lambda: operation(mirror))
            except InfraError as error:
                if error.code == "git_host_rate_limit" and await wait.for_rate_limit(patience.UNSTATED_LIMIT_SECONDS):
                    continue
                if error.code != "git_host_unavailable" or not await wait.after_failure():
                    raise

    async def _site(self) -> Site:
        if self._located is None:
            where = await in_thread(self._address)
            token = address.token_from(self._remote.token, self.dialect.token_variables)
            self._located = await Site.locate(self.dialect, address.Access(where, self.dialect.git_user, token))
        return self._located

    def _address(self) -> address.Address:
        if self._remote.url:
            return address.named(self._remote.url)
        folder = Folder(self._paths.folder.absolute(), self._bare)
        origin = folder.settings().get("remote.origin.url", "") if folder.is_repository else ""
        return address.of_origin(origin, self.dialect.public_hosts)

    @property
    def _bare(self) -> Bare:
        return Bare(self._paths.bare.absolute())
