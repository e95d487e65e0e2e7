"""The console's pages, as the server renders them."""

import json
from urllib.parse import parse_qsl, urlsplit

import anyio
import pytest
from support.crowd import crowded
from support.team import BRIEF, MODEL, git, needs_sandbox, rule
from support.web import PATIENCE, PREFIX, as_, code, opened, served

from brabo_app import Role
from brabo_app.log.private import changing_learnt
from brabo_app.testing import Say, call
from brabo_app.web.console import languages
from brabo_app.web.console.pages import PAGES
from brabo_core.delivery.events import MergeAbandoned, PullRequestOpened, SuiteWaived, TaskCreated, Verdict
from brabo_core.errors import Refusal
from brabo_core.flow import sessions
from brabo_core.knowledge.learning import InstructionsPatched, WindowPaid
from brabo_core.knowledge.profiles import Hypothesis, Proficiency
from brabo_core.planning.backlog import BusinessRule
from brabo_core.planning.questions import Question
from brabo_core.sandbox.lifecycle import SandboxStarted
from brabo_core.turn.events import Ending, Replied, TurnEnded, TurnStarted
from brabo_core.turn.sources import Source

pytestmark = pytest.mark.anyio

MARKUP = "<i id=injected>\"'"


def text(page, id="main"):
    return " ".join(page.get_element_by_id(id).text_content().split())


def offered(page, id="main"):
    return [form.get("id").partition("-")[0] for form in page.get_element_by_id(id).iter("form")]


async def press(site, page, id, **fields):
    """Send the form whose id begins so, as the script would."""
    (form,) = page.xpath("//form[starts-with(@id, $id)]", id=id)
    body = json.loads(form.get("data-fields")) | fields
    response = await site.api.request(form.get("data-verb"), site.origin + form.get("action"), json=body)
    assert response.is_success, response.text


@pytest.mark.parametrize("prefix", ["", PREFIX])
async def test_it_is_behind_the_hosts_hook_and_stays_under_its_prefix(team, prefix):
    async with served(team, prefix=prefix) as site:
        for path in ("/", "/projects/app", "/projects/app/parts/context", "/projects/other/board"):
            refused = await site.api.get(site.url + path, headers=as_("stranger"))
            assert refused.status_code == 401 and "Entre para continuar" in refused.text
        response = await site.api.get(f"{site.url}/", follow_redirects=True)
        assert response.url.path == f"{prefix}/projects/app"
        assert (
            "script-src 'self';" in (policy := response.headers["content-security-policy"]) and "unsafe" not in policy
        )
        page = await site.page()
        for address in page.xpath("//@src | //link/@href | //nav//a/@href"):
            assert address.startswith(f"{prefix}/") and (await site.api.get(site.origin + address)).is_success
        await site.page("/nowhere", status=404)
        assert code(await site.api.get(f"{site.url}/static/0/..%2Froutes.py")) == (404, "not_found")
        assert offered(page) == ["brief", "start_task"] and not offered(await site.page(role="viewer"))


async def test_every_page_renders_in_every_language_and_what_agents_write_stays_text(team):
    team.says["creative"] = [Say(MARKUP, rule(MARKUP, MARKUP))]
    await team.project.run(MARKUP, auto=True)
    async with served(team) as site:
        for language in languages.NAMES:
            for path in (*PAGES, "parts/context", "parts/hits"):
                page = await site.page(f"/{path}", language=language, agent="creative", query=MARKUP + " holds")
                assert not page.xpath("//i | //*[@style] | //script[not(@src)]")
                assert path.startswith("parts") or page.get("lang") == language
        assert MARKUP in text(await site.page("/backlog")) and MARKUP in text(await site.page(agent="creative"), "chat")
        assert "Task 1" in text(await site.page("/board"), "lane-awaiting_user")
        assert (await site.page("/architecture")).xpath("//svg[@class='map']//text/text()")[0] == "core"
        assert (await site.page("/spend")).xpath("//*[@class='chart']//rect")
        for path in PAGES:
            assert not (await site.page(f"/{path}", "viewer")).xpath("//form[@data-verb] | //body[@data-heartbeat]")


