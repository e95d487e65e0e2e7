"""The `brabo` command with no terminal."""

import json
import os
import re
import shutil
import subprocess
import sys
import urllib.request

import pytest
from support.team import BRIEF, MODEL, rule

from brabo_app.testing import Say, call


def brabo(*arguments, **options):
    return subprocess.run([sys.executable, "-m", "brabo_app", *arguments], capture_output=True, text=True, **options)


def test_the_whole_path_by_commands(team):
    team.says["creative"] = [Say(rule("Counted"), call("declare_open_question", question="From zero?")), Say("Asked.")]

    def step(*arguments, exits=0):
        done = team.cli(*arguments)
        assert (done.returncode, done.stderr) == (exits, ""), done.stdout
        return done.stdout

    first = step(*team.run_arguments(), exits=3)
    assert "Asked." in first and f'brabo answer Q1 "TEXT" --dir {team.folder}' in first
    step("answer", "Q1", "Yes")
    assert "brabo approve ready" in step("run", exits=3), "the model and its address are remembered"
    step("approve", "ready")
    assert "Tests: python3 -m unittest discover" in step("run", exits=3)
    (plan,) = json.loads(step("inbox", "--json"))
    assert "S1 Count [draft; covers R1]\n      - It counts\n    T1 Task 1 [todo]" in step("backlog")
    step("deny", plan["id"], "Think again.")
    step("run", exits=3)
    step("approve")
    assert "brabo merge T1" in step("run", exits=3)
    assert "+import unittest" in step("diff", "1")
    step("reject", "T1", "Once more.")
    step("run", exits=3)
    assert "awaits your merge" in step("status")
    assert "Merged T1" in step("merge", "--all")
    assert "Done: 1 of 1 tasks" in step("run")

    assert json.loads(step("status", "--json"))["outcome"] == "done"
    assert json.loads(step("cost", "--json"))["total"]["calls"] == len(team.server.requests)
    assert re.search(r"dev-core +4 ", step("cost"))
    events = [json.loads(line) for line in step("log", "--json").splitlines()]
    assert [(event["session"], event["seq"]) for event in events] == [("s1", n + 1) for n in range(len(events))]
    assert len(step("log", "--type", "pr.opened").splitlines()) == 2


def test_a_failure_exits_1_and_cancel_drops_the_task(team):
    team.says["dev T1"] = [lambda _: 1 / 0]
    failed = team.cli(*team.run_arguments(), "--auto")
    assert failed.returncode == 1 and "origin infra" in failed.stdout

    assert team.cli("cancel", "T1").returncode == 0
    assert team.cli("run").returncode == 0


@pytest.mark.parametrize("saved", [b"Contar p\xc3\xa3es.\nTodos.", b"\xef\xbb\xbfContar p\xc3\xa3es.\r\nTodos.\r\n"])
def test_the_brief_may_be_a_file_as_people_save_it(team, tmp_path, saved):
    (tmp_path / "brief.md").write_bytes(saved)
    _, _, *options = team.run_arguments()
    assert team.cli("run", "--brief-file", str(tmp_path / "brief.md"), *options).returncode == 3
    assert team.told("creative")[0] == "## Brief\nContar pães.\nTodos."


def test_an_agents_text_cannot_steer_the_terminal(team):
    team.says["creative"] = [Say(rule("Counted \x1b[2J")), Say("[bold]Hello\x1b]0;title\x07\u202e")]
    printed = team.cli(*team.run_arguments()).stdout + team.cli("inbox").stdout + team.cli("log").stdout
    assert "[bold]Hello\\x1b" in printed and not re.search("[\x1b\x07\u202e]", printed)


@pytest.mark.parametrize(
    ("arguments", "exits", "says"),
    [
        ([BRIEF], 2, "No model was chosen"),
        ([BRIEF, "--model", "gpt"], 2, "PROVIDER:MODEL"),
        ([BRIEF, "--model", "nobody:x"], 2, "Unknown provider 'nobody'"),
        ([BRIEF, "--model", "anthropic:x", "--base-url", "{url}"], 1, "ANTHROPIC_API_KEY"),
        ([BRIEF, "--model", MODEL], 1, "OPENAI_COMPATIBLE_BASE_URL"),
        ([BRIEF, "--model", MODEL, "--base-url", "{url}", "--language", "in French"], 1, "BCP-47"),
        ([" ", "--model", MODEL, "--base-url", "{url}"], 1, "The brief takes 1 to"),
        (["--brief-file", "{utf16}", "--model", MODEL], 1, "save it as UTF-8"),
        (["--model", MODEL], 1, "There is no project"),
        (
            [BRIEF, "--model", MODEL, "--base-url", "{url}", "--sandbox", "locl"],
            2,
            "Unknown sandbox 'locl'; known: auto, docker, bubblewrap, local, runner.",
        ),
    ],
)
def test_bad_input_gets_one_line_before_anything_is_created(team, tmp_path, arguments, exits, says):
    shutil.rmtree(team.home, ignore_errors=True)
    (utf16 := tmp_path / "brief.txt").write_text(BRIEF, encoding="utf-16")
    done = team.cli("run", *(each.format(url=team.server.url, utf16=utf16) for each in arguments))

    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (exits, "", 1) and says in done.stderr
    assert not team.folder.exists() and not team.home.exists()


