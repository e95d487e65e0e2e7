"""The JSON routes and the runs behind them."""

import base64
import inspect
import threading

import anyio
import pytest
from support.team import BRIEF
from support.web import PATIENCE, code, opened, served, until

from brabo_app import Brabo, Project
from brabo_app.testing import Say
from brabo_app.web.table import LEFT_OUT, ROUTES

pytestmark = pytest.mark.anyio


def test_every_public_method_of_the_facade_has_a_route_or_a_reason():
    public = {
        f"{cls.__name__}.{name}": method
        for cls in (Brabo, Project)
        for name, method in inspect.getmembers(cls, inspect.isfunction)
        if not name.startswith("_")
    }
    routed = {row.method for row in ROUTES}
    assert {name for name, method in public.items() if method not in routed} == set(LEFT_OUT), "see web/table.py"


async def test_a_project_goes_from_brief_to_merge(team):
    async with served(team) as site:
        assert code(await site.api.get("status")) == (404, "no_project")
        started = await site.api.post("run", json={"brief": BRIEF})
        assert (started.status_code, started.json()) == (202, {"going": True, "problem": None})
        assert code(await site.api.post("run")) == (409, "already_running")
        await site.post(f"inbox/{(await site.waits_for('ready'))['id']}/approve", "developer")
        await site.post(f"inbox/{(await site.waits_for('approval'))['id']}/approve", "maintainer")
        merge = await site.waits_for("merge")
        assert "+import unittest" in await site.get("tasks/T1/diff", "viewer")
        async with site.events(after="now") as stream:
            assert (await site.post("tasks/T1/merge", "maintainer", commit=merge["commit"]))["merged"]
            await until(stream, "run.stopped")
        assert (await site.get("status"))["outcome"] == "done"
        assert (await site.get("log", types="pr.merge_requested"))["entries"][0]["actor"] == "maintainer"
        assert (await site.get("agents/dev/messages", session="T1"))["messages"]
    assert (team.folder / "test_t1.py").exists()


@pytest.mark.parametrize(
    ("settings", "refused"), [({"model": None}, "no_model"), ({"sandbox": "none-such"}, "unknown_broker")]
)
async def test_what_stops_a_run_from_beginning_reaches_the_caller(team, settings, refused):
    await team.restart(**settings)
    async with served(team) as site:
        assert code(await site.api.post("run", json={"brief": BRIEF})) == (409, refused)
        assert await site.get("run") == {"going": False, "problem": None}
    assert not team.folder.exists()


async def test_a_run_needs_the_hosts_lifespan(team):
    async with served(team, running=False) as site:
        refused = await site.api.post("run", json={"brief": BRIEF})
    assert code(refused) == (503, "not_serving") and "app.running()" in refused.json()["detail"]


async def test_a_run_that_breaks_later_says_so_and_the_application_goes_on(team, monkeypatch, caplog):
    async def breaking(self, *_, on_event, **__):
        on_event(None)
        raise ValueError("a secret")

    monkeypatch.setattr(Project, "run", breaking)
    async with served(team) as site:
        await site.post("run", brief=BRIEF)
        state = await site.get("run")
    assert (state["going"], state["problem"]["code"]) == (False, "internal")
    assert "a secret" not in str(state) and "a secret" in caplog.text


@pytest.fixture
def thinking(team):
    """The Creative's next call, which answers only once the test is over."""
    asked, over = threading.Event(), threading.Event()

    def hang():
        team.says["creative"] = [lambda _: asked.set() or (over.wait(PATIENCE) and Say("Late."))]
        return lambda: anyio.to_thread.run_sync(asked.wait, PATIENCE)

    yield hang
    over.set()


async def test_a_run_is_stopped_on_request_and_goes_on_afterwards(team, thinking):
    asked = thinking()
    async with served(team) as site:
        await site.post("run", brief=BRIEF)
        await asked()
        assert (await site.api.delete("run")).json() == {"going": False, "problem": None}
        assert [event.reason for event in await team.events("run.stopped")] == ["interrupted"]
        await site.post("run")
        await site.waits_for("ready")