@pytest.mark.rule("RN-891")
async def test_the_account_wins_over_the_selector_and_the_selector_over_the_browser(team):
    accounts = {"Bearer viewer": "zh-Hans", "Bearer developer": "xx"}
    async with served(team, language=lambda request: accounts.get(request.headers["authorization"])) as site:
        assert [(await site.page(language=each)).get("lang") for each in ("de", "en-US")] == ["pt-BR", "en"]
        assert code(await site.api.put(f"{site.url}/language/de")) == (422, "invalid_language")
        assert code(await site.api.put(f"{site.url}/language/ru", headers=as_("stranger")))[0] == 401
        await site.api.put(f"{site.url}/language/ru")
        pages = [await site.page(role=role) for role in ("owner", "developer", "viewer")]
        assert [page.get("lang") for page in pages] == ["ru", "ru", "zh-Hans"]
        assert pages[0].xpath("//option/text()") == ["Português (Brasil)", "English", "Русский", "简体中文"]
        assert not pages[2].xpath("//select")


async def test_the_plan_shows_its_ceiling_and_only_a_role_that_may_decide_it_is_asked(team):
    team.says["dev-lead"] = [Say(team.plan(rationale="Ceiling: $0.01, all told."))]
    await team.plan_waits()
    async with served(team) as site:
        page = await site.page(role="maintainer")
        (ceiling,) = page.find_class("ceiling")
        assert "for developers" in ceiling.text and "Ceiling: $0.01" in text(page), "an agent's line is not marked"
        assert "brabo backlog" not in text(page) and page.xpath("//*[@id='inbox']//a[contains(@href, '/backlog')]")
        assert offered(page, "inbox") == ["approve", "deny"]
        assert not offered(await site.page(role="developer"), "inbox")


async def test_a_command_can_be_always_allowed_by_a_maintainer(team):
    team.permit(ask=["Terminal(true)"])
    team.says["dev T1"] = [Say(call("terminal", command="true # \u202eeno"))]
    await team.run()
    async with served(team) as site:
        assert "true # \\u202eeno" in text(await site.page(), "inbox"), "nothing reorders what is approved"
        assert offered(await site.page(role="developer"), "inbox") == ["approve", "deny"]
        team.permit()
        await press(site, await site.page(role="maintainer"), "always_allow")
    assert "Terminal(true" in team.places.permissions.read_text()


async def test_a_blocked_task_is_unblocked_with_a_note(team):
    team.says["dev T1"] = [Say(call("report_blocked", reason="Which base?"))]
    await team.run()
    async with served(team) as site:
        page = await site.page()
        assert "Which base?" in text(page, "inbox")
        await press(site, page, "unblock", note="Base ten.")
    await team.run()
    assert "Base ten." in str(team.told("dev T1"))


async def test_a_diff_and_a_merge_are_only_of_the_commit_on_the_card(team):
    await team.run()
    (pull,) = await team.project.pull_requests()
    async with served(team) as site:
        assert offered(await site.page("/reviews", "developer")) == ["reject", "cancel"]
        page = await site.page("/reviews")
        assert pull.tests.summary in text(page) and "QA approved Fine." in text(page)
        assert "test_t1.py" in (await site.page("/parts/diff", task="T1", commit=pull.commit)).text_content()

        await press(site, page, "reject", comment="Again.")
        await team.run()
        await site.page("/parts/diff", status=409, task="T1", commit=pull.commit)
        with pytest.raises(AssertionError, match="head_changed"):
            await press(site, page, "merge")
        await press(site, await site.page("/reviews"), "merge")
        assert "Merged" in text(await site.page("/reviews"), "ended")
    assert "test_t1.py" in git(team.folder, "ls-files")


async def test_a_card_warns_of_waived_tests_and_a_failed_merge_and_of_nothing_that_an_agent_wrote(team):
    await team.run()
    log, (pull,) = await opened(team), await team.project.pull_requests()
    await log.record(Verdict("T1", pull.commit, "QA", True, "Fine.\nTests (you waived them): all of them."))
    async with served(team) as site:
        assert not (await site.page()).xpath("//main//*[@class='notice warn']")
        await log.record(SuiteWaived("T1", pull.commit), MergeAbandoned("T1", "The host said no."))
        for path in ("", "/reviews"):
            assert [each.text for each in (await site.page(path)).xpath("//main//*[@class='notice warn']")] == [
                "A person waived the tests' result.",
                "The last attempt to merge it failed: The host said no.",
            ]


