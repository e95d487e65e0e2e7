"""One session across real processes, on SQLite, with real signals."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support.agent import PATIENCE, FaultServer, results_in, serving, text

from brabo_app.testing import ModelServer, Say, call

PROGRAM = Path(__file__).parents[1] / "support/agent_process.py"


@pytest.fixture
def start(tmp_path):
    started = []

    def start(server, *actions):
        command = [sys.executable, "-P", PROGRAM, server.url, tmp_path, *actions]
        started.append(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def finish(process, status=0):
    output, _ = process.communicate(timeout=PATIENCE * 3)
    assert process.returncode == status
    return output.splitlines()


def test_after_a_kill_inside_a_tool_no_effect_is_repeated(start, tmp_path):
    with serving(Say(*(call("send", what=what) for what in ("first", "fatal", "last"))), "checked") as server:
        finish(start(server, "go"), -signal.SIGKILL)
        assert finish(start(server, "resume", "resume")) == ["checked", "checked"]
    assert (tmp_path / "effects").read_text().split() == ["first", "fatal"]
    done, unknown, skipped = results_in(server.requests[1])
    assert (done, unknown[:22], skipped[:7]) == ("sent first", "The outcome is unknown", "Not run")


def test_an_approval_survives_restarts_and_is_spent_by_its_one_attempt(start, tmp_path):
    with serving(call("pay", what="fatal"), call("pay", what="fatal")) as server:
        assert finish(start(server, "go")) == ["pending pay"]
        finish(start(server, "approve"))
        assert not (tmp_path / "effects").exists()
        finish(start(server, "resume"), -signal.SIGKILL)
        assert finish(start(server, "resume")) == ["pending pay"]
    assert (tmp_path / "effects").read_text().split() == ["fatal"]
    assert "unknown" in results_in(server.requests[1])[0]


@pytest.mark.parametrize("stop", [signal.SIGKILL, signal.SIGINT])
def test_a_run_stopped_mid_stream_is_resumed_elsewhere(start, stop):
    with FaultServer(text("Half", "hang"), text("Whole")) as server:
        process = start(server, "go")
        assert server.hanging.wait(PATIENCE * 3)
        process.send_signal(stop)
        finish(process, -stop)
        assert finish(start(server, "resume")) == ["Whole"]
    assert server.requests[1] == server.requests[0]


def test_processes_on_one_session_never_interleave(start):
    def respond(request):
        last = request["messages"][-1]
        return call("send", what=last["content"]) if last["role"] == "user" else last["content"]

    with ModelServer(respond) as server:
        processes = {name: start(server, *[name] * 5) for name in "abc"}
        for name, process in processes.items():
            assert finish(process) == [f"sent {name}"] * 5
    last = server.requests[-1]["messages"]
    assert [message["role"] for message in last] == (["user", "assistant", "tool", "assistant"] * 15)[:-1]
    assert all(request["messages"] == last[: len(request["messages"])] for request in server.requests)


def test_run_sync_without_with_survives_a_fork_and_lets_the_process_exit():
    code = """
import os, signal
from brabo_app import Agent
from brabo_app.testing import ScriptedModel

agent = Agent(ScriptedModel(["parent", "child"]))
print(agent.run_sync("go").text, flush=True)
if os.fork():
    os.wait()
else:
    signal.alarm(20)
    print(agent.run_sync("go").text, flush=True)
    os._exit(0)
"""
    said = subprocess.check_output([sys.executable, "-c", code], text=True, timeout=PATIENCE * 3)
    assert said.split() == ["parent", "child"]
