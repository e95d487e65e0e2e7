"""Each broken adapter is caught by the check that is named beside it."""

import inspect

import pytest
from attrs import evolve
from support.git import Project

from brabo_adapters.contracts import git as host_suite
from brabo_adapters.contracts import repository as repository_suite
from brabo_adapters.git.local_host import LocalGitHost
from brabo_adapters.git.repository import GitRepository

pytestmark = pytest.mark.anyio


class MergesTheLatestHead(LocalGitHost):
    async def merge(self, number, head, by):
        return await super().merge(number, (await self.get(number)).head, by)


class ForgetsFilesOnceMerged(LocalGitHost):
    async def files(self, number):
        return () if (await self.get(number)).merge_commit else await super().files(number)


class OpensAnotherEachTime(LocalGitHost):
    async def open(self, branch, title, body, author):
        for pull in await self.list():
            await self.close(pull.number)
        return await super().open(branch, title, body, author)


class StagesAgainAtCommit(GitRepository):
    async def commit(self, name, message, author):
        await self.stage(name)
        return await super().commit(name, message, author)


class LeavesOutSilently(GitRepository):
    async def stage(self, name):
        return evolve(await super().stage(name), left_out=())


class StartsAfreshEachTime(GitRepository):
    async def work_on(self, name, branch):
        await self.remove(name)
        return await super().work_on(name, branch)


class RunsGitInTheWorktree(GitRepository):
    async def stage(self, name):
        repository_suite.git(self._worktrees / name, "add", "--all")
        return await super().stage(name)


@pytest.mark.parametrize(
    ("adapter", "check"),
    [
        (MergesTheLatestHead, "test_only_the_reviewed_head_is_merged"),
        (ForgetsFilesOnceMerged, "test_files_and_diff_are_its_own_even_after_merging"),
        (OpensAnotherEachTime, "test_the_open_pull_request_of_a_branch_is_reused"),
    ],
)
async def test_a_broken_host_is_caught(adapter, check, tmp_path):
    project = await Project.adopting(tmp_path)
    with pytest.raises(AssertionError):
        await getattr(host_suite.GitHostContract(), check)(adapter(project.paths), project.commit_on)


@pytest.mark.parametrize(
    ("adapter", "check", "message"),
    [
        (StagesAgainAtCommit, "test_a_commit_holds_exactly_what_was_staged", "never scanned"),
        (LeavesOutSilently, "test_dependency_folders_are_left_out", "The agent is told"),
        (StartsAfreshEachTime, "test_uncommitted_work_survives_a_restart", "Keep the work"),
        (RunsGitInTheWorktree, "test_a_worktrees_git_folder_runs_nothing", "must not configure"),
    ],
)
async def test_a_broken_repository_is_caught(adapter, check, message, tmp_path):
    paths = (await Project.adopting(tmp_path)).paths
    fixtures = {"repository": adapter(paths), "make_repository": adapter, "paths": paths, "tmp_path": tmp_path}
    test = getattr(repository_suite.RepositoryContract(), check)
    with pytest.raises(AssertionError, match=message):
        await test(*(fixtures[name] for name in inspect.signature(test).parameters))