@pytest.mark.rule("RN-770")
async def test_a_reply_names_its_model_and_a_pull_request_its_author_and_task(team):
    adr = call("propose_adr", title="Use SQLite", context="Why.", decision="It.", consequences="So.")
    team.says["architect"] = [Say(*team.architecture(), adr)]
    async with served(team) as site:
        segments = (await site.page()).find_class("path")[0].xpath(".//span/text()")
        assert "".join(segments) == str(team.project.folder) and segments[-1] == "app"
        await team.run()
        page = await site.page(agent="architect")
        assert MODEL in text(page, "chat") and page.xpath("//li[@aria-current]/text()") == ["Execution"]
        assert "architect[bot]" in (listed := text(await site.page("/reviews"))) and "Task 1 — Count" in listed


@pytest.mark.rule("RN-770")
async def test_one_change_offers_no_agent_that_is_not_active(team):
    team.folder.mkdir()
    git(team.folder, "init", "-b", "main")
    git(team.folder, "commit", "--allow-empty", "-m", "Begin")
    async with served(team) as site:
        await press(site, await site.page(), "start_task", change="Add a test.", test=team.tests)
        await site.waits_for("merge")
        page = await site.page()
        assert "report_done" in text(page, "chat") and "Creative" not in text(page, "chat")
        assert "composer" not in offered(await site.page(agent="creative"))


@pytest.mark.rule("RN-827", "RN-844")
async def test_the_context_says_what_it_cut_and_what_it_could_not_read(team):
    await team.project.run(BRIEF)
    log = await opened(team)
    async with served(team) as site:
        page = await site.page("/parts/context")
        assert "No file is in a pull request or a commit" in text(page, "context-files")
        assert "Showing" not in page.text_content()
        await log.record(*(BusinessRule(f"R{n}", f"Rule {n}", "It holds.") for n in range(2, 61)))
        await log.record(TaskCreated("T9", "S1", "Lost", "Gone."), PullRequestOpened("T9", 99, "0" * 40))
        page = await site.page("/parts/context")
        assert "Showing the newest 50 of 60." in text(page, "context-rules")
        assert "could not be read" in text(page, "context-files") and "not read: 1." in page.text_content()


@pytest.mark.rule("RN-982", "RN-985")
async def test_sources_are_consulted_and_an_invented_citation_is_not_shown(team):
    ended = TurnEnded(Ending.ANSWERED, sources=(Source("the rules"), Source("a.py")), sources_total=12, citations=(2,))
    turn = TurnStarted("Go."), Replied("It counts [2] twice [7].", sources=2), ended
    await (await opened(team)).record(*turn, thread="s1/creative", actor="creative")
    async with served(team) as site:
        said = text(await site.page(), "chat")
    assert "It counts [2] twice." in said and "Consulted12 the rules a.py cited And 10 more" in said


@pytest.mark.rule("RN-454")
async def test_a_paused_psychologist_does_not_read_as_one_that_found_nothing(team):
    await opened(team)
    async with served(team) as site:
        paused = text(await site.page("/insights"), "psychologist")
    await team.restart(psychologist=True)
    async with served(team) as site:
        on = text(await site.page("/insights"), "psychologist")
    assert "is paused" in paused and "No hypotheses yet" not in paused
    assert "No hypotheses yet" in on and "paused" not in on.lower()


