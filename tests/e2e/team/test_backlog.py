"""Rules, stories and tasks: the agent's tool and the person's command go through the same rule."""

import json

import pytest
from support.team import BRIEF, rule, story

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


def task(story_id, title, description="Do it.", **more):
    return call("create_task", story_id=story_id, title=title, description=description, **more)


def retire(rule_id, **citing):
    return call("retire_business_rule", rule_id=rule_id, reason="It changed.", **citing)


async def stories(team):
    return {each.story.id: each for epic in (await team.project.backlog()).epics for each in epic.stories}


async def answered_question(team, *affects):
    await team.tools_say("po", call("declare_open_question", question="Really?", suggestion="Yes.", affects=affects))
    await team.project.answer("Q1")


@pytest.mark.rule("RN-727")
async def test_a_draft_is_corrected_or_archived_by_the_po_or_the_person_and_nothing_is_deleted(team):
    team.says["po"] = [
        Say(*team.backlog(), *(each for n in (2, 3) for each in (story(f"Copy {n}"), task(f"S{n}", "Again"))))
    ]
    team.says["po"].append(
        Say(call("archive_story", story_id="S2", reason="A copy."), call("update_story", story_id="S1", title="Tally"))
    )
    team.says["architect"] = [Say("Wait.")] * 3
    await team.plan_waits()
    await team.project.archive_story("S3", "Another copy.")
    await team.project.edit_story("s1", title="Tally things")

    assert [each.story.title for each in (await stories(team)).values()] == ["Tally things"]
    assert [each.previous_title for each in await team.events("backlog.story_updated")] == ["Count", "Tally"]
    assert [(each.story, each.tasks) for each in await team.events("backlog.story_archived")] == [
        ("S2", ("T2",)),
        ("S3", ("T3",)),
    ]
    with pytest.raises(Refusal) as refused:
        await team.project.edit_story("S2", title="Back")
    assert refused.value.code == "story_archived"
    results = await team.tools_say(
        "po", call("update_story", story_id="S2", title="Back"), task("S3", "More"), call("read_backlog")
    )
    assert results[0] == f"Not recorded. {refused.value.message}"
    assert "archived" in results[1] and "Copy" not in results[2]

    team.says["architect"] = [Say(*team.architecture())]
    assert [task.id for task in (await team.finish()).tasks] == ["T1"], "their tasks leave the plan too"


@pytest.mark.rule("RN-727", "RN-859")
async def test_a_ready_story_changes_only_by_an_answered_question_and_never_under_a_running_task(team):
    await team.plan_waits()
    await team.project.promote_story("S1")
    await team.tools_say("po", call("declare_open_question", question="Really?", affects=["S1"]))

    async def refusal(command):
        with pytest.raises(Refusal) as refused:
            await command
        return refused.value

    assert (await refusal(team.project.archive_story("S1", "No."))).code == "story_not_draft"
    assert (await refusal(team.project.edit_story("S1", title="New", question="Q1"))).code == "question_not_answered"
    await team.project.answer("Q1", "Yes.")
    assert "a question's: Q1" in (await refusal(team.project.edit_story("S1", title="New"))).message

    assert await team.tools_say(
        "po", call("complete_story", story_id="S1", requirements=["It sums"], question_id="Q1")
    ) == ["Corrected."]
    corrected = (await stories(team))["S1"]
    assert (corrected.status, corrected.story.requirements) == ("ready", ("It sums",))

    await team.run()
    assert (await refusal(team.project.edit_story("S1", title="New", question="Q1"))).code == "story_has_running_task"


async def test_an_incomplete_story_is_not_promoted_and_the_po_is_told_to_complete_it(team):
    epic, _, first = team.backlog()
    team.says["po"] = [Say(epic, story("Count", definition_of_done=[]), first), *[Say("Done.")] * 3]
    (stalled,) = (await team.plan_waits()).inbox
    assert "S1 (a definition of done)" in stalled.detail and "use complete_story" in team.told("po", "tool")[1]
    with pytest.raises(Refusal, match="lacks a definition of done"):
        await team.project.promote_story("S1")

    await team.tools_say("po", call("complete_story", story_id="S1", definition_of_done=["Tested"]))
    await team.project.promote_story("S1")
    assert (await stories(team))["S1"].status == "ready"


