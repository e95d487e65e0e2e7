"""The Psychologist and Anamnesis."""

import re

import anyio
import pytest
from support import postgres
from support.team import BRIEF, rejection

from brabo_app import Person, Refusal
from brabo_app.roles.templates import Templates, filled
from brabo_app.testing import Say, call
from brabo_app.work import analyses
from brabo_core.events import Stamp
from brabo_core.knowledge.learning import ANAMNESIS, Learning, WindowPaid
from brabo_core.knowledge.profiles import Draft, Learnt

pytestmark = pytest.mark.anyio

postgres_url = postgres.postgres_url
OTHER = Person("other", "maintainer")


def first_event(request):
    return int(re.search(r"(?m)^(\d+) person ", request["messages"][1]["content"])[1])


def supposing(*subjects, evidence=None):
    def say(request):
        cited = evidence or [first_event(request)]
        drafts = [
            {"about": each, "statement": f"Ocelot {each}.", "advice": f"Lynx {each}.", "evidence": cited}
            for each in subjects
        ]
        return Say(call("emit_hypotheses", hypotheses=drafts))

    return say


def rating(competency):
    return lambda request: Say(
        call(
            "emit_proficiency",
            levels=[{"competency": competency, "level": "beginner", "evidence": [first_event(request)]}],
        )
    )


async def write_five_things(team):
    for number in range(5):
        await team.project.send("creative", f"Remark {number}.")
    return await team.project.run()


def stored_bytes(team):
    return b"".join(path.read_bytes() for path in team.home.glob("brabo.db*") if path.is_file())


@pytest.mark.rule("RN-454")
async def test_both_are_paused_by_default_which_can_be_read_with_no_effect(team):
    await team.finish()
    await write_five_things(team)
    events, calls = len(await team.events()), len(team.server.requests)

    paused = await team.project.insights()
    assert not (
        paused.psychologist.enabled
        or paused.anamnesis.enabled
        or team.requests("psychologist")
        or team.requests("anamnesis")
    )
    assert "Psychologist: paused" in team.cli("insights").stdout
    await team.restart(psychologist=True)
    assert (await team.project.insights()).psychologist.enabled
    assert (len(await team.events()), len(team.server.requests)) == (events, calls)


async def test_hypotheses_need_real_evidence_are_paid_for_once_and_reach_agents_when_accepted(team):
    await team.restart(psychologist=True)
    team.says["psychologist"] = [supposing("po", evidence=[99999]), supposing("po", "person", "architect")]
    assert (await team.finish()).outcome == "done"
    await team.run()
    assert len(team.requests("psychologist")) == 2 and "99999 is not an event" in team.told("psychologist", "tool")[0]
    assert "psychologist" in (await team.project.cost()).by_agent

    assert [each.id for each in (await team.project.insights(by=OTHER)).hypotheses] == ["H1", "H3"]
    with pytest.raises(Refusal, match="no hypothesis"):
        await team.project.decide_hypothesis("H2", accepted=True, by=OTHER)
    with pytest.raises(Refusal, match="maintainer"):
        await team.project.decide_hypothesis("H1", accepted=True, by=Person("junior", "developer"))
    await team.project.chat("po", "Hello.")
    assert "Lynx" not in str(team.requests("po")[-1])

    for id in ("H1", "H2", "H3"):
        await team.project.decide_hypothesis(id, accepted=True)
    await team.project.chat("po", "Hello.")
    assert set(re.findall(r"Lynx (\w+)", str(team.requests("po")[-1]))) == {"po", "person"}

    assert "Ocelot" not in str(await team.events()) and b"Ocelot person" in stored_bytes(team)
    await team.project.erase_profile()
    assert b"Ocelot person" not in stored_bytes(team)
    assert b"Ocelot" not in stored_bytes(team), "those about a role were drawn from the person's words"
    assert b"Ocelot" not in b"".join([line async for line in team.project.export()])
    assert [each.id for each in await team.events("learning.hypothesis_decided")] == ["H1", "H3"]


