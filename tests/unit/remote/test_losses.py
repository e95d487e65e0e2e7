"""Connections that break, hang or die."""

import sys
from contextlib import asynccontextmanager
from pathlib import Path

import anyio
import pytest
import support
from support.remote import PROJECT, Host, Network, background, fails, listening, until
from support.sandbox import working_bubblewrap

from brabo_adapters.contracts.repository import read
from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Network as SandboxNetwork
from brabo_core.ports.broker import SandboxSpec
from brabo_core.ports.runner import Command

pytestmark = pytest.mark.anyio

LONG = f"echo once >> runs; {START_CHILD}; wait"


def shell_on(host):
    """Its folders as the runner has them, and its commands as the host names them."""
    return Shell(None, host.grounds.work), lambda script: Command(script, host.work / "work tree", host.work / "home")


async def interrupted(call, shell, loss):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(fails, "runner_disconnected", call, InfraError)
        await shell.started()
        loss()


@asynccontextmanager
async def runner_process(host, sandbox):
    script = Path(support.__file__).with_name("remote_process.py")
    arguments = (host.url, PROJECT, host.ticket(), host.grounds.folder, host.grounds.home, sandbox)
    async with await anyio.open_process([sys.executable, "-P", script, *arguments], stderr=None) as process:
        try:
            await until(lambda: host.link.info)
            yield process
        finally:
            if process.returncode is None:
                process.kill()
    await until(lambda: not host.link.info)


@pytest.mark.parametrize("loss", ["cut", "freeze"])
async def test_a_command_that_loses_its_connection_is_ended_and_not_sent_again(tmp_path, loss):
    host = Host(tmp_path, ping_seconds=1)
    shell, command = shell_on(host)
    async with host.listening(), Network(host.port).relaying() as network, host.joined(url=network.url) as link:
        with shell.lifeline() as alive:
            await interrupted(link.runner.run(command(LONG)), shell, getattr(network, loss))
            await until(lambda: host.events == ["join", "leave", "join"])
            assert not alive()
        assert (await link.runner.run(command("cat runs"))).output == "once\n"
    assert "Dialling again" in host.statuses[1]


async def test_pings_keep_a_quiet_connection_and_a_long_command(tmp_path):
    host = Host(tmp_path, ping_seconds=1)
    _, command = shell_on(host)
    async with host.listening(), host.joined() as link:
        assert (await link.runner.run(command("sleep 4"))).exit_code == 0
        assert host.events == ["join"]


@pytest.mark.rule("RN-419")
async def test_a_dead_runner_does_not_keep_its_successor_out(tmp_path, monkeypatch):
    monkeypatch.setattr("brabo_adapters.remote.channel.MISSED_PINGS", 1000)
    host = Host(tmp_path, ping_seconds=1)
    async with host.listening(), Network(host.port).relaying() as network, host.joined(url=network.url) as link:
        network.freeze()
        async with background(lambda: host.serve(terminal=True)):
            await until(lambda: host.events == ["join", "leave", "join"])
            assert "pty" in link.info.capabilities


async def test_a_runner_whose_next_ticket_was_revoked_ends(host):
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(fails, "invalid_ticket", host.serve())
        await until(lambda: host.link.info)
        host.tickets.clear()
        await host.hub.disconnect(PROJECT)
        assert host.events == ["join", "leave"]


async def test_the_runner_waits_for_a_host_that_is_away(host):
    endpoint, away = host.endpoint(), []

    async def restarting(scope, receive, send):
        if host.events and len(away) < 2:
            away.append(await receive())
            return await send({"type": "websocket.close"})
        return await endpoint(scope, receive, send)

    async with listening(restarting) as port, host.joined(url=f"ws://127.0.0.1:{port}"):
        await host.hub.disconnect(PROJECT)
        await until(lambda: host.events == ["join", "leave", "join"])
    assert sum("No Brabo host answered" in status for status in host.statuses) == 2


async def test_a_killed_runner_takes_its_command_along_and_the_next_carries_on(host):
    await working_bubblewrap()
    link, (shell, command) = host.link, shell_on(host)
    spec = SandboxSpec("dev", "", SandboxNetwork.NONE, folders=(host.work / "work tree", host.work / "home"))
    async with runner_process(host, "bubblewrap") as process:
        await link.repository.open()
        await link.broker.start(spec)
        tree = (await link.repository.work_on("dev", "brabo/t1")).path
        await link.files.write(tree, "hello.txt", b"hello\n")
        with shell.lifeline() as alive:
            await interrupted(link.broker.run("dev", command(LONG)), shell, process.kill)
            await until(lambda: not alive())
    await fails("runner_offline", link.repository.advance_folder())

    async with runner_process(host, "local"):
        assert (await link.runner.run(Command("cat hello.txt", tree, host.work / "home"))).output == "hello\n"
        await link.repository.stage("dev")
        head = await link.repository.commit("dev", "Say hello", "dev[bot]")
        await link.git_host.push("brabo/t1", head)
        pull = await link.git_host.open("brabo/t1", "Say hello", "", "dev[bot]")
        merged = await link.git_host.merge(pull.number, head, "person")
        assert (await link.repository.advance_folder()).after == merged.merge_commit
    assert read(host.grounds.folder)["hello.txt"] == "hello\n"
    assert (shell.folder / "runs").read_text() == "once\n"