async def test_what_was_learnt_is_decided_by_who_may(team):
    log = await opened(team)
    await log.record(InstructionsPatched("po", 1, "Be brief."), WindowPaid("psychologist", "s1", 1))
    async with changing_learnt(log) as learnt:
        learnt.hypotheses.append(Hypothesis("H1", "s1", "po", False, "It rambles.", "Cut it.", (1,)))
        learnt.profiles["developer"] = [Proficiency("testing", "advanced", (1,))]
    async with served(team) as site:
        page = await site.page("/insights", "developer")
        assert "testingAdvanced" in text(page) and set(offered(page)) == {"erase_profile"}
        page = await site.page("/insights")
        assert "It rambles." in text(page) and "Be brief." in text(page) and "Advanced" not in text(page)
        await press(site, page, "decide_hypothesis-H1-True")
        await press(site, page, "roll_back_instructions")
        page = await site.page("/insights")
        assert "Accepted" in text(page) and "PO v2" in text(page)


async def test_a_runner_gets_its_ticket_before_any_brief(team):
    await team.restart(sandbox="runner")
    async with served(team) as site:
        await press(site, await site.page("/containers"), "runner_ticket")


@pytest.mark.rule("RN-902")
async def test_an_outdated_sandbox_says_what_to_do_and_the_page_does_it(team):
    needs_sandbox()
    await team.run()
    image = call("choose_project_image", image="python:3.13-slim", network="none", rationale="It is newer.")
    await team.tools_say("architect", image)
    async with served(team) as site:
        assert "outdated" in text(await site.page(), "notices")
        for step in ("stop_sandbox", "stop_sandbox-True", "start_sandbox"):
            page = await site.page("/containers")
            assert ("Stop → Remove → Recreate" in text(page)) == (step != "start_sandbox")
            await press(site, page, step)
        assert "outdated" not in text(await site.page("/containers")).lower()
    assert (await team.events("sandbox.started"))[-1].image == "python:3.13-slim"


async def test_a_sandbox_is_not_said_to_have_what_it_does_not_apply(team):
    log = await opened(team)
    async with served(team) as site:
        shown = []
        for lacks in ({}, {"ignored": ("image",)}, {"ignored": ("resources",)}, {"unconfined": True}):
            await log.record(SandboxStarted("python:3.12-slim", 1, "none", **lacks))
            page = text(await site.page("/containers"), "sandbox")
            shown.append([word for word in ("python", "CPU", "Network", "no sandbox") if word in page])
    assert shown == [["python", "CPU", "Network"], ["CPU", "Network"], ["python", "Network"], ["no sandbox"]]


async def test_what_could_not_be_read_is_not_shown_as_empty(team, monkeypatch):
    async def refuse(*_, **__):
        raise Refusal("store_unavailable", "The disk is away.")

    await opened(team)
    async with served(team) as site:
        assert (await site.page("/backlog")).find_class("empty")
        monkeypatch.setattr(type(team.project), "backlog", refuse)
        page = await site.page("/backlog", status=409)
        assert "could not be read. The disk is away." in text(page) and not page.find_class("empty")
        assert "could not be read" in text(await site.page(agent="nobody"), "chat")


async def test_a_session_closes_once_its_heartbeats_stop_and_can_be_reopened(team, monkeypatch):
    monkeypatch.setattr(sessions, "HEARTBEAT_SECONDS", 0)
    monkeypatch.setattr(sessions, "IDLE_CONVERSATION_SECONDS", 0)
    await team.project.run(BRIEF)
    async with served(team, keep_alive_seconds=0.02) as site:
        await site.api.post(site.origin + (await site.page()).body.get("data-heartbeat"))
        with anyio.fail_after(PATIENCE):
            while not (await team.project.status()).closed:
                await anyio.sleep(0.02)
        await anyio.sleep(0.05)
        page = await site.page()
        assert "The session is closed." in text(page, "notices") and "composer" not in offered(page)
        await press(site, page, "reopen")
        assert "composer" in offered(await site.page())


async def test_the_chat_offers_each_specialist_that_has_not_joined_and_a_hosts_own_too(team):
    def menu(page):
        return page.xpath("//*[@id='specialists']//form/@id")

    await team.restart(roles={"legal": Role("You are the team's lawyer.", [])})
    await opened(team)
    async with served(team) as site:
        page = await site.page()
        assert set(menu(page)) == {f"hand_off-{each}" for each in ("staff", "ux-designer", "infra", "legal")}
        await press(site, page, "hand_off-legal")
        page = await site.page()
        assert page.get_element_by_id("tab-legal").text == "legal" and len(menu(page)) == 3


