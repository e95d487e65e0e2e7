"""A project on disk, on real git."""

import pytest

from brabo_adapters.contracts.repository import commit_as_person, deliver, git
from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository
from brabo_core.errors import Refusal
from brabo_core.ports.repository import RepositoryPaths


class Project:
    def __init__(self, root, folder=None):
        self.root = root
        self.folder = folder or root / "app"
        self.paths = RepositoryPaths(self.folder, root / "state" / "app.git", root / "worktrees")
        self.repository = GitRepository(self.paths)
        self.host = LocalGitHost(self.paths)

    @classmethod
    async def adopting(cls, root, files=None):
        project = cls(root)
        commit_as_person(project.folder, files or {"app.txt": "start\n"})
        await project.repository.open()
        return project

    def bare(self, *arguments):
        return git(self.paths.bare, *arguments)

    def person(self, *arguments):
        return git(self.folder, *arguments)

    async def worktree(self, branch="brabo/t1"):
        return (await self.repository.work_on("dev", branch)).path

    async def commit(self):
        await self.repository.stage("dev")
        return await self.repository.commit("dev", "By the agent", "dev[bot]")

    async def commit_on(self, branch, files):
        return await deliver(self.repository, files, branch)

    async def propose(self, files, branch="brabo/t1"):
        await self.host.push(branch, await self.commit_on(branch, files))
        return await self.host.open(branch, "A change", "", "dev[bot]")

    async def land(self, files, branch="brabo/landed"):
        pull = await self.propose(files, branch)
        return await self.host.merge(pull.number, pull.head, "person")


async def refused(code, call):
    with pytest.raises(Refusal) as caught:
        await call
    assert caught.value.code == code
    assert "\n" not in caught.value.message
    return caught.value.message
