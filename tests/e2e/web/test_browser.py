"""The console in Chromium."""

import threading

import anyio
import pytest
from playwright.async_api import expect
from support.crowd import crowded
from support.team import BRIEF, git, rule
from support.web import PATIENCE, browser, opened, served

from brabo_app.testing import Say, call
from brabo_app.web.console.pages import PAGES
from brabo_core.planning.backlog import BusinessRule
from brabo_core.turn.events import Reminded

pytestmark = pytest.mark.anyio


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


async def test_from_brief_to_merge_on_one_page_that_never_reloads(team):
    question = call("declare_open_question", question="From zero?", suggestion="Yes.")
    team.says["creative"] = [Say(rule("Things are counted"), question)]
    async with served(team) as site, browser(site) as page:
        await page.evaluate("window.loadedOnce = true")
        await page.get_by_label("Brief").fill(BRIEF)
        await page.keyboard.press("Control+Enter")
        await page.get_by_label("Your answer").fill("From one.")
        await page.keyboard.press("Enter")
        await page.locator("#waiting-ready-ready").get_by_role("button").click()
        await expect(page.locator(".ceiling")).to_contain_text("Ceiling")
        await button(page, "Approve").click()

        card = page.locator(".pull")
        await expect(card.locator(".checks")).to_contain_text("QA approved")
        await expect(card.locator(".checks")).to_contain_text("1 passed")
        await card.get_by_text("Read the diff").click()
        await expect(card.locator("tr.added").filter(has_text="def test_it")).to_be_visible()
        (pull,) = await team.project.pull_requests()
        await card.get_by_text(f"Merge {pull.commit[:7]}").press("Enter")
        await page.keyboard.press("Tab")
        await page.keyboard.press("Enter")
        await expect(page.locator("#inbox")).to_contain_text("Everything has been delivered.")
        await expect(page.locator("#context-files")).to_contain_text("test_t1.py")
        assert await page.evaluate("window.loadedOnce")

        await page.set_viewport_size({"width": 360, "height": 740})
        for name in PAGES:
            await page.goto(f"{site.url}/projects/app/{name}")
            assert await page.evaluate("document.documentElement.scrollWidth") == 360, name
        with anyio.fail_after(PATIENCE):
            while not await team.project._wiring.store.load_private(f"{team.places.project}/heartbeat"):
                await anyio.sleep(0.02)
    assert pull.commit in git(team.folder, "rev-list", "HEAD")
    assert "From one." in str(team.told("creative"))


async def test_a_chat_streams_queues_stops_and_continues_and_keeps_what_is_typed(team):
    release = threading.Event()
    await team.project.run(BRIEF)
    team.says["creative"] = [lambda _: release.wait(PATIENCE) and "Too late.", "Read it.", "Going **on**."]
    async with served(team) as site, browser(site) as page:
        chat, field = page.locator("#chat"), page.get_by_label("Message to Creative")
        await field.fill("Look at this.")
        await page.get_by_label("Attach").set_input_files({"name": "a.txt", "mimeType": "text/plain", "buffer": b"Hi"})
        await field.press("Enter")
        await expect(chat).to_contain_text("Creative is working")
        link = await chat.get_by_role("link", name="a.txt").get_attribute("href")
        assert (await site.api.get(site.origin + link)).content == b"Hi"

        await field.fill("Half a thought")
        await field.press("Home")
        await site.post("agents/creative/messages", text="And this.")
        await expect(chat.locator(".said").last).to_contain_text("Queued")
        for listener in team.project._listeners:  # the scripted server sends a reply all at once
            listener("creative", "So <b>far")
        await expect(chat.locator(".live")).to_have_text("So <b>far")
        await page.keyboard.type("Only ")
        await expect(field).to_have_value("Only Half a thought")

        await button(chat, "Stop").click()
        await expect(chat).to_contain_text("Read it.")
        await expect(chat.locator(".live")).to_be_hidden()
        release.set()

        team.says["creative"].insert(0, lambda _: 1 / 0)
        await field.press("Enter")
        await button(chat, "Continue from where it stopped").click()
        await expect(chat.locator(".prose strong")).to_have_text("on")

        await field.fill("   ")
        await field.press("Enter")
        await expect(page.locator("#alert")).to_contain_text("Say what creative should hear.")
        await expect(field).to_have_value("   ")


