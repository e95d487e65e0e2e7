"""What QA's reviewers are told and may decide, and what the system checks by itself."""

import os
import shlex
from pathlib import Path

import pytest
from support.delivery import SECRET, false_alarm, provider_errors, rounds, shell, unit_test, waiting, write
from support.semgrep import semgrep_program
from support.team import git, needs_sandbox, passing_test, rejection, rule, story, work

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

APP = """\
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer

ORIGINS = [f"http://{{host}}:{{os.environ['{port}']}}" for host in ("localhost", "127.0.0.1")]
PAGES = {{
    "/openapi.json": json.dumps({{"openapi": "3.1.0", "servers": [{{"url": "{server}"}}]}}),
    "/docs": '<script src="https://cdn.example/swagger-ui-dist@{version}/swagger-ui-bundle.js"></script>',
}}


class Handler(BaseHTTPRequestHandler):
    def do_OPTIONS(self):
        self.send_response(204)
        if self.headers["Origin"] in ORIGINS:
            self.send_header("Access-Control-Allow-Origin", self.headers["Origin"])
            self.send_header("Access-Control-Allow-Headers", "Authorization, Content-Type")
        self.end_headers()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(PAGES[self.path].encode())


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
"""


def with_story(team, **changes):
    epic, _, *tasks = team.backlog()
    team.says["po"] = [Say(epic, story("Count", **changes), *tasks)]


def serving_routes(team):
    """A task that cites a route, in a project whose Infra says how the app runs."""
    needs_sandbox()
    tasks = [call("create_task", story_id="S1", title=f"Serve {id}", description="GET /count") for id in team.tasks]
    team.says["po"] = [Say(*team.backlog()[:2], *tasks)]
    route = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="8080.")
    run = {
        "command": "docker compose up",
        "urls": [{"label": "App", "url": "http://localhost:8080", "kind": "web"}],
        "env_example": False,
        "app": {"command": "python3 app.py", "port": 3000},
    }
    files = [
        {"path": "Dockerfile", "content": "FROM python:3.13-slim\n"},
        {"path": "compose.yaml", "content": "services:\n  app:\n    build: .\n"},
    ]
    workflow = {"path": ".github/workflows/ci.yml", "content": "on: push\njobs:\n  test:\n    runs-on: ubuntu-24.04\n"}
    team.says["architect"] = [Say(*team.architecture(), route)]
    team.says["infra-workflows"] = [Say(call("emit_infra_delegation_result", files=[workflow]))]
    proposal = call("propose_infra_pr", files=files, run=run, title="Run it", summary="Runs it.")
    team.says["infra"] = [Say(call("delegate_workflows", request="Run unittest."), proposal)]


@pytest.mark.rule("RN-785", "RN-786")
async def test_qa_sees_the_siblings_the_modules_other_open_tasks_and_its_contract(team):
    team.tasks = dict.fromkeys(["T1", "T2", "T3"], "core")
    epic, first, one, two, _ = team.backlog()
    later = call("create_task", story_id="S2", title="Render the page", description="Do it.")
    team.says["po"] = [Say(epic, first, story("Export"), one, two, later)]
    placed = call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["core"]}])
    team.says["architect"] = [Say(*team.architecture(), placed)]
    await team.run()

    for reviewer in ("strategy T1", "qa T1"):
        (told,) = team.told(reviewer)
        assert "Task 2" in told and "Render the page" in told and "of S2 Export" in told
        assert "core.count()" in team.told(reviewer, "system")[0]
    assert "never items: style, what other tasks still owe, and a name that" in team.told("qa T1", "system")[0]
    assert "diff --git" not in team.told("strategy T1")[0] and "test_t1.py" in team.told("strategy T1")[0]


