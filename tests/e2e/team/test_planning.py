"""From a brief to an approved plan, through the facade."""

import pytest
from support.team import BRIEF, git, needs_sandbox, rule, story

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

QUESTION = call("declare_open_question", question="Count from zero?", suggestion="From one.")


def waiting(status):
    return [(item.kind, item.id) for item in status.inbox]


async def test_the_person_answers_and_says_when_the_rules_are_ready(team):
    team.says["creative"] = [Say(rule("Things are counted"), QUESTION), Say("One question.")]

    status = await team.project.run(BRIEF)
    assert (status.outcome, waiting(status)) == ("waiting", [("question", "Q1")])
    with pytest.raises(Refusal, match="Answer Q1 first"):
        await team.project.approve("ready")

    await team.project.answer("Q1", "From zero.")
    assert waiting(await team.project.run()) == [("ready", "ready")]
    assert "Answer: From zero." in team.told("creative")[-1]
    assert not team.requests("po")

    await team.project.approve("ready")
    assert (await team.project.run()).stage == "plan"
    assert "Count from zero? → From zero." in team.told("po")[0]


async def test_a_question_is_answered_once(team):
    team.says["creative"] = [Say(rule("Counted"), QUESTION)]
    await team.project.run(BRIEF)
    with pytest.raises(Refusal, match="Known: Q1=Count from zero"):
        await team.project.answer("Q2", "Yes")
    await team.project.answer("q1")
    with pytest.raises(Refusal, match="has its answer: From one"):
        await team.project.answer("Q1", "From two.")


async def test_auto_accepts_a_suggestion_and_leaves_a_question_with_none(team):
    team.says["creative"] = [Say(rule("Counted"), QUESTION, call("declare_open_question", question="In what base?"))]

    assert waiting(await team.run()) == [("question", "Q2")]
    (answer,) = await team.events("open_question.answered")
    assert (answer.answer, answer.accepted_suggestion) == ("From one.", True)


async def test_the_person_can_ask_for_other_rules_before_they_are_ready(team):
    await team.project.run(BRIEF)
    team.says["creative"] = [Say(rule("Counts are shown"))]
    await team.project.send("creative", "Show them too.")

    (ready,) = (await team.project.run()).inbox
    assert team.told("creative")[-1] == "Show them too."
    assert "R2 Counts are shown" in ready.detail
    with pytest.raises(Refusal, match="not an active agent"):
        await team.project.send("architect", "Hello")


@pytest.mark.rule("RN-802")
async def test_the_plan_shows_its_commands_and_ceiling_and_approving_it_promotes_its_stories(team):
    team.tasks = {"T1": "core", "T2": "core", "T3": "api"}
    await team.restart(models={"openai-compatible:scripted": {"input": 1, "output": 2}})

    (plan,) = (await team.plan_waits()).inbox
    assert "Tests: python3 -m unittest discover" in plan.detail
    assert "Ceiling: $4.00, of which $2.50 for developers" in plan.detail and "$1.50 for QA" in plan.detail
    assert not await team.events("backlog.stories_promoted", "task.claimed")

    await team.project.approve(plan.id)
    (promoted,) = await team.events("backlog.stories_promoted")
    assert promoted.stories == ("S1",)
    with pytest.raises(Refusal, match="decided already"):
        await team.project.deny(plan.id)


async def test_a_denied_plan_goes_back_with_its_reason(team):
    (first,) = (await team.plan_waits()).inbox
    team.says["dev-lead"] = [Say(team.plan(test_command="make check"))]
    with pytest.raises(Refusal, match="Say why"):
        await team.project.deny(first.id)
    await team.project.deny(first.id, "Use make.")

    (second,) = (await team.project.run()).inbox
    assert "Denied by person: Use make." in team.told("dev-lead", "tool")[-1]
    assert "Tests: make check" in second.detail and second.id != first.id
    assert not await team.events("plan.approved")


async def test_a_refused_plan_stays_in_the_loop(team):
    team.tasks = {"T1": "core", "T2": "api"}
    team.says["dev-lead"] = [
        Say(team.plan(tasks=[{"task_id": "T1", "module": "core"}])),
        Say(team.plan(tasks=[{"task_id": "T9", "module": "core"}])),
        Say(team.plan(tasks=[{"task_id": "T1", "module": "web"}])),
    ]
    assert waiting(await team.plan_waits())[0][0] == "approval"
    left_out, unknown_task, unknown_module = team.told("dev-lead", "tool")
    assert "leaves out T2" in left_out
    assert "Known: T1=Task 1; T2=Task 2" in unknown_task
    assert "Modules: core, api" in unknown_module


@pytest.mark.parametrize("granted", [True, False])
async def test_the_sandbox_has_the_network_only_if_the_person_grants_it(team, granted):
    needs_sandbox()
    team.network = "egress"
    (network,) = (await team.plan_waits()).inbox
    assert "network" in network.title and not team.requests("dev-lead")

    await (team.project.approve if granted else team.project.deny)(network.id)
    await team.project.run()
    (started,) = await team.events("sandbox.started")
    assert started.network == ("egress" if granted else "none")
    assert ("There is no network" in team.told("dev-lead", "system")[0]) is not granted


