"""The team on OpenRouter, and on a server with no catalogue."""

import json
import re
import time
import urllib.request

import pytest
from support.agent import KEY, FaultServer, Status
from support.jev import MODEL, PICK_USAGE, FakeOpenRouter
from support.team import BRIEF, passing_test, rejection, who_asks, work

from brabo_app.testing import Say, call
from brabo_core.models.cost import format_usd

pytestmark = pytest.mark.anyio

NAME = f"openrouter:{MODEL}"
REASONING_BUDGET = 1000
TRUE_MICROS = 950_000
FLOORS = {
    "po": {"create_story", "create_task", "declare_open_question"},
    "architect": {
        "create_module_map", "assign_story_modules", "choose_project_image", "route_modules_to_infra",
        "declare_module_contracts", "propose_adr", "create_c4_diagram", "emit_insight", "declare_open_question",
        "list_proposed_adrs", "read_backlog",
    },
}  # fmt: skip


class Hub(FakeOpenRouter):
    """OpenRouter in front of the team's scripted model, which it lists as one that reasons."""

    def __init__(self, team):
        super().__init__()
        self.overthinks = set()
        """Each of these reasons past the budget in its next reply."""
        self.costs_asked = []
        self._team = team

    def _answer(self, path, key, body):
        if path == "/api/v1/models":
            pricing = {"prompt": "0.000001", "completion": "0.00001"}
            return 200, json.dumps({"data": [{"id": MODEL, "supported_parameters": ["reasoning"], "pricing": pricing}]})
        if path.startswith("/api/v1/generation"):
            self.costs_asked.append(path.partition("=")[2])
            told = json.dumps({"data": {"total_cost": TRUE_MICROS / 1e6}})
            return (200, told) if len(self.costs_asked) == 1 else (404, "{}")  # or a fault would ask for ever
        if path != "/api/v1/chat/completions":
            return super()._answer(path, key, body)
        if (who := who_asks(json.loads(body))) in self.overthinks:
            self.overthinks.remove(who)
            thought = {"id": "gen-long", "choices": [{"delta": {"reasoning": "hmm " * 100}}]}
            return 200, f"data: {json.dumps(thought)}\n\n" * 50
        with urllib.request.urlopen(f"{self._team.server.url}/chat/completions", body.encode()) as scripted:
            return 200, scripted.read().decode()


@pytest.fixture
async def hub(team):
    with Hub(team) as hub:
        await team.restart(model=NAME, base_url=hub.url, api_key=KEY)
        yield hub


def menus(team, who):
    return [{tool["function"]["name"] for tool in request["tools"]} for request in team.requests(who)]


@pytest.mark.rule("RN-758", "RN-784", "RN-809")
@pytest.mark.parametrize("planner", ["po", "architect"])
async def test_a_planner_keeps_its_floor_whatever_jev_picks(team, hub, planner):
    hub.will_pick("list_decisions")
    team.says[planner] = [Say(call("list_decisions"))]
    await team.run()

    whole, narrowed, *_ = menus(team, planner)
    assert narrowed == {"list_decisions"} | FLOORS[planner]
    assert "emit_artifact" in whole - narrowed


@pytest.mark.rule("RN-839", "RN-840", "RN-857")
async def test_developers_and_qa_keep_their_outcomes_and_a_correction_keeps_its_writing_tools(team, hub):
    hub.will_pick("read_file")
    look = Say(call("read_file", path="README.md"))
    team.says["dev T1"] = [look, *work(passing_test("T1")), look, *work(passing_test("T1", "pass  # empty"))]
    team.says["qa T1"] = [look, rejection()]

    (task,) = (await team.run()).tasks
    first_round, correction = menus(team, "dev T1")[1::3]
    assert task.corrections == 1
    assert first_round == {"read_file", "report_done", "report_blocked"}
    assert correction == first_round | {"write_file", "edit_file", "terminal"}
    assert menus(team, "qa T1")[1] == {"read_file", "emit_qa_verdict"}

    spend = (await team.project.cost()).by_model["openrouter:typesafe/jev-1.13"]
    assert (spend.calls, spend.usage.cost_micros) == (len(hub.asked), len(hub.asked) * PICK_USAGE.cost_micros)


@pytest.mark.rule("RN-782", "RN-783", "RN-838", "RN-914")
@pytest.mark.parametrize(("budget", "asked"), [(None, None), (REASONING_BUDGET, {"max_tokens": REASONING_BUDGET})])
async def test_developers_and_qa_do_not_reason_and_the_planners_may(team, hub, budget, asked):
    await team.restart(models={NAME: {"reasoning_budget": budget}})
    await team.run()

    sent = {who_asks(request): request.get("reasoning") for request in team.server.requests}
    assert [sent[who] for who in ("dev T1", "qa T1")] == [{"enabled": False}] * 2
    assert [sent[who] for who in ("creative", "po", "architect", "dev-lead")] == [asked] * 4
    visible, headroom = 8192, 4096
    assert team.requests("po")[0]["max_tokens"] == visible + (budget or headroom)


@pytest.mark.rule("RN-915")
async def test_an_aborted_stream_is_estimated_and_then_reconciled_once_in_cost_and_budgets(team, hub, monkeypatch):
    monkeypatch.setattr("brabo_core.policy.ledger.RECONCILE_AFTER_SECONDS", 3600)
    hub.overthinks = {"creative"}
    await team.restart(models={NAME: {"reasoning_budget": REASONING_BUDGET}}, budget_usd=1)
    await team.project.run(BRIEF)

    (row,) = await team.events("model.called")
    assert (row.usage.estimated, row.usage.output_tokens, row.generation) == (True, 1100, "gen-long")
    assert (await team.project.cost()).total.usage.cost_micros == row.usage.input_tokens + 11_000
    await team.project.run()  # the Creative goes on, with room to spare while the cost is an estimate
    assert team.requests("creative") and not hub.costs_asked

    later = time.time() + 3600
    monkeypatch.setattr(time, "time", lambda: later)
    for _ in range(2):
        await team.restart()
        await team.project.run()
    _, *others = await team.events("model.called")
    spent = TRUE_MICROS + sum(each.usage.cost_micros for each in others)
    assert hub.costs_asked == ["gen-long"]
    assert (await team.project.cost()).total.usage.cost_micros == spent

    await team.project.chat("creative", "Go on.")
    assert any(f"{format_usd(spent)} is spent" in item.detail for item in (await team.project.run()).inbox)


@pytest.mark.parametrize(
    ("key", "answer", "told"),
    [
        (KEY, Status(401, f"Bad key {KEY}"), r"refused the key in OPENAI_COMPATIBLE_API_KEY.*Bad key \[key\]"),
        ("", Status(401), "needs a key in OPENAI_COMPATIBLE_API_KEY"),
        (KEY, Status(404, "The model scripted does not exist"), "has no such model.*scripted does not exist"),
    ],
)
def test_with_no_catalogue_a_wrong_key_or_model_is_named_at_the_first_call(team, monkeypatch, key, answer, told):
    monkeypatch.setenv("OPENAI_COMPATIBLE_API_KEY", key)
    with FaultServer(answer) as server:
        done = team.cli(*team.run_arguments(), "--base-url", server.url)
    said = done.stdout + done.stderr
    assert re.search(told, " ".join(said.split())) and KEY not in said
    assert (done.returncode, len(server.requests), team.folder.exists()) == (1, 1, False)
