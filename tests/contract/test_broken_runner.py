import os
import subprocess

import pytest
from attrs import evolve

from brabo_adapters.contracts.runner import RunnerContract, Shell
from brabo_adapters.runners.local import LocalRunner
from brabo_core.ports.runner import CommandResult

pytestmark = pytest.mark.anyio


async def drops_keys_by_name(command):
    innocent = {name: value for name, value in os.environ.items() if name.startswith("INNOCENT")}
    return await LocalRunner().run(evolve(command, env=innocent))


async def keeps_only_the_head(command):
    return await LocalRunner().run(evolve(command, script=f"({command.script}) | head -c 30000"))


async def leaves_children(command):
    log = command.folder / "log"
    with log.open("w") as output:
        code = subprocess.call(command.script, shell=True, cwd=command.folder, stdout=output)
    return CommandResult(code, log.read_text())


async def test_a_leaked_variable_is_caught(tmp_path, monkeypatch):
    with pytest.raises(AssertionError, match="allow-list"):
        await RunnerContract().test_the_hosts_keys_are_absent(Shell(drops_keys_by_name, tmp_path), monkeypatch)


async def test_a_lost_tail_is_caught(tmp_path):
    with pytest.raises(AssertionError, match="and the tail"):
        await RunnerContract().test_long_output_keeps_head_and_tail(Shell(keeps_only_the_head, tmp_path))


async def test_a_surviving_child_is_caught(tmp_path):
    with pytest.raises(AssertionError, match="outlived the command"):
        await RunnerContract().test_a_background_child_ends_with_the_command(Shell(leaves_children, tmp_path))
