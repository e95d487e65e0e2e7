"""The views that screens are made of."""

import random

import anyio
import pytest
from support.team import BRIEF, MODEL, passing_test, rule, work
from support.web import code, opened, served

from brabo_adapters.git.local_host import LocalGitHost
from brabo_app import Refusal, Usage
from brabo_app.log.codec import encode
from brabo_app.testing import Say, call
from brabo_app.views import context, conversation
from brabo_core.delivery.events import PullRequestOpened, TaskCreated
from brabo_core.errors import InfraError
from brabo_core.flow.events import SessionOpened
from brabo_core.planning.backlog import BusinessRule
from brabo_core.planning.questions import Decision
from brabo_core.policy.ledger import CostReconciled
from brabo_core.ports.store import NewRecord
from brabo_core.turn.events import ModelCalled, Reminded, Replied
from brabo_core.turn.mailbox import MessageQueued

pytestmark = pytest.mark.anyio

ADR = call("propose_adr", title="Use SQLite", context="Why.", decision="It.", consequences="So.")


def rules(start, stop):
    return [BusinessRule(f"R{n}", f"Rule {n}", "It holds.") for n in range(start, stop)]


@pytest.mark.rule("RN-827")
async def test_the_context_counts_the_whole_session_and_no_other(team):
    log = await opened(team)
    await log.record(*rules(1, 4), actor="creative")
    await log.record(Decision("Storage?", "SQLite."), actor="architect")
    await log.record(*[Reminded("Go on.")] * 600, thread="s1/po", actor="po")
    async with served(team) as site:
        first = await site.get("context", "viewer")
        assert (first["rule_count"], first["decision_count"]) == (3, 1)
        assert first["artifacts_by_agent"] == {"creative": 3, "architect": 1}

        await log.journal.write(lambda _: [SessionOpened("More.", str(team.folder))], "s2")
        await log.record(*rules(4, 5), actor="creative")
        assert (await site.get("context"))["artifacts_by_agent"] == {"creative": 1}
        assert await site.get("context", session="s1") == first
        assert code(await site.api.get("context?session=s9")) == (404, "unknown_session")

    await team.restart()
    assert (await team.project.context(session="s1")).rule_count == 3, "and from its checkpoint"


@pytest.mark.rule("RN-844")
async def test_the_context_lists_the_newest_fifty_with_the_true_totals(team):
    log = await opened(team)
    await log.record(*rules(1, 61), *(Decision("Which?", f"Choice {n}") for n in range(1, 56)))
    summary = await team.project.context()
    assert (summary.rule_count, summary.decision_count) == (60, 55)
    assert [each.id for each in summary.rules] == [f"R{n}" for n in range(60, 10, -1)]
    assert [each.choice for each in summary.decisions] == [f"Choice {n}" for n in range(55, 5, -1)]


@pytest.mark.rule("RN-828", "RN-844")
async def test_touched_files_cover_planning_and_execution_newest_first_and_capped(team, monkeypatch):
    team.says["architect"] = [Say(*team.architecture(), ADR)]
    await team.finish()
    summary = await team.project.context()
    assert "test_t1.py" in summary.files and summary.files[-1] == "docs/adr/0001-use-sqlite.md"
    assert (summary.file_count, summary.changes_not_read) == (len(summary.files), 0)

    monkeypatch.setattr(context, "MAX_CHANGES_READ", 1)
    newest = await team.project.context()
    assert (newest.files, newest.changes_not_read) == (summary.files[:-1], 1)


@pytest.mark.rule("RN-828")
async def test_a_commit_with_no_pull_request_counts_and_the_list_stops_at_a_hundred(team):
    team.permit(ask=["GitPush()"])
    team.says["dev T1"] = work(passing_test("T1"), call("terminal", command="touch $(seq -f 'file%g.txt' 120)"))
    await team.run()
    assert not await team.events("pr.opened")
    summary = await team.project.context()
    assert len(summary.files) == 100 and summary.file_count > 120 and "file1.txt" in summary.files