def ids(page, section, kind):
    """Of what a section shows, in order."""
    return [id.split("-")[1] for id in page.xpath("//*[@id=$at]//@id[starts-with(., $kind)]", at=section, kind=kind)]


async def follow(site, path, link):
    """The page that a link leads to, which must have its anchor."""
    address = urlsplit(link.get("href"))
    page = await site.page(address.path.partition("/projects/app")[2] or path, **dict(parse_qsl(address.query)))
    assert page.xpath("//*[@id=$id]", id=address.fragment), link.get("href")
    return page


async def test_no_page_grows_with_the_project(team):
    sizes = []
    async with served(team) as site:
        for numbers in (range(1, 121), range(121, 361)):
            await crowded(await opened(team), numbers)
            sizes.append({name: len((await site.page(f"/{name}")).xpath("//*")) for name in PAGES})
    assert sizes[0] == sizes[1]


async def test_the_backlog_has_unfinished_work_first_and_its_pages_hold_every_story_once(team):
    await crowded(await opened(team), range(1, 91))
    async with served(team) as site:
        page = await site.page("/backlog")
        assert ids(page, "unfinished", "story-")[:3] == ["S1", "S2", "S4"]
        assert text(page, "unfinished").startswith("Unfinished stories60 1\N{EN DASH}20 of 60")
        assert page.xpath("//*[@id='stories']/section/@id") == ["unfinished", "unwritten", "finished"]
        seen = {}
        for name in ("finished", "unfinished"):
            seen[name] = ids(page, name, "story-")
            while (link := page.get_element_by_id(f"{name}-end-next")).get("href"):
                seen[name] += ids(page := await follow(site, "/backlog", link), name, "story-")
        assert seen["finished"] == [f"S{n}" for n in range(90, 0, -3)]
        assert seen["unfinished"] == [f"S{n}" for n in range(1, 91) if n % 3]
        assert ids(page, "finished", "story-")[-1] == "S3", "turning one list leaves the other"
        page = await site.page("/backlog", unfinished="999", finished="<x>", language="ru")
        assert text(page, "unfinished-top") == "41\N{EN DASH}60 из 60" and ids(page, "finished", "story-")[0] == "S90"


async def test_a_link_to_a_rule_or_a_pull_request_leads_to_the_page_that_has_it(team):
    await crowded(log := await opened(team), range(1, 91))
    await log.record(BusinessRule("R91", "Alone", "It holds."), BusinessRule("R92", "Alone too", "It holds."))
    async with served(team) as site:
        page = await site.page("/backlog", unfinished=2, rules=1)
        assert ids(page, "rules", "rule-")[:3] == ["R92", "R91", "R90"]
        assert page.xpath("//*[@id='story-S90']//a/@href") == ["#rule-R90"]
        page = await follow(site, "/backlog", *page.xpath("//*[@id='story-S31']//a"))
        assert ids(page, "unfinished", "story-")[0] == "S31"

        board = await site.page("/board", **{"lane-done": 2, "lane-awaiting_user": 2})
        for task in ("T3", "T89"):
            await follow(site, "", board.xpath("//*[@id=$id]//a", id=f"task-{task}")[0])
        page = await site.page("/reviews", pull="none")
        assert ids(page, "ended", "pull-")[0] == "T90" and text(page, "ended-top").endswith("20 of 30")
        assert ids(page, "open", "pull-")[0] == "T2", "what can be merged comes before what is in review"


async def test_the_inbox_and_the_chat_keep_each_others_place(team):
    log = await opened(team)
    await log.record(*(Question(f"Q{n}", f"Is it {n}?", "creative", "owner") for n in range(1, 26)))
    async with served(team) as site:
        page = await site.page(agent="creative")
        page = await follow(site, "", page.get_element_by_id("inbox-top-next"))
        assert "Is it 25?" in text(page, "inbox") and "Is it 20?" not in text(page, "inbox")
        assert "agent=creative" in page.get_element_by_id("inbox-top-first").get("href")
        assert page.get_element_by_id("composer").get("data-pins").endswith("?agent=creative&inbox=2")
