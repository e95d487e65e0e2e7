"""Budgets and cost, through the facade."""

import threading
from functools import partial

import anyio
import pytest
from support.team import BRIEF, MODEL, who_asks

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

PRICED = {MODEL: {"input": 1, "output": 10}}


async def test_cost_is_kept_by_agent_task_and_model_with_its_price(team):
    await team.restart(models=PRICED)
    await team.finish()

    report, rows = await team.project.cost(), await team.events("model.called")
    assert report.total.usage.cost_micros == sum(row.usage.input_tokens + 10 * row.usage.output_tokens for row in rows)
    assert {row.price.output for row in rows} == {10_000_000}
    assert list(report.by_agent) == [
        "creative",
        "po",
        "architect",
        "dev-lead",
        "dev-core",
        "qa-strategy",
        "qa-automation",
    ]
    assert (report.by_task["T1"].calls, report.by_model[MODEL].calls) == (4, len(team.server.requests))


async def test_a_model_with_no_price_is_never_free(team):
    spend = (await team.finish()).spend
    assert spend.usage.cost_micros is None and spend.unpriced_tokens == spend.usage.tokens > 0
    assert spend.cost == "no price known"


async def test_a_cap_that_the_person_set_refuses_a_model_with_no_price(team):
    await team.restart(budget_usd=5)
    with pytest.raises(Refusal, match="no price for openai-compatible:scripted"):
        await team.run()
    assert not team.server.requests


@pytest.mark.parametrize(
    ("setting", "scope"),
    [
        ({"budget_usd": 0.01}, "project"),
        ({"session_budget_usd": 0.01}, "session s1"),
        ({"area_budgets_usd": {"planning": 0.01}}, "area planning"),
    ],
)
async def test_a_cap_too_small_for_one_call_asks_before_the_work_starts(team, setting, scope):
    await team.restart(models=PRICED, **setting)

    (ask,) = (await team.run()).inbox
    assert f"Raise the {scope} budget" in ask.title and not team.server.requests

    await team.project.approve(ask.id)
    assert (await team.finish()).outcome == "done"


async def test_a_task_budget_too_small_is_said_on_the_plan_and_declining_to_raise_it_blocks(team):
    await team.restart(models=PRICED, task_budget_usd=0.02)

    (ask,) = (await team.run()).inbox
    plan = next(each for each in await team.events("action.proposed") if each.effect.kind == "ExecutionPlan")
    assert "more than a task's budget" in plan.effect.detail
    assert "The T1 dev budget is $0.04" in ask.detail, "a module's first task has twice the budget"

    await team.project.deny(ask.id)
    (blocked,) = (await team.run()).inbox
    assert blocked.kind == "blocked" and "origin policy" in blocked.title and not team.requests("dev T1")


async def test_a_default_cap_counts_tokens_when_no_price_is_known(team, monkeypatch):
    monkeypatch.setattr("brabo_core.policy.ledger.DEFAULT_TASK_BUDGET", 4000)
    team.says["dev T1"] = [Say(call("terminal", command=f"seq {4000 + n}")) for n in range(9)]

    (ask,) = (await team.run()).inbox
    assert "budget is 32,000 tokens" in ask.detail
    assert 0 < (await team.project.cost()).by_task["T1"].usage.tokens <= 32_000


async def test_each_notice_is_given_once(team):
    await team.restart(models={MODEL: {"input": 100, "output": 0}}, budget_usd=5)
    team.says["dev T1"] = [Say(call("terminal", command=f"echo {n}")) for n in range(59)]
    await team.restart(task_budget_usd=100)
    await team.run()
    assert [(each.scope, each.percentage) for each in await team.events("budget.notice")] == [
        ("project", percentage) for percentage in (70, 90, 100)
    ]


async def test_parallel_developers_cannot_pass_a_cap_together(team):
    team.tasks, lock = {f"T{n}": f"part{n}" for n in range(1, 6)}, threading.Lock()
    await team.restart(models={MODEL: {"input": 0, "output": 10}}, area_budgets_usd={"dev": 0.2})

    def spend_the_whole_output_cap(_):
        with lock:
            return Say("x" * 32_700, call("terminal", command="true"))

    for task in team.tasks:
        team.says[f"dev {task}"] = [spend_the_whole_output_cap] * 5

    (ask,) = (await team.run()).inbox
    spent = (await team.project.cost()).by_agent
    assert "area dev" in ask.title
    assert (
        160_000 < sum(each.usage.cost_micros for name, each in spent.items() if name.startswith("dev-part")) <= 200_000
    )


async def test_fifty_agents_at_once_cannot_pass_a_cap(team):
    from brabo_app.work.seat import Seat
    from brabo_app.work.turns import take_turn

    await team.restart(models={MODEL: {"input": 0, "output": 10}}, budget_usd=1)
    await team.project.run(BRIEF)
    team.says["creative"] = [Say("x" * 32_768)] * 50
    wired = team.project._team(await team.project._open())

    async with anyio.create_task_group() as agents:
        for number in range(50):
            seat = Seat(wired, f"agent-{number}", f"s1/agent-{number}")
            agents.start_soon(partial(take_turn, role=wired.roles["creative"]), seat, lambda: ("Go.", ()))
    await wired.models.aclose()

    status = await team.project.status()
    assert 900_000 < status.spend.usage.cost_micros <= 1_000_000
    assert sum("Raise the project budget" in item.title for item in status.inbox) == 1


async def test_the_model_is_chosen_by_agent_then_area_then_project(team):
    team.tasks = {"T1": "core", "T2": "api"}
    chosen = {"dev": "for-developers", "dev-api": "for-the-api", "architect": "for-the-architect"}
    await team.restart(agent_models={agent: f"openai-compatible:{model}" for agent, model in chosen.items()})
    await team.run()

    assert {who_asks(request): request["model"] for request in team.server.requests} == {
        "strategy T1": "scripted",
        "strategy T2": "scripted",
        **dict.fromkeys(["creative", "po", "dev-lead", "qa T1", "qa T2"], "scripted"),
        "architect": "for-the-architect",
        "dev T1": "for-developers",
        "dev T2": "for-the-api",
    }


async def test_a_request_for_more_lapses_with_a_new_budget_or_with_its_task(team):
    team.tasks = {"T1": "core", "T2": "api"}
    await team.restart(models=PRICED, task_budget_usd=0.02)
    assert len((await team.run()).inbox) == 2

    await team.project.cancel("T2")
    assert len(await team.project.inbox()) == 1
    await team.restart(task_budget_usd=5)
    assert [item.kind for item in (await team.run()).inbox] == ["merge"]