@pytest.mark.rule("AT-805")
async def test_a_task_is_corrected_until_it_starts(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await team.plan_waits()
    assert await team.tools_say(
        "po", call("update_task", task_id=" t2", title="Second"), call("update_task", task_id="T2", title="Second")
    ) == ["Corrected.", "Nothing changed: it already says that."]
    assert "1 task correction" not in (await team.events("turn.ended"))[0].closing
    assert "task corrections" in (await team.events("turn.ended"))[-1].closing

    await team.run()
    started, ready = await team.tools_say(
        "dev-lead", *(call("update_task", task_id=id, title="X") for id in ("T1", "T2"))
    )
    assert "only a task that has not started" in started and "S1 is ready" in ready
    assert [each.title for each in await team.events("backlog.task_updated")] == ["Second"]


@pytest.mark.rule("RN-1020")
async def test_a_rule_is_retired_for_its_replacement_or_the_persons_answer(team):
    await team.plan_waits()
    await answered_question(team)
    uncited, itself, bare, _, retired, again, linked = await team.tools_say(
        "po",
        retire("R1"),
        retire("R1", replaced_by="R1"),
        retire("R1", question_id="Q1"),
        rule("Things are summed"),
        retire("R1", replaced_by="R2"),
        retire("R1", replaced_by="R2"),
        story("Old", ["R1"]),
    )
    assert "Cite the rule" in uncited and "replace itself" in itself and "S1 would be left with no rule" in bare
    assert retired == "Retired." and "has been retired; use R2" in again and "has been retired" in linked
    assert [(each.rule.id, each.stories) for each in await team.project.rules()] == [("R2", ["S1"])]

    _, _, unanswered, answered = await team.tools_say(
        "creative",
        rule("Things are counted"),
        call("declare_open_question", question="Still counted?"),
        retire("R3", question_id="Q2"),
        retire("R3", question_id="Q1"),
    )
    assert "Q2 is still open" in unanswered and answered == "Retired."
    for agent in ("creative", "po", "architect", "dev-lead"):
        may = agent in ("creative", "po")
        assert ("retire_business_rule" in team.tool_names(agent)) is may
        assert ("Retire a rule" in team.told(agent, "system")[0]) is may


@pytest.mark.rule("RN-893", "RN-908")
@pytest.mark.parametrize(
    "instruction", ["boundaries (empty, zero", "Read before you write", "all the epics in one reply"]
)
async def test_the_pos_instructions_reach_the_po_and_nobody_else(team, instruction):
    await team.run()
    told = [
        who
        for who in ("creative", "po", "architect", "dev-lead", "dev T1", "qa T1")
        if instruction in team.told(who, "system")[0]
    ]
    assert told == ["po"] and "R1 Things are counted" in team.told("po")[0]


@pytest.mark.rule("RN-1006")
async def test_the_dev_lead_creates_the_foundation_task_that_a_plan_lacks(team):
    team.tasks, team.depends = {"T1": "api", "T2": "store"}, {"api": ["store"]}
    epic, first, one, _ = team.backlog()
    team.says["po"] = [Say(epic, first, one, story("Other"), task("S2", "Elsewhere"))]
    placed = call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["api"]}])
    team.says["architect"] = [Say(*team.architecture(), placed)]
    team.says["dev-lead"] = [
        Say(team.plan(tasks=[{"task_id": id, "module": "api"} for id in ("T1", "T2")])),
        Say(task("S2", "Lay the store", module="store"), task("S1", "Lay the store", module="store")),
        Say(
            team.plan(tasks=[{"task_id": f"T{n}", "module": name} for n, name in enumerate(("api", "api", "store"), 1)])
        ),
    ]
    assert [item.id for item in (await team.run()).inbox] == ["T3"]

    refused, wrong_story, created = team.told("dev-lead", "tool")
    assert "api depends on store, which has no task" in refused and "S2 does not list store" in wrong_story
    assert created == "Created T3." and "Depends on store" in team.told("dev-lead")[0]


