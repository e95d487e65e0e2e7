"""ADR and infra pull requests, and the documents in the person's folder."""

import shutil

import pytest
from support.team import BRIEF, git, passing_test, rule, work

from brabo_app import Refusal
from brabo_app.testing import Say, call

pytestmark = pytest.mark.anyio

COMPOSE = "services:\n  app:\n    build: .\n    volumes: ['data:/data']\nvolumes:\n  data:\n"
WORKFLOW = {"path": ".github/workflows/ci.yml", "content": "on: push\njobs:\n  test:\n    runs-on: ubuntu-24.04\n"}
RUN = {
    "command": "docker compose up",
    "urls": [{"label": "App", "url": "http://localhost:8080", "kind": "web"}],
    "env_example": False,
}
ROUTE = call("route_modules_to_infra", routes=[{"module": "core", "image": "python:3.13-slim"}], notes="Port 8080.")


def adr(title, **more):
    return call("propose_adr", title=title, context="Why.", decision=f"{title}.", consequences="So.", **more)


def infra_pr(compose=COMPOSE, more=(), **changes):
    files = [{"path": "Dockerfile", "content": "FROM python:3.13-slim\n"}, {"path": "compose.yaml", "content": compose}]
    return call(
        "propose_infra_pr", **{"files": [*files, *more], "run": RUN, "title": "Run it", "summary": "Runs it."} | changes
    )


def with_infra(team, *calls):
    team.says["architect"] = [Say(*team.architecture(), ROUTE)]
    team.says["infra-workflows"] = [Say(call("emit_infra_delegation_result", files=[WORKFLOW]))]
    team.says["infra"] = [Say(call("delegate_workflows", request="Run unittest."), *calls)]


@pytest.mark.rule("AT-806")
async def test_an_adr_is_a_pull_request_and_a_merged_one_can_be_superseded(team):
    team.says["architect"] = [
        Say(*team.architecture(), adr("Use SQLite"), adr("Use files", supersedes="0001-use-sqlite"))
    ]
    await team.plan_waits()
    assert "Only a merged ADR can be superseded" in team.told("architect", "tool")[-1]
    assert not (team.folder / "docs/adr").exists()

    assert (await team.project.merge("#1")).merged
    assert (await team.project.decisions())[-1].choice == "Use SQLite."
    assert "Read list_proposed_adrs and list_open_questions first" in str(team.requests("architect")[0]["tools"])
    await team.tools_say("architect", adr("Use files", supersedes="docs/adr/0001-use-sqlite.md"))
    await team.project.merge("ADR2")
    text = (team.folder / "docs/adr/0002-use-files.md").read_text()
    assert text.startswith("Supersedes: docs/adr/0001-use-sqlite.md\n\n# Use files")
    assert git(team.folder, "log", "--format=%an", "-1", "--no-merges", "--", "docs/adr") == "architect[bot]"
    (listed,) = await team.tools_say("architect", call("list_proposed_adrs"))
    assert listed == "ADR1 0001-use-sqlite [superseded by ADR2] Use SQLite\nADR2 0002-use-files [merged] Use files"


@pytest.mark.rule("RN-1070")
async def test_the_dev_lead_can_read_an_adrs_state_and_is_told_to(team):
    team.says["architect"] = [Say(*team.architecture(), adr("Use SQLite"))]
    team.says["dev-lead"] = [Say(call("list_proposed_adrs"))]
    await team.plan_waits()

    assert team.told("dev-lead", "tool") == ["ADR1 0001-use-sqlite [open] Use SQLite"]
    assert "that you have not read in this turn" in team.told("dev-lead", "system")[0]
    assert "that you have not read" not in team.told("architect", "system")[0]
    assert "Cite tasks by title" in str(team.requests("dev-lead")[0]["tools"])


async def test_a_proposal_is_sent_back_to_its_author_or_dropped(team):
    team.says["architect"] = [Say(*team.architecture(), adr("Use SQLite"), adr("Use files"))]
    await team.run()
    await team.project.reject("ADR1", "Say why not PostgreSQL.")
    await team.project.cancel("ADR2")
    with pytest.raises(Refusal, match="it is returned"):
        await team.project.merge("ADR1")

    team.says["architect"] = [
        Say(call("propose_adr", title="Use SQLite", context="No server.", decision="It.", consequences="So."))
    ]
    assert (await team.finish()).outcome == "done"
    assert "Say why not PostgreSQL." in team.told("architect")[1]
    assert [path.name for path in (team.folder / "docs/adr").iterdir()] == ["0001-use-sqlite.md"]
    assert "No server." in (team.folder / "docs/adr/0001-use-sqlite.md").read_text()


