"""Services, ports and the app: each works where it is declared, and is refused by name where it is not."""

from collections.abc import Awaitable
from shlex import quote

import anyio
import pytest
from attrs import evolve

from brabo_adapters.contracts.broker_base import BrokerFixtures, Host
from brabo_adapters.contracts.runner import PATIENCE, START_CHILD, Shell
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import Broker, Network, PublishedPort, SandboxSpec, Service
from brabo_core.ports.runner import Command

PORT = 5432

SERVE = f"""
import os, socket
with open(os.environ["RECORD"], "a") as record:
    record.write(os.environ["WORD"])
server = socket.create_server(("", {PORT}))
while True:
    with server.accept()[0] as client:
        client.sendall(open(os.environ["RECORD"], "rb").read())
"""
"""Answers with the word of each start that its record has seen."""

_ASK = f"""
import socket, sys, time
for name in sys.argv[1:]:
    while (client := socket.socket()).connect_ex((name, {PORT})):
        time.sleep(0.05)
    print(client.recv(100).decode())
"""


async def _unsupported(attempt: Awaitable[object]) -> None:
    with pytest.raises(Refusal) as caught:
        await attempt
    assert caught.value.code == "unsupported", "what the capabilities lack is refused as unsupported"


class ServingChecks(BrokerFixtures):
    async def test_services(self, broker: Broker, spec: SandboxSpec, inside: Shell, service_image: str) -> None:
        service = Service("db", service_image, {"PROGRAM": SERVE, "RECORD": "/data/record", "WORD": "up"}, ("/data",))
        spec = evolve(spec, services=(service,))
        if not broker.capabilities.services:
            return await _unsupported(broker.start(spec))
        for when in ("the start", "a stop and a new start"):
            await broker.start(spec)
            result = await inside.run(f"python3 -c {quote(_ASK)} db localhost")
            assert result.output == "up\nup\n", f"a fresh service answers under its name and on localhost after {when}"
            assert list(await broker.names(spec.name)) == [spec.name], "a service is not a sandbox"
            await broker.stop(spec.name)
        return None

    async def test_the_app_is_served_on_loopback_only(
        self, broker: Broker, spec: SandboxSpec, inside: Shell, host: Host
    ) -> None:
        port = host.free_port()
        spec = evolve(spec, network=Network.EGRESS, ports=(PublishedPort(port, PORT),))
        if not broker.capabilities.ports:
            return await _unsupported(broker.start(spec))
        await broker.start(spec)
        for word, expected in (("old", "old"), ("new", "oldnew")):
            env = {"RECORD": "record", "WORD": word}
            app = Command(f"python3 -c {quote(SERVE)}", inside.folder, inside.home, 0.1, env)
            assert await broker.restart_app(spec.name, app) is None, "an app that still runs gives no code"
            await inside.run("true")  # whose end must not be the app's
            with anyio.move_on_after(PATIENCE):
                while not host.read(port):
                    await anyio.sleep(0.02)
            assert host.read(port) == expected, "the last app started must answer on the published port"
        assert not host.read(port, "127.0.0.2"), "the port is published on more than 127.0.0.1"
        await broker.stop(spec.name)
        assert not host.read(port), "the app outlived the sandbox"
        return None

    async def test_a_restart_ends_the_last_app(self, broker: Broker, spec: SandboxSpec, inside: Shell) -> None:
        def restart(script: str, watch: float) -> Awaitable[int | None]:
            return broker.restart_app(spec.name, Command(script, inside.folder, inside.home, watch))

        await broker.start(spec)
        if not broker.capabilities.ports:
            return await _unsupported(restart("true", 0))
        with inside.lifeline() as alive:
            await restart(f"trap 'sleep 0.2; touch warned' TERM; (trap '' TERM; {START_CHILD}); sleep 99 & wait", 0)
            await inside.started()
            assert await restart("exit 7", PATIENCE) == 7, "an app that exits while it is watched gives its code"
            assert (inside.folder / "warned").exists(), "the last app gets TERM first, and time to act on it"
            assert not alive(), "what ignores TERM must be killed"
        await broker.stop(spec.name)
        with pytest.raises(InfraError) as caught:
            await restart("true", 0)
        assert caught.value.code == "no_sandbox", "no app starts without its sandbox"
        return None
