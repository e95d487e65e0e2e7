import os

import anyio
import pytest
from support.remote import PROJECT, fails, until

from brabo_adapters.remote import terminals

pytestmark = [pytest.mark.anyio, pytest.mark.rule("RN-420")]


@pytest.fixture
async def link(host, monkeypatch):
    monkeypatch.setenv("SHELL", "/bin/sh")
    monkeypatch.setenv("SOME_API_KEY", "canary")
    async with host.joined(terminal=True) as link:
        await link.create_workspace(host.folder)
        yield link


async def ask(terminal, line):
    """What the line printed."""
    await terminal.write(f"echo '<''<'$({line})'>''>'\n".encode())
    return (await read_until(terminal, b">>")).partition(b"<<")[2].partition(b">>")[0].decode()


async def read_until(terminal, mark):
    output = b""
    with anyio.fail_after(20):
        while mark not in output:
            data = await terminal.read()
            assert data, output
            output += data
    return output


def alive(pid):
    try:
        os.kill(int(pid), 0)
    except ProcessLookupError:
        return False
    return True


async def test_a_shell_in_the_folder_with_its_size_and_no_keys(host, link):
    terminal = await link.open_terminal(100, 30)
    assert await ask(terminal, "pwd; stty size; echo $SOME_API_KEY") == f"{host.grounds.folder} 30 100"
    await terminal.resize(120, 40)
    assert await ask(terminal, "stty size") == "40 120"
    await fails("invalid_size", terminal.resize(0, 70_000))


async def test_ctrl_c_reaches_the_command_and_exit_ends_the_output(link):
    terminal = await link.open_terminal()
    await terminal.write(b"sh -c 'echo be''gun; exec sleep 600'\n")
    await read_until(terminal, b"begun")
    await terminal.write(b"\x03")
    await read_until(terminal, b"^C")
    await terminal.write(b"echo go''ne; exit\n")
    await read_until(terminal, b"gone")
    with anyio.fail_after(20):
        while await terminal.read():
            pass
    await fails("terminal_ended", terminal.write(b"x"))
    await terminal.close()


async def test_cancelled_reads_lose_nothing(link):
    terminal, output = await link.open_terminal(), b""
    await terminal.write(b"seq 20000; echo do''ne\n")
    with anyio.fail_after(20):
        while b"done" not in output:
            with anyio.move_on_after(0.0002):
                output += await terminal.read()
            if b"done" not in output:
                output += await terminal.read()
    assert b"".join(b"%d\r\n" % number for number in range(1, 20001)) in output


async def test_closing_ends_a_shell_that_ignores_the_hang_up_and_wakes_its_reader(link):
    terminal = await link.open_terminal()
    pid = await ask(terminal, "echo $$")
    await terminal.write(b"trap '' HUP; echo de''af; exec sleep 600\n")
    await read_until(terminal, b"deaf\r\n")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(terminal.read)
        await anyio.wait_all_tasks_blocked()
        await terminal.close()
    assert not alive(pid) and await terminal.read() == b""


async def test_a_terminal_ends_with_its_connection(host, link):
    terminal = await link.open_terminal()
    pid = await ask(terminal, "echo $$")
    await host.hub.disconnect(PROJECT)
    await terminal.close()
    await until(lambda: link.info)
    assert not alive(pid)
    await fails("terminal_ended", terminal.write(b"x"))


async def test_there_is_a_limit_to_terminals(link, monkeypatch):
    monkeypatch.setattr(terminals, "MAX_TERMINALS", 1)
    first = await link.open_terminal()
    await fails("too_many_terminals", link.open_terminal())
    await first.close()
    assert await ask(await link.open_terminal(), "echo again") == "again"