@pytest.mark.rule("RN-1011")
async def test_a_plan_is_refused_when_a_task_cites_another_modules_route(team):
    team.tasks = {"T1": "core", "T2": "api"}
    epic, _, _, two = team.backlog()
    cites = story("Count", requirements=["GET /counts/42/ answers", "DELETE /counts/{id} removes"])
    team.says["po"] = [Say(epic, cites, task("S1", "Serve `GET /counts/:id`.", "And GET /unknown."), two)]
    route = {"kind": "route", "signature": "GET /counts/{count_id}?full=1", "description": "One."}
    contracts = call("declare_module_contracts", contracts=[{"module": "api", "exposes": [route]}])
    team.says["architect"] = [Say(*team.architecture(), contracts)]
    team.says["dev-lead"] = [
        Say(team.plan()),
        Say(team.plan(tasks=[{"task_id": id, "module": "api"} for id in team.tasks])),
    ]
    await team.plan_waits()

    assert team.told("architect", "tool")[-1].endswith("no contract declares:\nS1: DELETE /counts/{}")
    assert "cites GET /counts/{}, which the contracts give to api" in team.told("dev-lead", "tool")[0]
    assert len(await team.events("plan.proposed")) == 1


async def test_a_plan_is_checked_again_when_it_is_approved(team):
    (plan,) = (await team.plan_waits()).inbox
    await team.tools_say("po", task("S1", "A late one"))
    with pytest.raises(Refusal, match="leaves out T2"):
        await team.project.approve(plan.id)


def test_the_persons_commands(team):
    team.says["creative"] = [
        Say(rule("Counted"), call("declare_open_question", question="From zero?", suggestion="No."))
    ]
    team.says["po"] = [Say(*team.backlog(), story("Copy"), task("S2", "Again"))]
    team.says["architect"] = [Say("Wait.")] * 3
    team.cli(*team.run_arguments(), "--auto")

    def printed(*arguments):
        done = team.cli(*arguments)
        return done.stdout + done.stderr

    assert printed("edit", "S1", "--title", "Tally") == "Corrected S1.\n"
    assert printed("archive", "S2", "A copy.") == "Archived S2.\n"
    assert printed("promote", "S1") == "S1 is ready.\n"
    assert "only a draft is archived" in printed("archive", "S1", "No.")
    assert "S1 Tally [ready; covers R1]" in printed("backlog") and "Covered: 1 of 1 rules" in printed("backlog")
    assert "R1 Counted [S1]" in printed("rules") and "From zero? → No." in printed("decisions")
    assert printed("questions") == "No question is open.\n"
    assert json.loads(printed("questions", "--all", "--json"))[0]["answer"] == "No."
    assert BRIEF in printed("status")


async def test_a_second_brief_that_replaces_a_rule_is_not_done_until_the_replacement_is_built(team):
    await team.finish()
    team.says["creative"] = [Say(rule("Things are counted twice"), retire("R1", replaced_by="R2"))]
    team.says["po"] = [Say("It is all covered.")] * 3
    (stalled,) = (await team.project.run("Count twice.", auto=True)).inbox
    assert "a story for R2" in stalled.detail and "still need a story\nR2" in team.told("po")[0]


async def test_a_second_brief_may_be_wholly_technical(team):
    await team.finish()
    payload = {"context": "Deployment", "options": [], "choice": "Add Docker", "consequences": "Infra joins."}
    team.says["creative"] = [Say(call("emit_artifact", type="decision_record", payload=payload))]
    assert [item.kind for item in (await team.project.run("Add Docker.")).inbox] == ["ready"]


async def test_no_text_of_a_model_is_without_a_cap(team):
    await team.plan_waits()
    module = {"name": "core", "responsibility": "x" * 9000, "stack": "Python"}
    assert (
        "at most 8,000 characters"
        in (await team.tools_say("architect", call("create_module_map", modules=[module])))[0]
    )


async def test_a_requirement_changed_halfway_reaches_the_next_task_before_it_starts(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await team.run()
    await team.project.merge("T1")
    await team.tools_say(
        "creative",
        rule("Things are weighed", "By the gram."),
        rule("Nothing is lost"),
        call("retire_business_rule", rule_id="R1", reason="The person wants weights.", replaced_by="R2"),
    )
    corrected = call(
        "complete_story", story_id="S1", rule_ids=["R2", "R3"], requirements=["It weighs"], question_id="R2"
    )
    team.says["po"] = [Say(corrected), Say("Corrected.")]
    await team.run()

    assert team.told("po", "tool")[-1] == "Corrected." and "Check S1 against it" in str(team.told("po"))
    (told,) = team.told("dev T2")
    assert "It weighs" in told and "R1 Things are counted is retired" in told and "By the gram" in told
