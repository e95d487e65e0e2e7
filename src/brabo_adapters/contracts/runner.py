"""What every way of running a command must do. The checks need a POSIX shell and its usual utilities."""

import os
import tracemalloc
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import anyio
import pytest
from attrs import frozen

from brabo_adapters.contracts.base import Contract
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.runner import MAX_OUTPUT_BYTES, Command, CommandResult, Runner

PATIENCE = 20.0
"""Seconds after which a check gives up on something that should be immediate."""

START_CHILD = "exec 3<lifeline; cat <&3 & exec 3<&-; touch started"
"""Leaves a child that holds the output open, and lives until `Shell.lifeline` ends."""


@frozen
class Shell:
    """The adapter under test, with a working folder and a home."""

    execute: Callable[[Command], Awaitable[CommandResult]]
    base: Path

    def __attrs_post_init__(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    @property
    def folder(self) -> Path:
        return self.base / "work tree"

    @property
    def home(self) -> Path:
        return self.base / "homes" / "project"

    async def run(self, script: str, timeout: float = PATIENCE, **options: Any) -> CommandResult:
        return await self.execute(Command(script, self.folder, self.home, timeout, **options))

    async def started(self) -> None:
        with anyio.fail_after(PATIENCE):
            while not (self.folder / "started").exists():
                await anyio.sleep(0.01)

    @contextmanager
    def lifeline(self) -> Iterator[Callable[[], bool]]:
        """Gives a test of whether any process still has the FIFO `lifeline` open, in whatever namespace."""
        path = self.folder / "lifeline"
        os.mkfifo(path)
        reader = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
        writer = os.open(path, os.O_WRONLY)
        os.close(reader)

        def alive() -> bool:
            try:
                return bool(os.write(writer, b"."))
            except BrokenPipeError:
                return False

        try:
            yield alive
        finally:
            os.close(writer)
            path.unlink()


class CommandChecks(Contract):
    """Shared by runners and brokers, whose suites provide `shell`."""

    async def test_exit_code_and_both_streams(self, shell: Shell) -> None:
        result = await shell.run("echo out; echo err >&2; echo again; exit 3")
        assert result == CommandResult(3, "out\nerr\nagain\n"), "expected the code, and both streams in order"

    async def test_a_failing_command_is_a_result(self, shell: Shell) -> None:
        for script, code in (("no-such-program", 127), ("--version", 127), ("kill -9 $$", 137), ("false", 1)):
            result = await shell.run(script)
            assert result.exit_code == code, f"{script!r} ran, so it must give the code that a shell would"

    async def test_runs_in_its_folder_with_its_home(self, shell: Shell) -> None:
        result = await shell.run('echo one > made; echo two > "$HOME/cache"')
        assert result == CommandResult(0, ""), "the folder and the home must be writable, and the home created"
        assert (shell.folder / "made").read_text() == "one\n", "a relative path is in Command.folder"
        assert (shell.home / "cache").read_text() == "two\n", "HOME must be Command.home"

    async def test_files_written_belong_to_the_user(self, shell: Shell) -> None:
        await shell.run("touch made")
        assert (shell.folder / "made").stat().st_uid == os.getuid(), "Brabo must be able to commit and remove it"

    async def test_added_variables_arrive_as_text(self, shell: Shell) -> None:
        value = "a 'b' \"c\" $(d)\né"
        result = await shell.run('printf %s "$ADDED"', env={"ADDED": value})
        assert result.output == value, "Command.env must reach the command unchanged"

    async def test_the_hosts_keys_are_absent(self, shell: Shell, monkeypatch: pytest.MonkeyPatch) -> None:
        monkeypatch.setenv("SOME_VENDOR_API_KEY", "canary-1")
        monkeypatch.setenv("INNOCENT_NAME", "canary-2")
        monkeypatch.setenv("PIP_INDEX_URL", "https://user:canary-3@index.invalid/simple")
        result = await shell.run("env")
        assert "PATH=" in result.output, "a command needs a PATH"
        leaked = "canary" in result.output  # apart, so that a failure does not print the environment
        assert not leaked, "a key can have any name, so pass an allow-list of the host's variables"

    async def test_nothing_waits_for_a_person(self, shell: Shell) -> None:
        result = await shell.run('cat; read line; (: </dev/tty) 2>/dev/null || echo "no tty" | ${PAGER:-cat}')
        assert result == CommandResult(0, "no tty\n"), "input must be empty, with no terminal and no pager"

    async def test_output_that_is_not_text_is_kept(self, shell: Shell) -> None:
        result = await shell.run(r"printf 'a\377b'")
        assert result.output == "a\ufffdb", "bytes that are not UTF-8 must be replaced, not raised"

    async def test_output_at_the_limit_is_whole(self, shell: Shell) -> None:
        text = "x" + "é" * (MAX_OUTPUT_BYTES // 2 - 1) + "x"
        (shell.folder / "text").write_bytes(text.encode())
        assert (await shell.run("cat text")).output == text, "only output past MAX_OUTPUT_BYTES is cut"

    async def test_long_output_keeps_head_and_tail(self, shell: Shell) -> None:
        data = f"first{'€' * MAX_OUTPUT_BYTES}final".encode()
        (shell.folder / "text").write_bytes(data)
        lines = (await shell.run("cat text")).output.split("\n")
        assert len(lines) == 3, "expected the head, one line about the cut, and the tail"
        head, note, tail = lines
        assert (head.rstrip("€"), tail.lstrip("€")) == ("first", "final"), "cut between characters"
        kept = len((head + tail).encode())
        assert kept <= MAX_OUTPUT_BYTES, "at most MAX_OUTPUT_BYTES are kept"
        assert str(kept) in note and str(len(data)) in note, "the line must give the kept and the whole size"

    async def test_a_gigabyte_of_output_takes_constant_memory(self, shell: Shell) -> None:
        tracemalloc.start()
        try:
            result = await shell.run("head -c 1000000000 /dev/zero; echo end", timeout=10 * PATIENCE)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
        assert result.output.endswith("end\n"), "the command must run to its end, however much it prints"
        assert peak < 50_000_000, "drop the middle as it arrives"

    async def test_a_timeout_ends_the_children(self, shell: Shell) -> None:
        with shell.lifeline() as alive:
            result = await shell.run(f"trap '' TERM; {START_CHILD}; echo so far; wait", timeout=1)
            assert result == CommandResult(None, "so far\n"), "a timeout gives no code, and the output so far"
            assert not alive(), "a child outlived the timeout"

    async def test_cancellation_ends_the_children(self, shell: Shell) -> None:
        with shell.lifeline() as alive:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(shell.run, f"{START_CHILD}; wait")
                await shell.started()
                tasks.cancel_scope.cancel()
            assert not alive(), "a child outlived the cancellation"

    async def test_a_background_child_ends_with_the_command(self, shell: Shell) -> None:
        with shell.lifeline() as alive:
            result = await shell.run(f"{START_CHILD}; echo done")
            assert result == CommandResult(0, "done\n"), "wait for the command, not for its output to close"
            assert not alive(), "a child outlived the command"

    async def test_a_command_may_kill_its_own_group(self, shell: Shell) -> None:
        for name, code in (("TERM", 143), ("KILL", 137)):
            with shell.lifeline() as alive:
                result = await shell.run(f"(trap '' TERM; {START_CHILD}); kill -s {name} 0")
                assert result.exit_code == code, "scripts clean up with `kill 0`, and that is a result"
                assert not alive(), "a child outlived the command"

    async def test_commands_run_side_by_side(self, shell: Shell) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(shell.run, "touch started; until [ -e go ]; do sleep 0.01; done; touch met")
            await shell.started()
            await shell.run("touch go")
        assert (shell.folder / "met").exists(), "one command must neither wait for another nor end it"

    async def test_a_script_that_cannot_be_passed_is_refused(self, shell: Shell) -> None:
        for script in ("touch ran; echo \0", "touch ran; echo \ud800", "touch ran; : " + "x" * 5_000_000):
            with pytest.raises(Refusal):
                await shell.run(script)
        assert not (shell.folder / "ran").exists(), "no part of a refused script may run"

    async def test_a_missing_folder_is_an_infrastructure_failure(self, shell: Shell) -> None:
        with pytest.raises(InfraError):
            await shell.execute(Command("true", shell.folder / "missing", shell.home))


class RunnerContract(CommandChecks):
    """Subclass it and define a `runner` fixture that gives your `Runner`."""

    @pytest.fixture
    def runner(self) -> Runner:
        self._missing("runner", "the adapter")

    @pytest.fixture
    def shell(self, runner: Runner, tmp_path: Path) -> Shell:
        return Shell(runner.run, tmp_path)