@pytest.mark.rule("RN-844")
async def test_a_pull_request_that_cannot_be_read_is_counted_and_spoils_no_other(team):
    await team.run()
    log = await opened(team)
    await log.record(TaskCreated("T9", "S1", "Lost", "Gone."), PullRequestOpened("T9", 99, "0" * 40))
    summary = await team.project.context()
    assert summary.changes_not_read == 1 and "test_t1.py" in summary.files


@pytest.fixture
def asked(monkeypatch):
    """The pull requests whose files the host is asked for, each with the host. It is down for number 9."""
    asked = []

    async def files(host, number):
        asked.append((number, host))
        await anyio.lowlevel.checkpoint()
        if number == 9:
            raise InfraError("git_host_unavailable", "It is down.")
        return [f"file{number}.txt"]

    monkeypatch.setattr(LocalGitHost, "files", files)
    return asked


async def open_pull_requests(team, *numbers):
    log = await opened(team)
    for n in numbers:
        await log.record(TaskCreated(f"T{n}", "S1", "Count", "Do it."), PullRequestOpened(f"T{n}", n, "0" * 40))


async def test_the_host_is_asked_once_for_each_commit_whoever_asks_and_across_restarts(team, asked):
    await open_pull_requests(team, 1, 2, 3)
    await team.project.status()
    async with anyio.create_task_group() as pages:
        for _ in range(4):
            pages.start_soon(team.project.context)
    assert [number for number, _ in asked] == [3, 2, 1] and len({host for _, host in asked}) == 1

    await team.restart()
    assert (await team.project.context()).files == ["file3.txt", "file2.txt", "file1.txt"] and len(asked) == 3
    log = await opened(team)
    await log.record(PullRequestOpened("T2", 2, "1" * 40))
    assert (await team.project.context()).file_count == 3 and [number for number, _ in asked[3:]] == [2]

    await log.store.save_checkpoint(f"{log.journal.stream}/s1/files", b"\xff[")
    assert (await team.project.context()).file_count == 3 and len(asked) == 7, "what was kept is disposable"


async def test_a_host_that_is_down_is_not_asked_for_the_rest(team, asked):
    await open_pull_requests(team, 1, 2, 9, 10)
    for _ in range(2):
        summary = await team.project.context()
        assert (summary.files, summary.changes_not_read) == (["file10.txt"], 3)
    assert [number for number, _ in asked] == [10, 9, 9]


@pytest.mark.rule("RN-752")
async def test_an_infra_pull_request_leaves_review_only_by_its_merge(team):
    route = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="Run it.")
    workflow = {"path": ".github/workflows/ci.yml", "content": "on: push\njobs:\n  t:\n    runs-on: ubuntu-24.04\n"}
    files = [
        {"path": "Dockerfile", "content": "FROM python:3.13-slim\n"},
        {"path": "compose.yaml", "content": "services:\n  app:\n    build: .\n"},
    ]
    urls = [{"label": "App", "url": "http://localhost:8080", "kind": "web"}]
    run = {"command": "docker compose up", "urls": urls, "env_example": False}
    team.says["architect"] = [Say(*team.architecture(), route)]
    team.says["infra-workflows"] = [Say(call("emit_infra_delegation_result", files=[workflow]))]
    proposal = call("propose_infra_pr", files=files, run=run, title="Run it", summary="Runs it.")
    team.says["infra"] = [Say(call("delegate_workflows", request="Run unittest."), proposal)]
    await team.plan_waits()

    async with served(team) as site:

        async def in_review():
            merges = [item["id"] for item in await site.get("inbox") if item["kind"] == "merge"]
            return merges, [each["id"] for each in (await site.get("architecture"))["infra_in_review"]]

        assert code(await site.api.post("tasks/INFRA1/merge", json={"commit": "f" * 40})) == (409, "head_changed")
        assert await in_review() == (["INFRA1"], ["INFRA1"])
        assert (await site.post("tasks/INFRA1/merge"))["merged"]
        assert await in_review() == ([], [])


async def test_the_architecture_has_the_map_contracts_image_diagram_and_adrs(team):
    team.says["architect"] = [Say(*team.architecture(), ADR, call("create_c4_diagram", system="Counter", outsiders=[]))]
    await team.plan_waits()
    view = await team.project.architecture()
    assert (view.modules[0].name, view.contracts[0].module, view.image.image) == ("core", "core", "python:3.12-slim")
    assert '"Counter"' in view.c4_mermaid and [(adr.title, adr.status) for adr in view.adrs] == [("Use SQLite", "open")]