async def test_an_agents_word_does_not_hand_the_work_on(team):
    team.says["po"] = [Say("The backlog is complete.")] * 3

    status = await team.run()
    assert waiting(status) == [("stalled", "po")] and "a story for R1" in status.inbox[0].detail
    assert "a story for R1" in team.told("po")[-1] and not team.requests("architect")

    team.says["po"] = [Say(*team.backlog())]
    assert waiting(await team.run()) == [("merge", "T1")]


@pytest.mark.rule("RN-905")
async def test_a_capped_turn_says_what_is_recorded_and_missing_and_waits_to_be_continued(team):
    team.says["po"] = [Say(call("create_epic", title=f"Epic {number}")) for number in range(12)]

    (capped,) = (await team.run()).inbox
    assert "limit of 12 steps" in capped.title and "12 epics" in capped.detail and "a story for R1" in capped.detail
    assert (await team.events("turn.ended"))[-1].missing == ("a story for R1",)
    assert len(team.requests("po")) == 12


@pytest.mark.rule("RN-894", "RN-896")
async def test_the_backlogs_refusals_say_what_to_do_and_write_nothing(team):
    team.says["po"] = [
        Say(
            call("create_epic", title="Café counting"),
            call("create_epic", title=" CAFE  counting"),
            story("Count", epic_id="EPIC_PLACEHOLDER", rule_ids=["R9"]),
            story("Cont\\u00e1-los"),
            call("create_task", story_id="S1", title="Task 1", description="Do it."),
        )
    ]
    await team.plan_waits()

    _, duplicate, unknown_epic, *_ = team.told("po", "tool")
    assert "exists already as E1" in duplicate
    assert "Known: E1=Café counting" in unknown_epic
    assert [each.title for each in await team.events("backlog.epic_created", "backlog.story_created")] == [
        "Café counting",
        "Contá-los",
    ]


@pytest.mark.rule("RN-896")
async def test_an_unknown_epics_refusal_lists_twenty_epics_and_their_total(team):
    await team.plan_waits()
    epics = [call("create_epic", title=f"Epic {number}") for number in range(2, 22)]
    *_, refused = await team.tools_say("po", *epics, story("Lost", epic_id="E99"))
    assert "E20=Epic 20; … 21 in all" in refused and "E21" not in refused


async def test_an_existing_repository_is_adopted_untouched_and_shown_to_the_architect(team):
    team.folder.mkdir()
    (team.folder / "legacy.py").write_text("ANSWER = 42\n")
    for arguments in (("init", "-b", "trunk"), ("add", "."), ("commit", "-m", "Start")):
        git(team.folder, *arguments)
    head = git(team.folder, "rev-parse", "HEAD")
    team.says["architect"] = [Say(call("read_file", path="legacy.py"), *team.architecture())]

    await team.run()
    assert "legacy.py" in team.told("architect")[0] and "ANSWER = 42\n" in team.told("architect", "tool")
    assert git(team.folder, "rev-parse", "HEAD") == head

    await team.project.merge("T1")
    assert git(team.folder, "branch", "--show-current") == "trunk" and (team.folder / "test_t1.py").exists()


async def test_another_brief_waits_for_the_first_and_then_extends_the_project(team):
    await team.run()
    with pytest.raises(Refusal, match="still working on another brief"):
        await team.project.run("Sum things.")
    assert (await team.finish()).outcome == "done"

    team.says["creative"] = [Say(rule("Things are summed"))]
    team.says["po"] = [Say(story("Sum", ["R2"]), call("create_task", story_id="S2", title="Sum", description="Add."))]
    team.says["architect"] = [Say(call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["core"]}]))]
    team.tasks = {"T2": "core"}
    assert waiting(await team.project.run("Sum things.", auto=True)) == [("merge", "T2")]
    assert "R1 Things are counted" in team.told("creative")[0]

    entries = [entry async for entry in team.project.log()]
    for session in ("s1", "s2"):
        numbers = [entry.seq for entry in entries if entry.session == session]
        assert numbers == list(range(1, len(numbers) + 1)) != []


async def test_the_language_reaches_the_request_and_the_closing_line(team):
    await team.restart(language="pt-BR")
    team.says["creative"] = [Say(rule("Contar")), Say("Pronto.")]
    await team.project.run(BRIEF)

    assert "pt-BR" in team.told("creative")[-1]
    assert (await team.events("turn.ended"))[0].closing == "Gravado neste turno: 1 regra de negócio."


async def test_auto_stops_answering_an_agent_that_never_runs_out_of_questions(team):
    for number in range(20):
        question = call("declare_open_question", question=f"And case {number}?", suggestion="Yes.")
        team.says["creative"] += [Say(rule(f"Rule {number}"), question), Say("One more.")]

    assert waiting(await team.run()) == [("question", "Q4")]
    assert not any(decision.by_person for decision in await team.project.decisions())


async def test_a_project_whose_every_task_is_dropped_before_its_plan_is_done(team):
    (plan,) = (await team.plan_waits()).inbox
    await team.project.cancel("T1")
    await team.project.deny(plan.id, "Never mind.")
    team.says["dev-lead"] = [Say("There is nothing to plan.")]
    assert (await team.project.run()).outcome == "done"