@pytest.mark.rule("RN-729", "RN-852")
async def test_the_infra_pull_request_says_how_to_run_and_that_becomes_a_versioned_artifact(team):
    elsewhere = {**RUN, "urls": [{"label": "App", "url": "http://localhost:80@example.com", "kind": "web"}]}
    with_infra(
        team,
        infra_pr(run=None),
        infra_pr(run=elsewhere),
        infra_pr(more=[{"path": ".dockerignore", "content": ".git\n"}]),
    )
    await team.plan_waits()
    _, no_run, not_loopback, _ = team.told("infra", "tool")
    assert "`run`" in no_run and "run.urls must be http://localhost" in not_loopback
    assert "Port 8080." in team.told("infra")[0] and WORKFLOW["path"] in team.told("infra-workflows")[0]

    await team.tools_say("infra", infra_pr(run={**RUN, "command": "docker compose up --build"}))
    assert [(each.version, each.pull_request) for each in await team.events("artifact.run_instructions")] == [
        (1, 1),
        (2, 1),
    ]

    await team.project.merge("INFRA1")
    assert git(team.folder, "branch", "--show-current") == "main"
    assert git(team.folder, "ls-files").split() == [
        WORKFLOW["path"],
        ".gitignore",
        "Dockerfile",
        "README.md",
        "compose.yaml",
    ]
    assert git(team.folder, "log", "--format=%an", "-1", "--", "Dockerfile") == "infra[bot]"
    assert (await team.host.get(1)).author == "infra[bot]"
    assert (
        "## Run it on your machine\n\n    docker compose up --build\n\n- App: http://localhost:8080"
        in (team.folder / "README.md").read_text()
    )
    await team.run()
    assert "docker compose up --build" in team.told("dev T1", "system")[0]


@pytest.mark.rule("RN-962")
async def test_a_relative_bind_mount_is_refused_before_any_pull_request_opens(team):
    with_infra(team, infra_pr(COMPOSE.replace("data:/data", "./data:/data")))
    await team.plan_waits()
    assert "bind-mounts ./data:/data" in team.told("infra", "tool")[1] and not await team.events("proposal.opened")
    assert "named volumes" in team.told("infra", "system")[0]


async def test_an_infra_pull_request_that_conflicts_goes_back_and_keeps_the_developers_readme(team):
    with_infra(team, infra_pr())
    team.says["dev T1"] = work(
        passing_test("T1"), call("write_file", path="README.md", content="# Counter\r\n\r\nIt counts.\r\n")
    )
    await team.run()
    await team.project.merge("T1")
    assert "gone back to infra" in (await team.project.merge("INFRA1")).problem

    team.says["infra"] = [Say(infra_pr())]
    assert (await team.finish()).outcome == "done"
    assert (
        (team.folder / "README.md")
        .read_bytes()
        .startswith(b"# Counter\r\n\r\nIt counts.\r\n\r\n## Run it on your machine\r\n")
    )


async def test_infra_elects_only_an_image_that_the_architect_routed(team):
    elect = [
        call("propose_container_start", image=image, rationale="It suits the most.")
        for image in ("node:22", "python:3.13-slim")
    ]
    with_infra(team, *elect, infra_pr())
    await team.plan_waits()
    assert "Elect one of the Architect's images" in team.told("infra", "tool")[1]
    assert (await team.events("sandbox.started"))[-1].image == "python:3.13-slim"


def documents(team):
    return sorted(str(path.relative_to(team.folder / "docs")) for path in team.folder.glob("docs/*/*.md"))


@pytest.mark.rule("RN-523")
async def test_artifacts_are_projected_by_agent_with_safe_names_and_can_be_rebuilt(team):
    outsiders = [{"kind": "person", "name": 'A "user"\n```', "relation": "counts with", "module": "core"}]
    team.says["creative"] = [Say(rule("../../Contagem é fácil"), rule("日本語"))]
    team.says["po"] = [Say(*team.backlog(), call("complete_story", story_id="S1", rule_ids=["R1", "R2"]))]
    team.says["architect"] = [
        Say(*team.architecture(), call("create_c4_diagram", system="Counter", outsiders=outsiders))
    ]
    await team.finish()

    first, second = [entry.position async for entry in team.project.log(types=["artifact.business_rule"])]
    names = documents(team)
    assert set(names) == {
        *(f"architect/{name}.md" for name in ("c4-diagram", "module-contracts", "module-map", "project-image")),
        f"creative/business-rule-{first}-r1-contagem-e-facil.md",
        f"creative/business-rule-{second}-r2.md",
    }
    assert git(team.folder, "status", "--porcelain") == ""

    team.tasks["T2"], team.depends = "api", {"api": ["core"]}
    await team.tools_say("architect", team.architecture()[0])
    await team.run()
    diagram = (team.folder / "docs/architect/c4-diagram.md").read_text()
    assert 'Rel(m1, m0, "uses")' in diagram and diagram.count("```") == 2, "it follows the module map"

    before = [(team.folder / "docs" / name).read_text() for name in names]
    shutil.rmtree(team.folder / "docs")
    assert team.cli("docs").returncode == 0
    assert [(team.folder / "docs" / name).read_text() for name in documents(team)] == before


