"""Open questions, and the decisions that their answers become."""

import pytest
from support.team import BRIEF, rule, story

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


def ask(question, **more):
    return call("declare_open_question", question=question, **more)


def decide(choice, *affects):
    payload = {"context": "A choice", "options": ["this", "that"], "choice": choice, "consequences": "Some."}
    return call("emit_artifact", type="decision_record", payload=payload | {"affects": affects})


def needs_the_person(question):
    return Say(call("emit_qa_verdict", verdict="needs_user_decision", summary="In doubt.", question=question))


def section(text, heading):
    return text.partition(f"## {heading}")[2].partition("\n## ")[0]


@pytest.mark.rule("RN-858")
async def test_a_question_is_durable_and_only_its_sessions_author_answers_it(team):
    team.says["creative"] = [Say(rule("Counted"), ask("From zero?", affects=["R1"]))]
    await team.project.run(BRIEF, by="author")
    await team.restart()

    with pytest.raises(Refusal) as refused:
        await team.project.answer("Q1", "Yes.", by="another")
    assert refused.value.code == "not_the_sessions_author" and not await team.project.decisions()

    await team.project.answer("Q1", "Yes.", by="author")
    (decision,) = await team.project.decisions()
    assert (decision.context, decision.choice, decision.question, decision.affects) == (
        "From zero?",
        "Yes.",
        "Q1",
        ("R1",),
    )
    assert not await team.project.questions()


@pytest.mark.rule("RN-858", "RN-860", "RN-870")
async def test_qa_parks_on_a_question_spends_no_correction_and_resumes_on_the_answer(team):
    team.says["creative"] = [Say(rule("Counted"), ask("From zero?", suggestion="Yes."))]
    team.says["qa T1"] = [needs_the_person("Q9"), needs_the_person("Q1"), needs_the_person("Is empty an error?")]

    status = await team.run()
    assert [(item.kind, item.id) for item in status.inbox] == [("question", "Q2")]
    unknown, answered = team.told("qa T1", "tool")
    assert "no question 'Q9'" in unknown and "Q1 has its answer: Yes." in answered
    assert len(await team.events("pr.gate_parked")) == 1

    await team.project.answer("Q2", "No, it is zero.")
    status = await team.run()
    assert status.inbox[0].kind == "merge" and status.tasks[0].corrections == 0
    assert "No, it is zero." in team.told("qa T1")[-1] and len(await team.events("pr.suite_ran")) == 1


@pytest.mark.rule("RN-871")
async def test_a_question_names_a_rule_by_its_exact_title_and_keeps_its_id(team):
    team.says["creative"] = [Say(rule("Counted"), ask("One?", affects=["counted"]), ask("Two?", affects=["Counted"]))]
    await team.project.run(BRIEF)
    assert "Not known: 'counted'" in team.told("creative", "tool")[1]
    assert [each.question.affects for each in await team.project.questions()] == [("R1",)]


@pytest.mark.rule("RN-1003")
async def test_an_agent_closes_what_the_person_has_answered_in_the_chat_and_nothing_else(team):
    close = call("answer_open_question", question_id="Q1")
    team.says["creative"] = [Say(rule("Counted"), ask("From zero?", suggestion="Yes."), ask("Base?"), close)]
    await team.project.run(BRIEF)
    assert "has not written to you since Q1" in team.told("creative", "tool")[-1]

    team.says["creative"] = [Say(close)]
    await team.project.chat("creative", "Yes, take it.", by="another")
    assert len(await team.project.questions()) == 2, "only the session's author has that authority"

    closed, again, _ = await team.tools_say(
        "creative", close, close, call("answer_open_question", question_id="Q2", answer="Ten.")
    )
    assert closed == "Closed." and "has its answer: Yes." in again
    assert [result.outcome for result in await team.events("tool.result")][-3:] == ["done"] * 3
    assert [(each.choice, each.by_person) for each in await team.project.decisions()] == [
        ("Yes.", True),
        ("Ten.", True),
    ]

    await team.run()
    for who in ("creative", "po", "architect", "dev-lead", "dev T1", "qa T1"):
        asks = " " not in who
        assert ("answer_open_question" in team.tool_names(who)) is asks
        assert ("beyond doubt" in team.told(who, "system")[0]) is asks


@pytest.mark.rule("RN-1058")
async def test_open_questions_come_first_in_whole_lines_and_the_total_is_stated(team):
    questions = [ask(f"{n:02} {'long ' * 90}?", suggestion="so " * 90) for n in range(53)]
    team.says["creative"] = [Say(rule("Counted"), decide("Use integers"), *questions)]
    await team.project.run(BRIEF)
    (listed,) = await team.tools_say("creative", call("list_open_questions"))

    note = team.told("creative")[-1].partition("Open questions (53):\n")[2]
    *shown, total, decisions, decided = note.splitlines()[: note.count("\nQ") + 4]
    assert len(note) < 3000 and [line.split()[0] for line in shown] == [f"Q{n + 1}" for n in range(len(shown))]
    assert all(line.endswith("…") and "Suggestion" in line for line in shown)
    assert total == f"{len(shown)} of 53 are listed here; list_open_questions shows the rest."
    assert decisions.startswith("Decisions") and "Use integers" in decided
    assert len(listed.splitlines()) == 51 and listed.startswith("Q1 (creative)") and listed.endswith("Total: 53")
    assert not any("Open questions" in each.text for each in await team.events("turn.started")), "it is never logged"


