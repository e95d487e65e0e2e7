import pytest
from attrs import evolve
from support.sandbox import working_bubblewrap

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.contracts.broker import BrokerContract
from brabo_adapters.contracts.broker_base import Host
from brabo_adapters.contracts.runner import Shell
from brabo_adapters.runners.local import LocalRunner
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Network, SandboxSpec

pytestmark = pytest.mark.anyio

SPEC = SandboxSpec("broken", "", Network.NONE)


class FallsBackToTheHost(BubblewrapBroker):
    async def run(self, project, command):
        try:
            return await super().run(project, command)
        except InfraError:
            return await LocalRunner().run(command)


class HidesNothing(BubblewrapBroker):
    async def start(self, spec):
        await super().start(evolve(spec, hidden=()))


@pytest.fixture
def host(tmp_path):
    return Shell(LocalRunner().run, tmp_path)


@pytest.mark.parametrize(
    ("check", "complaint"),
    [
        ("test_other_worktrees_are_unseen", "next to its own"),
        ("test_only_the_folder_and_the_home_are_written", "wrote on the host"),
    ],
)
async def test_no_isolation_is_caught(host, check, complaint):
    with pytest.raises(AssertionError, match=complaint):
        await getattr(BrokerContract(), check)(host)


async def test_an_open_network_is_caught(host):
    with pytest.raises(AssertionError, match="reached a server on the host"):
        await BrokerContract().test_network_none_reaches_only_its_own_servers(host, Host())


async def test_a_visible_home_is_caught(host, monkeypatch):
    with pytest.raises(AssertionError, match="home folder"):
        await BrokerContract().test_the_home_folder_is_unseen(host, monkeypatch)


async def test_falling_back_to_the_host_is_caught(host):
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        await BrokerContract().test_no_sandbox_means_no_command(FallsBackToTheHost(), SPEC, host)


async def test_visible_state_is_caught(host):
    await working_bubblewrap()
    with pytest.raises(AssertionError, match="hidden holds"):
        await BrokerContract().test_hidden_folders_are_unseen(HidesNothing(), SPEC, host)
