import pytest
from support.sandbox import working_bubblewrap

from brabo_adapters.contracts.broker import BrokerContract


class TestBubblewrapBroker(BrokerContract):
    @pytest.fixture
    async def broker(self):
        return await working_bubblewrap()
