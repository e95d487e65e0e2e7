"""Search, near-duplicates and metrics, as agents and people reach them."""

import json
import re

import pytest
from support.team import BRIEF, git, passing_test, rule, work

from brabo_app import Refusal
from brabo_app.roles.roles import team_roles
from brabo_app.roles.templates import Templates
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio


def repository(team, files):
    for path, content in files.items():
        (team.folder / path).parent.mkdir(parents=True, exist_ok=True)
        (team.folder / path).write_bytes(content.encode())
    for command in (("init", "-q", "-b", "main"), ("add", "."), ("commit", "-qm", "First")):
        git(team.folder, *command)


async def paths(project, query):
    return [hit.path for hit in (await project.search(query)).hits]


@pytest.mark.rule("RN-414")
async def test_an_agents_search_is_cited_capped_and_says_first_that_it_is_lexical(team):
    repository(
        team, {f"docs/{number}.md": f"zebra {'é語' * 550}" for number in range(14)} | {"a.py": "x = 1\nokapi = 2"}
    )
    await team.project.run(BRIEF)

    many, one, vote, wrong = await team.tools_say(
        "creative",
        call("rag_search", query="zebra", top_k=500),
        call("rag_search", query='okapi" OR (*'),
        call("rag_feedback", search_id="K1", hit=1, useful=True),
        call("rag_search", query=" "),
    )
    assert many.startswith("Lexical only") and ": 10 hits." in many and many.endswith("did not fit.]")
    assert 13_000 < len(many.encode()) <= 16 * 1024
    assert "a.py:1\nx = 1\nokapi = 2" in one
    assert "no tool" in vote and "Say what" in wrong
    assert sorted((each.query[:5], len(each.hits)) for each in await team.events("rag.search")) == [
        ("okapi", 1),
        ("zebra", 10),
    ]


@pytest.mark.rule("RN-414")
def test_who_can_search(tmp_path):
    roles = team_roles(Templates({}, tmp_path), {})
    without = {name for name, role in roles.items() if "rag_search" not in {tool.name for tool in role.tools}}
    assert without == {"infra-workflows", "psychologist", "anamnesis"}


@pytest.mark.rule("RN-982", "RN-985")
async def test_a_reply_shows_only_the_sources_that_its_turn_read(team):
    await team.project.run(BRIEF)
    team.says["creative"] = [Say(call("list_business_rules"), call("rag_search", query="counted")), Say("So [2] [8].")]

    assert (await team.project.chat("creative", "Why?")).text == "So [2]."
    assert "So [2]." in [each.text for each in (await team.project.conversation("creative")).messages]
    ended = (await team.events("turn.ended"))[-1]
    assert ([each.label for each in ended.sources], ended.citations) == (["the business rules", "/rule/R1:1"], (2,))
    assert (await team.events("agent.replied"))[-1].text == "So [2] [8]."


async def test_the_index_follows_merges_and_leaves_out_secrets_and_binaries(team):
    key = "-----BEGIN RSA " + "PRIVATE KEY-----\nquagga"
    repository(team, {".env": "quagga=1", "note.txt": key, "a.bin": "quagga\0", "old.md": "A coração of quagga."})
    team.says["dev T1"] = work(passing_test("T1", "parseWombatCount = 1"), call("terminal", command="rm old.md"))
    await team.run()
    assert await paths(team.project, "quagga CORACAO") == ["old.md"] and not await paths(team.project, "wombat")

    await team.finish()
    assert [each.changed for each in await team.events("rag.indexed")] == [2], "one file added, and one removed"
    assert await paths(team.project, "wombat") == ["test_t1.py"] and not await paths(team.project, "quagga")

    found = json.loads(team.cli("search", "things counted", "--json").stdout)
    assert found["hits"][0]["path"] == "/rule/R1" and found["degraded"]
    await team.project.rate_hit(found["id"], 1, useful=False)
    for search, hit, code in ((found["id"], 11, "unknown_hit"), ("K99", 1, "unknown_search")):
        with pytest.raises(Refusal) as refused:
            await team.project.rate_hit(search, hit, useful=True)
        assert refused.value.code == code

    other = team._brabo.project(team.folder.with_name("other"))
    await other.run(BRIEF)
    assert not await paths(other, "wombat")


async def test_a_near_duplicate_is_recorded_with_a_warning(team):
    await team.project.run(BRIEF)
    alike, other = await team.tools_say("creative", rule("Count the things"), rule("Things are never deleted"))
    assert alike.startswith("Recorded R2. It is much like R1") and other == "Recorded R3."
    assert [(each.id, each.like) for each in await team.events("backlog.near_duplicate")] == [("R2", "R1")]


async def test_an_embedder_finds_by_meaning_and_its_failure_is_told(team):
    class Embedder:
        model, broken = "test:animals", False

        async def embed(self, texts):
            if self.broken:
                raise Refusal("down", "The embedder is down.")
            return [[1, 0] if re.search("(?i)count|tall", text) else [0, 1] for text in texts]

        async def aclose(self):
            pass

    assert team.project
    team._brabo.container.embedder.override(embedder := Embedder())
    await team.project.run(BRIEF)
    found = await team.project.search("tally")
    assert ([hit.path for hit in found.hits], found.degraded) == (["/rule/R1"], "")
    assert "much like R1" in (await team.tools_say("creative", rule("Keep a tally")))[0]

    embedder.broken = True
    assert await team.tools_say("creative", rule("Tall ones too")) == ["Recorded R3."]
    assert (await team.events("backlog.near_duplicate"))[-1].skipped == "The embedder is down."
    assert "is down" in (await team.project.search("tally")).degraded


async def test_the_po_reads_the_same_metrics_as_the_person(team):
    team.tasks = {"T1": "core", "T2": "core"}
    await team.restart(models={"openai-compatible:scripted": {"input": 1, "output": 1}})
    await team.run()
    assert (await team.project.metrics()).median_lead_seconds is None
    await team.project.merge("T1")

    metrics = await team.project.metrics()
    assert list(metrics.funnel.values()) == [1, 1, 1, 2, 1, 1, 1] and metrics.median_lead_seconds > 0
    assert metrics.cost_per_task_micros == (await team.project.cost()).by_task["T1"].usage.cost_micros > 0
    assert await team.tools_say("po", call("read_product_metrics")) == [team.cli("metrics").stdout.strip()]