@pytest.mark.rule("RN-417")
async def test_search_hits_take_the_place_of_events_and_a_template_can_be_replaced(team, monkeypatch):
    monkeypatch.setattr(analyses, "MAX_ITEMS", 3)
    (team.home / "prompts").mkdir(parents=True)
    (team.home / "prompts" / "psychologist-kickoff.md").write_text("Look at these.\n{{events}}")
    (team.home / "prompts" / "psychologist.md").write_bytes(b"\xff\xfe")
    await team.restart(psychologist=True)
    team.says["qa T1"] = [rejection(), rejection()]
    await team.finish()

    (told,) = team.told("psychologist")
    assert told.startswith("Look at these.\n(2 earlier events are left out.)")
    assert len(re.findall(r"(?m)^\d+ \S+ \w+\.\w+ ", told)) == 2
    assert "(the search was lexical only):\n/story/S1: " in told


@pytest.mark.rule("RN-417")
def test_a_template_falls_back_and_its_values_stay_text(tmp_path):
    (tmp_path / "anamnesis-kickoff.md").write_text(" \n")
    assert "{{events}}" in Templates({}, tmp_path)("anamnesis-kickoff")
    assert filled("{{a}} {{b}}", {"a": "{{b}}", "b": r"\1", "c": "Last."}) == "{{b}} \\1\n\nLast."


async def test_a_profile_is_from_the_catalogue_reaches_the_agents_and_is_really_erased(team):
    await team.restart(anamnesis=True)
    await team.project.run(BRIEF)
    assert not team.requests("anamnesis")
    team.says["anamnesis"] = [rating("anxiety"), rating("Testing")]
    await write_five_things(team)
    assert "Only these are profiled" in team.told("anamnesis", "tool")[0]
    assert [each.competency for each in (await team.project.insights()).profile] == ["testing"]
    assert not (await team.project.insights(by=OTHER)).profile

    await team.project.chat("creative", "Hello.")
    assert "testing beginner" in str(team.requests("creative")[-1])
    await team.project.chat("creative", "What is their level?", by=OTHER)
    assert "beginner" not in str(team.requests("creative")[-1])
    assert b"anxiety" not in stored_bytes(team)

    assert team.cli("forget-me", "--opt-out").returncode == 0
    await write_five_things(team)
    assert b"beginner" not in stored_bytes(team) and "beginner" not in str(team.requests("creative")[-1])
    assert len(team.requests("anamnesis")) == 2


async def test_a_patch_is_the_persons_to_approve_has_versions_and_is_not_proposed_again_once_denied(team):
    async def proposed(text):
        team.says["anamnesis"] = [Say(call("propose_instruction_patch", role="creative", text=text))]
        await write_five_things(team)
        return [item for item in (await team.run()).inbox if item.kind == "approval"]

    async def prompt():
        await team.project.chat("creative", "Hello.")
        return team.told("creative", "system")[0]

    team.permit(allow=["InstructionPatch()", "Terminal()"])
    await team.restart(anamnesis=True)
    await team.project.run(BRIEF)
    (patch,) = await proposed("Be brief.")
    assert patch.detail == "Be brief." and "Be brief." not in await prompt()
    await team.project.approve(patch.id)
    assert "Be brief." in await prompt()
    assert "Remark 4" in team.told("anamnesis")[0]

    await team.project.deny((await proposed("Rhyme."))[0].id)
    assert not await proposed(" rhyme. ") and "denied this very patch" in team.told("anamnesis", "tool")[0]
    assert team.told("anamnesis")[0].count("Remark 4") == 1, "each window is read once"

    await team.project.roll_back_instructions("creative", 0)
    assert "Be brief." not in await prompt()
    assert [each.version for each in (await team.project.insights()).patches["creative"]] == [1, 2]


def test_anamnesis_runs_four_times_a_utc_day_at_most():
    learning = Learning()
    for hour in range(4):
        learning.apply(WindowPaid(ANAMNESIS, "a", hour), Stamp("s1", at=86400 + hour * 3600))
    for _ in range(5):
        learning.wrote("b")
    assert (learning.next_to_profile(2 * 86400 - 1), learning.next_to_profile(2 * 86400)) == (None, "b")


