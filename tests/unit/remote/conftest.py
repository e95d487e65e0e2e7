import pytest
from support.remote import Host


@pytest.fixture
async def host(tmp_path):
    async with Host(tmp_path).listening() as host:
        yield host
    assert not host.nominal.exists(), "the host's own names for the folders were used on a disk"


@pytest.fixture
async def link(host):
    async with host.joined() as link:
        yield link
