import pytest
from support.sandbox import working_bubblewrap

from brabo_adapters.contracts.broker import BrokerContract
from brabo_adapters.contracts.broker_base import Host

pytest_plugins = ["support.docker"]


class TestBubblewrapBroker(BrokerContract):
    @pytest.fixture
    async def broker(self):
        return await working_bubblewrap()


class TestDockerBroker(BrokerContract):
    @pytest.fixture
    def broker(self, docker):
        return docker

    @pytest.fixture
    def image(self, python_image):
        return python_image

    @pytest.fixture
    def service_image(self, image):
        return image

    @pytest.fixture
    def host(self, dockerd):
        return Host(dockerd.gateway, dockerd.socket)