async def test_a_conversation_has_who_said_what_and_which_model(team):
    team.says["creative"] = [Say("Noted.", rule("Counted")), Say("Done."), Say("Yes.")]
    await team.project.run(BRIEF)
    await team.project.chat("creative", "Sure?", by="ana")
    await team.project.send("creative", "More.", by="ana")
    said = [each for each in (await team.project.conversation("creative")).messages if each.kind != "notice"]
    assert [(each.author, each.text, each.model, each.waiting) for each in said] == [
        ("creative", "Noted.", MODEL, False),
        ("creative", "Done.", MODEL, False),
        ("ana", "Sure?", "", False),
        ("creative", "Yes.", MODEL, False),
        ("ana", "More.", "", True),
    ]
    assert said[0].tools == ["emit_artifact"]
    assert not (await team.project.conversation("po")).messages
    with pytest.raises(Refusal, match="no conversation"):
        await team.project.conversation("nobody")

    session = (await team.project.consult("staff", "Is it wise?")).session
    consulted = await team.project.conversation("staff", session=session)
    assert [each.text for each in consulted.messages] == ["Is it wise?", "That is my part."]


@pytest.mark.parametrize("seed", range(3))
async def test_the_pages_of_a_conversation_are_the_whole_of_it_once(team, monkeypatch, seed):
    monkeypatch.setattr(conversation, "_WINDOW", 4)
    log, chance, expected = await opened(team), random.Random(seed), []
    for n in range(60):
        await log.record(*[Replied("Elsewhere.")] * chance.choice([0, 0, 0, 1, 90]), thread="s1/po")
        model = chance.choice(["", f"any:model-{n}"])
        events = [ModelCalled(model, Usage()), Replied(str(n))] if model else [MessageQueued(n, str(n))]
        await log.record(*events, thread="s1/creative")
        expected.append((str(n), model))
    page = await team.project.conversation("creative", limit=7)
    messages = page.messages
    while page.before:
        page = await team.project.conversation("creative", before=page.before, limit=chance.randint(1, 9))
        messages = [*page.messages, *messages]
    assert [(each.text, each.model) for each in messages] == expected


async def test_spend_over_time_has_idle_steps_and_adds_up_to_the_cost(team):
    log = await opened(team)
    assert not (await team.project.spend_over_time()).points
    calls = [
        (0, "po", ModelCalled("any:m", Usage(10, 1, cost_micros=5))),
        (1, "qa", ModelCalled("any:m", Usage(20, 2, cost_micros=9, estimated=True), generation="g")),
        (130, "po", ModelCalled("any:free", Usage(30, 3))),
        (900, "system", CostReconciled("g", 7)),
    ]
    records = [NewRecord(event.type, "s1", "s1/po", actor, 3600.0 + at, encode(event)) for at, actor, event in calls]
    await log.store.append(log.journal.stream, records, expected=1)

    series = await team.project.spend_over_time()
    assert [(p.at, p.calls, p.cost_by_agent, p.unpriced_tokens) for p in series.points] == [
        (3600, 2, {"po": 5, "qa": 7}, 0),
        (3660, 0, {}, 0),
        (3720, 1, {"po": 0}, 33),
    ]
    (whole,), total = (await team.project.spend_over_time(points=1)).points, (await team.project.cost()).total
    assert (whole.cost_micros, whole.tokens) == (total.usage.cost_micros, total.usage.tokens) == (12, 66)


async def test_the_log_is_paged_and_filtered(team):
    log = await opened(team)
    await log.record(*rules(1, 4), Replied("A lone \ud800 surrogate."))
    async with served(team) as site:
        first = await site.get("log", limit=2, types=["artifact.business_rule", "agent.replied"])
        rest = await site.get("log", after=first["after"])
        assert code(await site.api.get("log?types=nothing")) == (422, "unknown_event_type")
    assert ([entry["position"] for entry in first["entries"]], first["more"]) == ([2, 3], True)
    assert (rest["entries"][-1]["data"]["text"], rest["after"], rest["more"]) == ("A lone \ud800 surrogate.", 5, False)
