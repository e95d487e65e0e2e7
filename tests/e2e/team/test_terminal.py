"""`brabo run` at a real terminal."""

import os
import pty
import re
import select
import subprocess

import pytest
from support.team import passing_test, rule, work

from brabo_app.testing import Say, call


class Terminal:
    def __init__(self, command):
        self._master, slave = pty.openpty()
        environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
        self.process = subprocess.Popen(command, stdin=slave, stdout=slave, stderr=slave, env=environment)
        os.close(slave)
        self._unread = ""

    def until(self, text):
        while text not in (plain := re.sub(r"\x1b\[[0-9;?]*[a-zA-Z]", "", self._unread)):
            assert select.select([self._master], [], [], 60)[0], f"no {text!r} in:\n{plain}"
            self._unread += os.read(self._master, 65536).decode(errors="replace")
        seen, _, self._unread = plain.partition(text)
        return seen

    def reply(self, prompt, line):
        seen = self.until(prompt)
        os.write(self._master, f"{line}\n".encode())
        return seen

    def close(self):
        self.process.kill()
        self.process.wait()
        os.close(self._master)


@pytest.fixture
def terminal(team):
    opened = []
    yield lambda: opened.append(Terminal(team.command(*team.run_arguments()))) or opened[-1]
    for each in opened:
        each.close()


def test_the_person_is_prompted_from_the_question_to_the_merge(team, terminal):
    team.permit(ask=["Terminal(sleep)"])
    question = call("declare_open_question", question="From zero?", suggestion="From one.")
    team.says["creative"] = [Say(rule("Counted"), question), Say("I have one question.")]
    team.says["dev T1"] = work(passing_test("T1"), call("terminal", command="sleep 1"))
    person = terminal()

    seen = person.reply("Enter accepts the suggestion): ", "")
    assert "I have one question." in seen and "From zero?" in seen
    assert "R1 Counted" in person.reply("[y]es, [c]hange, [l]ater: ", "y")
    assert "Ceiling" in person.reply("[y]es, [n]o, [l]ater: ", "")
    person.reply("[y]es, [n]o, [l]ater: ", "y")
    assert "sleep 1" in person.reply("[y]es, [n]o, [l]ater: ", "y")
    seen = person.reply("[c]ancel it, [l]ater: ", "r")
    assert "+import unittest" in seen and "QA approved" in seen
    assert re.search(r"dev-core +writing T1", seen) and "tokens" in seen, "the board shows agents and spend"
    person.reply("What should change: ", "Another name.")
    person.reply("[c]ancel it, [l]ater: ", "m")
    person.until("Done: 1 of 1 tasks")

    assert person.process.wait(60) == 0 and (team.folder / "test_t1.py").exists()
    assert "Another name." in team.told("dev T1")[-1]


def test_putting_everything_off_exits_3(terminal):
    person = terminal()
    person.reply("[l]ater: ", "l")
    person.until("brabo approve ready")
    assert person.process.wait(60) == 3


def test_a_prompt_gives_way_to_a_decision_made_elsewhere(team, terminal):
    person = terminal()
    person.until("[l]ater: ")
    assert team.cli("approve", "ready").returncode == 0
    person.until("decided elsewhere")
    person.until("Ceiling")