async def test_a_page_that_cannot_be_updated_says_so_and_catches_up_by_itself(team):
    log = await opened(team)
    async with served(team) as site, browser(site) as page:
        await page.get_by_role("link", name="Backlog").click()
        await expect(page.locator("#rules")).to_contain_text("No rule has been recorded.")
        await page.route("**/backlog", lambda route: route.abort())
        await log.record(BusinessRule("R1", "Count up", "By one."))
        await expect(page.locator("#stale")).to_be_visible()
        await page.unroute("**/backlog")
        await expect(page.locator("#rules")).to_contain_text("Count up")
        await expect(page.locator("#stale")).to_be_hidden()
        del site.roles["owner"]
        await log.record(BusinessRule("R2", "Count down", "By one."))
        await expect(page.locator("#stale")).to_contain_text("Sign in as someone")


@pytest.mark.rule("RN-770")
async def test_a_table_wraps_inside_its_bubble_and_a_path_breaks_only_at_a_slash(team):
    def table(columns):
        return f"{'| Head ' * columns}|\n{'|---' * columns}|\n{('| ' + 'many words ' * 30) * columns}|"

    team.says["creative"] = [Say(f"{table(2)}\n\n{table(6)}", rule("Things are counted"))]
    async with served(team) as site, browser(site, viewport={"width": 1600, "height": 900}) as page:
        await expect(page.locator(".path span").last).to_have_css("white-space", "nowrap")
        await team.project.run(BRIEF)
        tables = page.locator(".prose .scroll")
        await expect(tables).to_have_count(2)
        measure = "all => all.map(box => [box.clientWidth, box.scrollWidth, box.querySelector('td').offsetWidth])"
        (room, two_wide, _), (same_room, six_wide, column) = await tables.evaluate_all(measure)
        assert two_wide == room == same_room < six_wide and column == 12 * 16


@pytest.mark.rule("RN-827")
async def test_the_context_is_loading_unread_or_read_and_is_read_again_only_for_an_artifact(team):
    log = await opened(team)
    async with served(team) as site, browser(site) as page:
        context, asked = page.locator("#context"), []
        await page.route("**/parts/context", lambda route: asked.append(route))
        await page.reload()
        await expect(context).to_have_text("Loading…", use_inner_text=True)
        await page.locator("body[data-connected]").wait_for()
        await asked.pop().abort()
        await expect(context).to_contain_text("could not be read", use_inner_text=True)
        await page.unroute("**/parts/context")
        await button(context, "Try again").click()
        await context.get_by_text("Business rules").click()
        await expect(context.get_by_text("No rule has been recorded.")).to_be_visible()

        page.on("request", lambda request: asked.extend([request] * ("/parts/" in request.url)))
        async with page.expect_response("**/projects/app"):
            await log.record(Reminded("Go on."), thread="s1/creative")
        await page.wait_for_timeout(500)
        assert not asked
        await log.record(BusinessRule("R1", "Count up", "By one."))
        await expect(context.get_by_text("Count up")).to_be_visible()

        await page.get_by_label("Language").select_option("ru")
        await expect(page.locator("html")).to_have_attribute("lang", "ru")


async def test_what_was_recorded_while_the_host_was_down_reaches_the_context(team):
    log = await opened(team)
    async with served(team, running=False) as site, browser(site) as page:
        await expect(page.locator("#context-rules")).to_contain_text("No rule has been recorded.")
        async with site.app.running():
            await page.route("**/events*", lambda route: route.abort())
        await page.locator("body:not([data-connected])").wait_for()
        await log.record(BusinessRule("R1", "Count up", "By one."))
        await page.unroute("**/events*")
        await expect(page.locator("#context-rules")).to_contain_text("Count up")


async def test_a_list_is_turned_by_keyboard_and_an_update_keeps_its_page_and_the_focus(team):
    await crowded(log := await opened(team), range(1, 91))
    async with served(team) as site, browser(site, viewport={"width": 360, "height": 740}) as page:
        await page.goto(f"{site.url}/projects/app/backlog")
        pager = page.get_by_role("navigation", name="Pages: Unfinished stories")
        await pager.last.get_by_role("link", name="Next page").press("Enter")
        await page.wait_for_url("**/backlog?unfinished=2#unfinished")
        await page.locator("body[data-connected]").wait_for()
        await expect(page.locator("#story-S31")).to_be_in_viewport()
        for _ in range(3):
            await page.keyboard.press("Tab")
        await expect(following := pager.first.get_by_role("link", name="Next page")).to_be_focused()

        await crowded(log, [91])
        await expect(pager.first).to_have_text("21\N{EN DASH}40 of 61")
        await expect(following).to_be_focused()
        await page.locator("#story-S31").get_by_role("link", name="R31").press("Enter")
        await expect(page.locator("#rule-R31")).to_be_in_viewport()
        await expect(pager.first).to_have_text("21\N{EN DASH}40 of 61")
        for name in PAGES:
            await page.goto(f"{site.url}/projects/app/{name}")
            assert await page.evaluate("document.documentElement.scrollWidth") == 360, name