@pytest.mark.parametrize(("make", "says"), [("files", "git init"), ("file", "not a folder"), ("state", "overlaps")])
def test_a_folder_that_is_not_usable_gets_one_line(team, make, says):
    if make == "files":
        team.folder.mkdir()
        (team.folder / "notes.txt").touch()
    elif make == "file":
        team.folder.touch()
    else:
        team.folder = team.home.parent
    done = team.cli(*team.run_arguments())
    assert (done.returncode, done.stderr.count("\n")) == (1, 1) and says in done.stderr
    assert not team.server.requests and not (team.home / "brabo.db").exists()


def test_the_configured_model_is_used_and_a_bad_setting_names_itself(team):
    team.home.mkdir(exist_ok=True)
    sandbox = team.settings.get("sandbox", "bubblewrap")
    settings = f'model = "{MODEL}"\nbase_url = "{team.server.url}"\nsandbox = "{sandbox}"\n'
    for mistake, says in (
        ("modle = 1", "Unknown setting 'modle'"),
        ('budget_usd = "a lot"', "budget_usd takes a number"),
        ("=", "line 4"),
    ):
        (team.home / "brabo.toml").write_text(settings + mistake)
        assert says in team.cli("run", BRIEF).stderr

    (team.home / "brabo.toml").write_text(settings)
    assert team.cli("run", BRIEF).returncode == 3


def test_doctor_says_what_is_missing_and_how_to_get_it(tmp_path):
    done = brabo("doctor", "--json", env={**os.environ, "PATH": str(tmp_path)})
    checks = {check["name"]: check for check in json.loads(done.stdout)}

    assert done.returncode == 1 and {name for name in checks if not checks[name]["ok"]} == {"git", "sandbox", "model"}
    assert "install" in checks["sandbox"]["detail"].lower() and "--model" in checks["model"]["detail"]


@pytest.mark.parametrize("with_sandbox", [True, False])
def test_the_demo_builds_a_service_that_works(tmp_path, with_sandbox):
    environment = dict(os.environ)
    if not with_sandbox:
        (tools := tmp_path / "bin").mkdir()
        for name in ("git", "bash", "sh", "rm", "mkdir"):
            (tools / name).symlink_to(shutil.which(name))
        (tools / "python3").symlink_to(sys.executable)
        environment["PATH"] = str(tools)
    folder = tmp_path / "notes"
    done = brabo("demo", "--dir", str(folder), env=environment | {"TMPDIR": str(tmp_path)}, stdin=subprocess.DEVNULL)

    assert done.returncode == 0, done.stderr
    for said in ("Scripted", "Q1 answered", "QA requested changes", "T2 merged", "python3 -m notes_api"):
        assert said in done.stdout
    assert with_sandbox or "chooses the local runner" in done.stdout
    tests = subprocess.run([sys.executable, "-m", "unittest", "discover"], cwd=folder, capture_output=True, text=True)
    assert tests.returncode == 0 and "Ran 7 tests" in tests.stderr
    with subprocess.Popen(
        [sys.executable, "-m", "notes_api", "--port", "0"], cwd=folder, stdout=subprocess.PIPE
    ) as app:
        try:
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            with direct.open(app.stdout.readline().decode().split()[-1], b'{"text": "hello"}') as response:
                assert json.load(response) == {"id": 1, "text": "hello"}
        finally:
            app.terminate()


def test_a_reader_that_goes_away_ends_the_run_with_no_traceback(team):
    command = team.command(*team.run_arguments(), "--auto")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as run:
        run.stdout.readline()
        run.stdout.close()
        assert run.stderr.read() == ""
    assert team.cli("run", "--auto").returncode == 3
