"""The ports' own suites, through a runner.

The suites look at the disk, so here the host's paths are symlinks to the runner's: they differ, and show the same.
"""

import pytest
from support.remote import PROJECT, Host
from support.sandbox import working_bubblewrap

from brabo_adapters.contracts.broker import BrokerContract
from brabo_adapters.contracts.files import FilesContract
from brabo_adapters.contracts.git import GitHostContract
from brabo_adapters.contracts.repository import RepositoryContract, commit_as_person, deliver
from brabo_adapters.contracts.runner import RunnerContract
from brabo_adapters.remote import grounds
from brabo_core.ports.broker import Network, SandboxSpec
from brabo_core.ports.repository import RepositoryPaths


@pytest.fixture
async def hosting(tmp_path_factory):
    async with Host(tmp_path_factory.mktemp("remote")).listening() as host:
        host.grounds.work.mkdir(parents=True)
        host.nominal.mkdir()
        host.work.symlink_to(host.grounds.work)
        yield host


@pytest.fixture
def tmp_path(hosting):
    return hosting.work


@pytest.fixture
async def link(hosting):
    async with hosting.joined() as link:
        yield link


class TestRemoteRunner(RunnerContract):
    @pytest.fixture
    def runner(self, link):
        return link.runner


class TestRemoteBroker(BrokerContract):
    @pytest.fixture
    def spec(self, image, tmp_path, monkeypatch):
        # A runner serves only the layout that Brabo uses, and one check makes a folder under `new`.
        monkeypatch.setattr(grounds, "_SHELVES", (*grounds._SHELVES, "new"))
        folders = (tmp_path / "work tree", tmp_path / "homes" / "project")
        return SandboxSpec("contract", image, Network.NONE, folders=folders)

    @pytest.fixture
    async def broker(self, hosting):
        async with hosting.joined(broker=await working_bubblewrap()) as link:
            yield link.broker


class TestRemoteFiles(FilesContract):
    @pytest.fixture
    def files(self, link):
        return link.files


class TestRemoteRepository(RepositoryContract):
    @pytest.fixture
    def paths(self, hosting):
        return RepositoryPaths(hosting.grounds.folder, hosting.grounds.repository.bare, hosting.work / "trees")

    @pytest.fixture
    def make_repository(self, hosting, link):
        return lambda paths: hosting.hub.link(PROJECT, paths.folder, paths.worktrees.parent).repository


class TestRemoteGitHost(GitHostContract):
    @pytest.fixture
    async def host(self, hosting, link):
        commit_as_person(hosting.grounds.folder, {"app.txt": "start\n"})
        await link.repository.open()
        return link.git_host

    @pytest.fixture
    def commit_on(self, link):
        return lambda branch, files: deliver(link.repository, files, branch)
