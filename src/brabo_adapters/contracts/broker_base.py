"""The fixtures that the checks of a sandbox share."""

import socket
from collections.abc import AsyncIterator, Callable
from functools import partial
from pathlib import Path

import pytest
from attrs import frozen

from brabo_adapters.contracts.base import Contract
from brabo_adapters.contracts.runner import Shell
from brabo_core.ports.broker import Broker, Network, SandboxSpec
from brabo_core.ports.runner import Command, CommandResult


@frozen
class Host:
    """The machine that the sandboxes run on."""

    address: str = "127.0.0.1"
    """Where a sandbox with egress reaches it."""
    new_socket: Callable[[], socket.socket] = socket.socket

    def free_port(self) -> int:
        with self.new_socket() as probe:
            probe.bind(("127.0.0.1", 0))
            return int(probe.getsockname()[1])

    def read(self, port: int, address: str = "127.0.0.1") -> str:
        """What a server says first, or nothing."""
        with self.new_socket() as client:
            client.settimeout(5)
            try:
                client.connect((address, port))
                return client.recv(100).decode()
            except ConnectionError:
                return ""


class BrokerFixtures(Contract):
    @pytest.fixture
    def broker(self) -> Broker:
        self._missing("broker", "the adapter")

    @pytest.fixture
    def image(self) -> str:
        return ""

    @pytest.fixture
    def service_image(self) -> str:
        return ""

    @pytest.fixture
    def host(self) -> Host:
        return Host()

    @pytest.fixture
    def spec(self, image: str, tmp_path: Path) -> SandboxSpec:
        return SandboxSpec("contract", image, Network.NONE, folders=(tmp_path / "work tree", tmp_path / "homes"))

    @pytest.fixture
    async def inside(self, broker: Broker, spec: SandboxSpec, tmp_path: Path) -> AsyncIterator[Shell]:
        """For a check that starts the sandbox itself."""
        yield Shell(partial(broker.run, spec.name), tmp_path)
        await broker.remove(spec.name)

    @pytest.fixture
    def shell(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> Shell:
        async def run(command: Command) -> CommandResult:
            # Started late, so that it finds the variables and files that a check has planted.
            await broker.start(spec)
            return await inside.execute(command)

        return Shell(run, inside.base)