async def test_shutdown_records_the_stop_and_ends_the_streams(team, thinking):
    asked = thinking()
    async with served(team, running=False) as site, site.events() as stream:
        async with site.app.running():
            await site.post("run", brief=BRIEF)
            await asked()
        assert [frame async for frame in stream]
    assert [event.reason for event in await team.events("run.stopped")] == ["interrupted"]
    assert [event.ending for event in await team.events("turn.ended")] == ["interrupted"]


async def test_shutdown_stops_a_chat_cleanly_and_tells_its_caller(team, thinking):
    await team.project.run(BRIEF)
    asked, answers = thinking(), []

    async def chat():
        answers.append(code(await site.api.post("agents/creative/chat", json={"text": "Well?"})))

    async with served(team, running=False) as site, anyio.create_task_group() as tasks, site.app.running():
        tasks.start_soon(chat)
        await asked()
    assert answers == [(503, "not_serving")]
    assert (await team.events("turn.ended"))[-1].ending == "interrupted"


async def test_an_attachment_goes_in_and_comes_back_only_as_a_download(team):
    await opened(team)
    page = b"<script>alert(1)</script>" * 100_000
    attachment = {"name": 'a"\r\n.html', "media_type": "text/html", "data": base64.b64encode(page).decode()}
    async with served(team) as site:
        await site.post("agents/creative/messages", text="See this.", attachments=[attachment])
        (message,) = (await site.get("agents/creative/messages"))["messages"]
        download = await site.api.get(f"log/{message['position']}/attachments/0")
        assert len((await site.api.get("log")).content) < 2000
        assert code(await site.api.get(f"log/{message['position']}/attachments/1")) == (404, "unknown_attachment")
    assert (download.content, download.headers["content-type"]) == (page, "application/octet-stream")
    assert download.headers["content-disposition"] == "attachment; filename*=UTF-8''a%22%0D%0A.html"


async def test_bad_requests_are_named_and_write_nothing(team):
    await opened(team)
    json, file = {"content-type": "application/json"}, {"name": "a", "media_type": "image/png"}
    async with served(team) as site:
        for request, expected in [
            ({"content": "{", "headers": json}, (400, "invalid_json")),
            ({"content": "[" * 100_000, "headers": json}, (400, "invalid_json")),
            ({"json": []}, (400, "invalid_json")),
            ({"data": {"text": "Hello."}}, (415, "unsupported_media_type")),
            ({"json": {}}, (422, "invalid_arguments")),
            ({"json": {"text": 3}}, (422, "invalid_arguments")),
            ({"json": {"text": "a\0b"}}, (422, "invalid_arguments")),
            ({"json": {"text": "Hello.", "by": "someone"}}, (422, "invalid_arguments")),
            ({"json": {"text": "Hello.", "attachments": [file | {"data": "!!!!"}]}}, (422, "invalid_arguments")),
            ({"json": {"text": "Hello.", "attachments": [file | {"data": "A"}]}}, (422, "invalid_arguments")),
            ({"json": {"text": "Hello.", "attachments": [file | {"data": ""}] * 5}}, (422, "too_many_attachments")),
            ({"json": {"text": " "}}, (422, "empty_message")),
        ]:
            assert code(await site.api.post("agents/creative/messages", **request)) == expected, request
        assert code(await site.api.get("nothing")) == (404, "not_found")
        wrong_verb = await site.api.put("run")
        assert code(wrong_verb) == (405, "method_not_allowed") and "DELETE" in wrong_verb.headers["allow"]
        assert (await site.api.post("agents/po/stop")).json() == {
            "type": "about:blank",
            "title": "Conflict",
            "status": 409,
            "detail": "'po' is not an active agent; these are: creative.",
            "code": "agent_not_active",
            "origin": "policy",
        }
    assert len(await team.events()) == 1