@pytest.mark.rule("RN-523")
async def test_a_file_that_brabo_did_not_write_is_left_alone_and_holds_nobody_up(team, tmp_path):
    await team.project.run(BRIEF)
    (edited,) = team.folder.glob("docs/creative/*.md")
    edited.write_text(mine := edited.read_text().replace("It holds.", "My note."))
    (team.folder / "docs/architect").mkdir()
    (team.folder / "docs/architect/module-map.md").write_text("Mine.")
    (team.folder / "docs/architect/project-image.md").symlink_to(tmp_path / "outside")

    assert (await team.finish()).outcome == "done"
    assert len(await team.project.rebuild_docs()) == 3 and (team.folder / "docs/architect/module-contracts.md").exists()
    assert edited.read_text() == mine and (team.folder / "docs/architect/module-map.md").read_text() == "Mine."
    assert not (tmp_path / "outside").exists()


async def test_a_models_text_stays_text_in_the_documents(team):
    team.says["creative"] = [Say(rule("Counted", "One\n# Injected <img src=x> ![](http://a) <!--"))]
    await team.project.run(BRIEF)
    (page,) = team.folder.glob("docs/creative/*.md")
    assert "One\n\\# Injected \\<img src=x> \\![](http://a) \\<!--" in page.read_text()


async def test_an_adr_takes_the_next_number_of_an_adopted_repository_and_can_be_retitled(team):
    (team.folder / "docs/adr").mkdir(parents=True)
    (team.folder / "docs/adr/0007-use-sqlite.md").write_text("Mine.")
    for arguments in (("init", "-b", "main"), ("add", "."), ("commit", "-m", "Start")):
        git(team.folder, *arguments)
    team.says["architect"] = [Say(*team.architecture(), adr("Use SQLite"))]
    await team.run()
    await team.project.reject("ADR1", "Use files instead.")
    team.says["architect"] = [Say(adr("Use files", revises="ADR1", supersedes="0007-use-sqlite"))]

    assert (await team.finish()).outcome == "done"
    assert git(team.folder, "ls-files", "docs").split() == ["docs/adr/0007-use-sqlite.md", "docs/adr/0008-use-files.md"]


async def test_a_review_comment_gives_no_authority_to_close_a_question(team):
    question = call("declare_open_question", question="Delete the data?")
    team.says["architect"] = [Say(*team.architecture(), adr("Use SQLite"), question)]
    await team.run()
    await team.project.reject("ADR1", "A typo.")
    team.says["architect"] = [Say(call("answer_open_question", question_id="Q1", answer="Yes."))]
    await team.run()
    assert len(await team.project.questions()) == 1


async def test_a_merge_that_a_crash_kept_out_of_the_log_is_found_before_anything_else_is_done(team):
    team.says["architect"] = [Say(*team.architecture(), adr("Use SQLite"))]
    (item, _) = (await team.run()).inbox
    await team.host.merge(1, item.commit, "person")
    with pytest.raises(Refusal, match="it is merged"):
        await team.project.cancel("ADR1")


async def test_a_file_from_a_denied_attempt_does_not_ride_along(team):
    team.permit(ask=["GitPush(brabo/infra*)"])
    with_infra(team, infra_pr(more=[{"path": "extra/Dockerfile", "content": "FROM a:1\n"}]))
    await team.project.deny((await team.run()).inbox[0].id, "Drop the extra one.")
    team.says["infra"] = [Say(infra_pr())]
    (push,) = (await team.run()).inbox
    assert "+++ b/Dockerfile" in push.detail and "extra" not in push.detail


async def test_a_dropped_infra_pull_request_is_not_in_force_and_a_new_routing_is_owed_a_new_one(team):
    with_infra(team, infra_pr())
    await team.plan_waits()
    await team.project.cancel("INFRA1")
    await team.finish()
    assert "docker compose" not in team.told("dev T1", "system")[0]

    await team.tools_say("architect", ROUTE)
    (stalled,) = (await team.run()).inbox
    assert "the infra pull request" in stalled.detail and "deny infra" in stalled.commands
    await team.project.deny("infra", "It is a library after all.")
    assert (await team.run()).outcome == "done"