@pytest.mark.rule("RN-890", "RN-1016")
async def test_exit_codes_and_the_junit_reporter_are_asked_for(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await team.finish()
    for reviewer in ("strategy T1", "qa T1"):
        assert "exit 0 on success" in (told := team.told(reviewer, "system")[0]) and "non-zero on refusal" in told
    assert "Create no task only for set-up or test reporting" in team.told("dev-lead", "system")[0]
    assert ".brabo-qa/junit.xml" in team.told("dev T1")[0] and "JUnit" not in team.told("dev T2")[0]


@pytest.mark.rule("RN-944")
async def test_qas_last_request_outlasts_a_red_suite_and_its_plan_is_paid_for_once(team):
    team.says["qa T1"] = [rejection("Test the empty case.")]
    team.says["dev T1"] = rounds(passing_test("T1"), passing_test("T1", "1 / 0"), passing_test("T1", "1 / 1"))
    assert waiting(await team.run()) == [("merge", "T1")]

    first, second = (request["messages"][1]["content"] for request in team.requests("qa T1"))
    assert "Last request" not in first and "Test the empty case.\nSay in your summary whether each" in second
    assert len(team.requests("strategy T1")) == 1 and "Count nothing, and get 0." in second
    assert "cd, /tmp and background processes do not outlast it" in team.told("dev T1", "system")[0]


async def test_the_three_reviewers_give_one_verdict_and_each_rule_needs_its_evidence(team):
    with_story(team, nonfunctional=["Counts a million in a second"])
    slow = call("emit_performance_security_verdict", verdict="changes_requested", summary="Slow.", items=["Index it."])
    team.says["specialist T1"] = [Say(slow)]
    team.says["qa T1"] = [Say(call("emit_qa_verdict", verdict="approved", summary="Fine."))]
    status = await team.run()

    assert "coverage lacks R1" in team.requests("qa T1")[1]["messages"][-1]["content"]
    refused, approved, _ = await team.events("pr.verdict")
    assert (refused.approved, refused.items) == (False, ("Index it.",)) and "Index it." in team.told("dev T1")[-1]
    assert "Safe enough." in approved.summary and approved.coverage[0].rule_id == "R1"
    assert status.tasks[0].corrections == 1 and "terminal" not in team.tool_names("specialist T1")


@pytest.mark.rule("RN-945", "RN-946")
@pytest.mark.parametrize(
    ("cut", "named"),
    [([Say(truncated=True)] * 2, "only reasoning"), ([Say("So far", truncated=True)], "middle of its text")],
)
async def test_a_cut_review_is_named_and_only_the_verdict_waits_for_the_person(team, cut, named):
    team.says["strategy T1"], team.says["qa T1"] = [*cut], [*cut]
    (item,) = (await team.run()).inbox
    (plan,) = await team.events("pr.test_plan")
    assert named in plan.failure and named in item.title and "origin model" in item.title
    assert len(team.requests("qa T1")) == len(cut)

    assert item.commands[0] == "resume-gate T1" and team.cli("resume-gate", "T1").returncode == 0
    with pytest.raises(Refusal, match="No review of T1 is parked"):
        await team.project.resume_gate("T1")
    assert waiting(await team.run()) == [("merge", "T1")] and len(await team.events("pr.suite_ran")) == 1


@pytest.mark.rule("RN-897")
async def test_the_providers_cut_is_the_models_fault_and_any_other_error_is_infra(team):
    with provider_errors(team) as errors:
        errors["qa T1"] = [(400, "Tool calls cutoff by max_tokens"), (400, "No such thing")]
        assert "origin model" in (await team.run()).inbox[0].title
        assert "origin infra" in (await team.run()).inbox[0].title


@pytest.mark.rule("RN-880", "RN-885")
async def test_the_running_app_is_probed_from_both_origins_on_the_published_port(team):
    serving_routes(team)
    wrong = APP.format(port="PORT", server="http://localhost:3000", version="5")
    right = APP.format(port="APP_PORT", server="/", version="5.17.14")
    team.says["dev T1"] = [*work(passing_test("T1"), write("app.py", wrong)), *work(write("app.py", right))]
    assert (await team.finish()).tasks[0].status == "done"

    refused, passed = await team.events("pr.app_probed")
    expected = ("from http://localhost:8080", "from http://127.0.0.1:8080", "only the relative /", "pin swagger-ui")
    assert all(part in problem for part, problem in zip(expected, refused.problems, strict=True))
    assert not passed.problems and len(team.requests("qa T1")) == 1 and passed.summary in team.told("qa T1")[0]
    assert "CORS_ORIGINS" in team.told("dev T1", "system")[0] and "pin swagger-ui" in team.told("dev T1")[-1]


async def test_an_app_that_does_not_start_is_left_to_qa(team):
    serving_routes(team)
    await team.finish()
    assert "not probed: it exited before it answered" in team.told("qa T1")[0]


async def test_the_persons_rule_on_cors_outranks_the_probe_and_an_app_that_ran_must_still_start(team):
    team.tasks = {"T1": "core", "T2": "core"}
    serving_routes(team)
    team.says["creative"] = [Say(rule("One origin", "CORS allows only port 3000."))]
    app = APP.format(port="PORT", server="/", version="5.17.14")
    team.says["dev T1"] = work(passing_test("T1"), write("app.py", app))
    team.says["dev T2"] = rounds(write("app.py", "1 / 0"), write("app.py", f"{app}# Mended.\n"))
    assert [task.corrections for task in (await team.finish()).tasks] == [0, 1]
    assert "CORS was not probed" in team.told("qa T1")[0] and "ZeroDivisionError" in team.told("dev T2")[-1]


async def test_a_secret_never_enters_history_unless_the_person_waives_it(team):
    leak = write("fixture.py", f"KEY = '{SECRET}'\n")
    team.says["dev T1"] = [*work(passing_test("T1"), leak), false_alarm("A guess."), false_alarm()]
    (asked,) = (await team.run()).inbox
    assert "fixture.py:1" in asked.detail and "A guess." in asked.detail and SECRET not in asked.detail
    assert "fixture.py:1" in team.told("dev T1", "tool")[3] and SECRET not in team.told("dev T1", "tool")[3]

    await team.project.deny(asked.id, "Say why.")
    (asked,) = (await team.run()).inbox
    assert "Say why." in team.told("dev T1", "tool")[-1]
    assert SECRET not in git(team.places.repository.bare, "log", "-p", "--all")

    await team.project.approve(asked.id)
    status = await team.run()
    assert waiting(status) == [("merge", "T1")] and status.tasks[0].corrections == 0


async def test_semgrep_judges_at_secops_and_a_scanner_that_cannot_run_is_no_pass(team, monkeypatch, tmp_path):
    program = Path(semgrep_program())
    monkeypatch.setenv("BRABO_SEMGREP_RULES", str(tmp_path / "no-rules"))
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{program.parent}")
    await team.restart(scanners=("secrets", "semgrep"))
    risky = write("calc.py", "def calculate(text):\n    return eval(text)\n")
    team.says["dev T1"] = [*work(passing_test("T1"), risky), false_alarm("Only constants reach it.")]
    (item,) = (await team.run()).inbox
    assert "origin infra, scanner_unavailable" in item.title and len(await team.events("pr.verdict")) == 1

    monkeypatch.delenv("BRABO_SEMGREP_RULES")
    await team.restart()
    (asked,) = (await team.run()).inbox
    assert "calc.py:2" in team.told("dev T1")[-1] and "calc.py:2" in asked.detail
    await team.project.approve(asked.id)
    assert waiting(await team.run()) == [("merge", "T1")]


async def test_what_an_install_leaves_is_kept_out_of_the_commit(team):
    installed = shell("rm .gitignore; mkdir -p web/node_modules app.egg-info; touch web/node_modules/a app.egg-info/b")
    team.says["dev T1"] = work(passing_test("T1"), installed)
    await team.finish()
    assert git(team.folder, "ls-files") == "test_t1.py"


async def test_the_developer_can_run_the_test_command_as_it_stands_and_is_spared_a_certain_failures_output(team):
    team.setup, team.tests = "test -e test_t1.py || ! seq 777", f"touch .brabo-qa/junit.xml && {team.tests}"
    team.says["dev T1"] = work(passing_test("T1"), shell(team.tests))
    assert waiting(await team.run()) == [("merge", "T1")]
    assert team.told("dev T1", "tool")[1].startswith("Exit 0.")
    assert "Setup fails here for now" in team.told("dev T1")[0] and "776" not in team.told("dev T1")[0]


async def test_a_modules_tasks_share_their_instructions_and_qa_is_spared_a_lock_files_text(team):
    team.tasks = {"T1": "core", "T2": "core"}
    team.says["dev T1"] = work(passing_test("T1"), call("write_file", path="a/uv.lock", content="pinned\n" * 9))
    await team.finish()
    for role in ("dev", "qa"):
        assert team.told(f"{role} T1", "system") == team.told(f"{role} T2", "system")
    (told,) = team.told("qa T1")
    assert "a/uv.lock" in told and "pinned" not in told and "+import unittest" in told


async def test_only_the_person_lets_a_test_of_the_trunk_go_and_is_asked_once(team):
    team.tasks = {"T1": "core", "T2": "core"}
    instead = write("test_t2.py", unit_test("assert 1").replace("test_it", "test_another"))
    skip = shell("sed -i 's/^    def/    @unittest.skip(0)\\n&/' test_t1.py")
    team.says["dev T2"] = [*work(instead, skip), *work(shell("rm test_t1.py")), *work(write("more.py", ""))]
    team.says["qa T2"] = [rejection()]
    (asked,) = (await team.finish()).inbox
    assert asked.action == "Waiver" and "1 skipped" in asked.detail and "adds @unittest.skip" in asked.detail
    assert not team.requests("qa T2"), "no model can approve it"

    await team.project.deny(asked.id, "It guards the totals.")
    status = await team.run()
    assert "Put the trunk's tests back" in team.told("dev T2")[-1] and "guards the totals" in team.told("dev T2")[-1]
    assert "test_t1.py: removes test_it" in status.inbox[0].detail and status.tasks[1].corrections == 0

    await team.project.approve(status.inbox[0].id)
    assert waiting(await team.run()) == [("merge", "T2")] and len(team.requests("qa T2")) == 2


async def test_qa_cannot_cite_a_test_that_does_not_exist_and_the_person_sees_its_evidence(team):
    def citing(evidence):
        coverage = [{"rule_id": "R1", "evidence": evidence}]
        return Say(call("emit_qa_verdict", verdict="approved", summary="Fine.", coverage=coverage))

    team.says["qa T1"] = [citing("n/a"), citing("test_t1.py::test_imagined"), citing("test_t1.Test.test_it")]
    (item,) = (await team.run()).inbox
    empty, invented = team.told("qa T1", "tool")
    assert "coverage lacks R1" in empty and "No file here has test_imagined." in invented
    assert item.kind == "merge" and "R1: test_t1.Test.test_it" in item.detail


async def test_a_secret_in_a_database_or_a_verdict_and_a_claim_of_green_are_never_published(team):
    row = f"create table t as select 'ci' name, '{SECRET}' key, '2027-01-04' made"
    database = shlex.quote(f"import sqlite3; sqlite3.connect('dev.db').execute({row!r})")
    team.says["dev T1"] = [
        *work(passing_test("T1"), shell(f"python3 -c {database}")),
        *work(shell("rm dev.db"), summary="Counts. All 40 tests pass."),
    ]
    team.says["qa T1"] = [rejection(f"Do not use {SECRET}.")]
    assert (await team.finish()).tasks[0].status == "done"

    assert any("dev.db:" in told and "AWS Access Key" in told for told in team.told("dev T1", "tool"))
    history = git(team.places.repository.bare, "log", "--stat", "--all", "--format=%B")
    assert "Counts." in history and "40 tests" not in history and "dev.db" not in history
    comments = "".join(each.text for each in await team.host.comments(1))
    assert "(A line is withheld: AWS Access Key.)" in comments and SECRET not in comments