def erasing_first(team, say):
    """The person erases their profile, from another process, while the model is thinking."""

    def slowly(request):
        assert team.cli("forget-me").returncode == 0
        return say(request)

    return slowly


async def test_an_analysis_in_flight_keeps_nothing_of_one_who_erases(team):
    await team.restart(anamnesis=True, psychologist=True)
    await team.project.run(BRIEF)
    patch = Say(call("propose_instruction_patch", role="po", text="Explain it slowly."))
    team.says["anamnesis"] = [erasing_first(team, lambda _: patch), rating("git")]
    await write_five_things(team)
    assert len(team.requests("anamnesis")) == 2 and b"slowly" not in stored_bytes(team)

    await team.project.send("creative", "One more.")
    team.says["psychologist"] = [erasing_first(team, supposing("person", "po"))]
    await team.finish()
    (told,) = team.told("psychologist")
    assert "One more." in told and "Remark" not in told, "what came before an erasure is not read again"
    found = await team.project.insights()
    assert not (found.profile or found.hypotheses or found.psychologist.last_failure or found.anamnesis.last_failure)
    assert not re.search(b"Ocelot|beginner", stored_bytes(team))


def test_an_erasure_spares_what_is_neither_about_the_person_nor_drawn_from_them():
    learnt, shown = Learnt(), {1: "author", 2: "colleague", 3: "qa"}
    drafts = [Draft(about, "It is so.", "Do so.", (event,)) for about in ("po", "author") for event in shown]
    learnt.suppose("s1", drafts, shown, ["po"], ["author", "colleague"])
    learnt.erase("author")
    assert [(each.about, each.evidence) for each in learnt.hypotheses] == [("po", (2,)), ("po", (3,))]


async def test_erasing_again_does_not_opt_back_in(team):
    await team.project.run(BRIEF)
    await team.project.erase_profile(opt_out=True)
    await team.project.erase_profile()
    team.cli("forget-me")
    assert (await team.project.insights()).opted_out
    team.cli("forget-me", "--opt-in")
    assert not (await team.project.insights()).opted_out


async def test_a_window_whose_first_call_a_kill_cut_short_is_not_paid_for_again(team):
    def kill(request):
        process.kill()
        return rating("git")(request)

    await team.project.run(BRIEF)
    for number in range(5):
        await team.project.send("creative", f"Remark {number}.")
    team.says["anamnesis"] = [kill]
    (team.home / "brabo.toml").write_text("anamnesis = true")
    async with await anyio.open_process(team.command("run")) as process:
        await process.wait()

    await team.restart()
    await team.project.run()
    assert len(team.requests("anamnesis")) == 1
    assert (await team.project.insights()).anamnesis.last_failure == "interrupted"


async def test_a_deviation_is_a_maintainers_to_accept_and_is_erased_from_postgres_too(team, postgres_url):
    def report(role):
        said = {"role": role, "deviation": "It writes ocelots.", "advice": "Write lynxes."}
        return lambda request: Say(call("report_agent_deviation", **said, evidence=[first_event(request)]))

    async def exported():
        return b"".join([line async for line in team.project.export()])

    await team.restart(anamnesis=True, store=postgres_url)
    await team.project.run(BRIEF)
    team.says["anamnesis"] = [report("person"), report("creative"), rating("git")]
    await write_five_things(team)
    assert "The roles are" in team.told("anamnesis", "tool")[0]
    (deviation,) = (await team.project.insights(by=OTHER)).hypotheses
    await team.project.decide_hypothesis(deviation.id, accepted=True, by=OTHER)
    await team.project.chat("creative", "Hello.")
    assert "Write lynxes." in str(team.requests("creative")[-1]) and "ocelots" not in str(await team.events())

    assert b"beginner" in await exported()
    await team.project.erase_profile()
    assert not re.search(b"beginner|ocelots", await exported())
