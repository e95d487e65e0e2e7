"""A planning agent is told what it would otherwise spend a call to read."""

import pytest

from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


async def test_the_architect_sees_the_rules_that_will_bind_its_routes(team):
    await team.plan_waits()

    assert "/openapi.json" in team.told("architect")[0] and "/openapi.json" not in team.told("po")[0]


async def test_a_replaced_rule_reaches_each_planner_with_what_it_changes(team):
    team.tasks = {"T1": "core"}
    await team.finish()
    weighed = {"title": "Things are weighed", "description": "By the gram."}
    story = {"title": "Weigh", "description": "Weigh things.", "rule_ids": ["R2"], "requirements": ["It weighs"]}
    lists = {"definition_of_ready": ["Agreed"], "definition_of_done": ["Tested"]}
    task = call("create_task", story_id="S2", title="Add the scales", description="In grams.")
    team.says["po"] = [Say(call("create_story", epic_id="E1", **story, **lists), task), Say("Written.")]
    placed = call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["core"]}])
    team.says["architect"] = [Say(placed), Say("Placed.")]
    team.says["dev-lead"] = [Say("Not yet.")] * 3
    await team.tools_say(
        "creative",
        call("emit_artifact", type="business_rule", payload=weighed),
        call("retire_business_rule", rule_id="R1", reason="The person wants weights.", replaced_by="R2"),
    )
    await team.project.run()

    po, architect, lead = (
        next(text for text in team.told(agent) if "cannot go on" in text) for agent in ("po", "architect", "dev-lead")
    )
    assert "R2 Things are weighed (replaces R1): By the gram." in po and "those replace\nS1 " in po
    assert "It weighs" in architect and "By the gram." in architect and "S1 " not in architect
    assert "T2 Add the scales" in lead and "rules R2 (replaces R1); modules core" in lead