async def test_structured_questions_show_their_options(team):
    form = [
        {"question": f"Base for {what}?", "options": ["Two", "Ten"], "suggestion": "Ten"}
        for what in ("input", "output")
    ]
    team.says["creative"] = [Say(rule("Counted"), call("ask_structured_questions", questions=form))]
    assert [(item.id, item.detail) for item in (await team.project.run(BRIEF)).inbox] == [
        (id, "- Two\n- Ten") for id in ("Q1", "Q2")
    ]


@pytest.mark.rule("RN-505")
async def test_every_conversational_agent_records_decisions_and_none_is_replaced(team):
    await team.run()
    for agent in ("staff", "ux-designer"):
        await team.project.hand_off(agent)
    agents = ["creative", "po", "architect", "dev-lead", "staff", "ux-designer"]
    for agent in agents:
        incomplete = call(
            "emit_artifact", type="decision_record", payload={"context": "A", "choice": "B", "options": []}
        )
        recorded, refused = await team.tools_say(agent, decide("The same"), incomplete)
        assert recorded == "Recorded." and "consequences` is required" in refused
    assert [entry.actor async for entry in team.project.log(types=["artifact.decision_record"])] == agents
    assert [each.choice for each in await team.project.decisions()] == ["The same"] * len(agents)


@pytest.mark.rule("RN-859", "RN-872", "RN-881", "AT-812")
async def test_a_tasks_decisions_reach_its_developer_and_qa_first_then_the_others_ten_in_all(team):
    team.tasks = {"T1": "core", "T2": "core-admin"}
    epic, first, one, _ = team.backlog()
    two = call("create_task", story_id="S2", title="Administer", description="Do it.")
    team.says["creative"] = [
        Say(rule("Counted"), rule("Administered"), ask("From zero?", suggestion="From one.", affects=["R1"]))
    ]
    team.says["po"] = [Say(epic, first, story("Admin", ["R2"]), one, two, decide("For the story", "S1"))]
    placed = call("assign_story_modules", stories=[{"story_id": "S2", "modules": ["core-admin"]}])
    own = [decide("For the module", "core"), decide("See modules/core/README.md"), decide("See modules/core-admin")]
    team.says["architect"] = [Say(*team.architecture(), placed, *own, *(decide(f"General {n}") for n in range(12)))]
    team.says["dev T1"] = [Say(call("list_decisions", skip=10), call("terminal", command="false"))]
    await team.run()

    for who in ("dev T1", "qa T1"):
        mine, others = (
            section(team.told(who)[0], heading) for heading in ("Decisions for this task", "Other decisions")
        )
        assert [line.split(" → ")[1].split(" (")[0] for line in mine.splitlines()[1:]] == [
            "See modules/core/README.md", "For the module", "For the story", "From one.",
        ]  # fmt: skip
        assert others.count("General") == 6 and "General 11" in others and "10 of 17 decisions are listed" in others
    assert "General 0" in team.told("dev T1", "tool")[0]
    for who in ("po", "architect", "dev-lead", "dev T1"):
        assert ("with the module in affects" in team.told(who, "system")[0]) is (who != "dev T1")


@pytest.mark.rule("RN-881")
async def test_with_no_decision_there_is_no_section_for_them(team):
    await team.run()
    assert "ecisions" not in team.told("dev T1")[0]


async def test_a_replaced_answer_reaches_its_asker_and_a_developer_who_was_briefed_on_the_old_one(team):
    asking = call("declare_open_question", question="Which separator?", suggestion="Comma")
    team.says["creative"] = [Say(rule("Things are counted"), asking)]
    await team.run()
    assert "Comma" in team.told("dev T1")[0]
    assert "brabo answer Q1 TEXT --replace" in team.cli("answer", "Q1", "Semicolon").stderr

    assert team.cli("answer", "Q1", "Semicolon", "--replace").returncode == 0
    await team.project.reject("T1", "It does not follow my answer.")
    await team.run()
    assert any("Answer: Semicolon" in told for told in team.told("creative"))
    correction, review = team.told("dev T1")[-1], team.told("qa T1")[0]
    assert "replaces the earlier answer.) → Semicolon" in correction and correction.count("follow my answer") == 1
    assert "Semicolon" in review and "Comma" not in review

    await team.project.reject("T1", "Once more.")
    await team.run()
    assert "Semicolon" not in team.told("dev T1")[-1], "each decision is told once"
