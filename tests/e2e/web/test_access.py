"""Nothing is open: the person, the project, the role, the origin, the host and the body's size."""

import re

import pytest
from starlette.responses import PlainTextResponse
from support.team import BRIEF
from support.web import as_, code, opened, served
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

from brabo_app import Access, Brabo, Refusal
from brabo_app.web import create_app, guard
from brabo_app.web.table import ROUTES

pytestmark = pytest.mark.anyio


async def test_every_route_refuses_a_stranger_and_someone_from_another_project(team):
    async with served(team) as site:
        assert len(site.app.routes) > 30
        for route in (
            route for route in site.app.routes if route.path.startswith("/api") and hasattr(route, "methods")
        ):
            for verb in route.methods - {"HEAD"}:
                for project, who in [("app", "stranger"), *[("other", "owner")] * ("{project}" in route.path)]:
                    url = site.url + re.sub(r"\{\w+\}", "1", route.path.replace("{project}", project))
                    assert code(await site.api.request(verb, url, headers=as_(who))) == (401, "unauthenticated"), url


async def test_every_route_refuses_the_roles_below_its_own_and_a_viewer_changes_nothing(team):
    await opened(team)
    async with served(team) as site:
        for row in ROUTES:
            own = row.method.__name__ in ("rate_hit", "erase_profile")  # a vote and a profile are the viewer's own
            assert row.verb == "GET" or row.role is not Access.VIEWER or own
            for role in (role for role in Access if not role.covers(row.role)):
                response = await site.api.request(row.verb, re.sub(r"\{\w+\}", "1", row.path[1:]), headers=as_(role))
                assert code(response) == (403, "forbidden"), row
        auto = await site.api.post("run", json={"brief": BRIEF, "auto": True}, headers=as_("developer"))
        assert code(auto) == (403, "forbidden")
    assert len(await team.events()) == 1


async def test_a_project_is_only_what_the_host_names(team):
    async with served(team) as site:
        projects = f"{site.url}/api/projects"
        assert (await site.api.get(projects)).json() == [{"project": "app", "person": "owner", "role": "owner"}]
        for name in ("later", "%2E%2E", str(team.folder).replace("/", "%2F")):
            assert (await site.api.get(f"{projects}/{name}/run")).status_code == 404
        site.folders["later"] = team.folder.with_name("later")
        assert (await site.api.get(f"{projects}/later/run")).status_code == 200


async def test_other_origins_and_unexpected_hosts_are_refused(team):
    async with served(team, hosts=["127.0.0.1", "brabo.test"], origins=["https://portal.test"]) as site:
        for headers, refused in [
            ({"origin": site.origin}, None),
            ({"origin": "https://portal.test"}, None),
            ({"host": "Brabo.test", "origin": "https://brabo.test"}, None),
            ({"sec-fetch-site": "cross-site", "sec-fetch-dest": "document"}, None),
            ({"origin": "https://elsewhere.test"}, "foreign_origin"),
            ({"origin": "http://127.0.0.1:1"}, "foreign_origin"),
            ({"origin": "null"}, "foreign_origin"),
            ({"sec-fetch-site": "same-site", "sec-fetch-dest": "image"}, "foreign_origin"),
            ({"host": "elsewhere.test", "origin": "http://elsewhere.test"}, "unexpected_host"),
            ({"host": "127.0.0.1.elsewhere.test"}, "unexpected_host"),
        ]:
            response = await site.api.get("run", headers=headers)
            assert response.json().get("code") == refused, headers
            assert response.headers["x-content-type-options"] == "nosniff"


async def test_a_body_past_the_limit_is_refused_declared_or_not(team):
    async def chunks():
        for _ in range(3):
            yield b" " * (guard.MAX_BODY_BYTES // 2)

    async with served(team) as site:
        for content in (b" " * (guard.MAX_BODY_BYTES + 1), chunks()):
            assert code(await site.api.post("run", content=content)) == (413, "body_too_large")


async def test_an_added_page_has_the_same_checks(team):
    async def page(request):
        caller = await request.app.gate.admit(request, Access.DEVELOPER)
        return PlainTextResponse(f"{caller.person.name} in {caller.name}")

    async with served(team) as site:
        site.app.add_route("/pages/{project}", page)
        url = f"{site.url}/pages/app"
        assert (await site.api.get(url)).text == "owner in app"
        assert code(await site.api.get(url, headers=as_("viewer"))) == (403, "forbidden")
        assert code(await site.api.get(url, headers={"origin": "null"})) == (403, "foreign_origin")


async def test_a_runner_reaches_its_endpoint_with_no_person_and_another_sites_page_does_not(team):
    async with served(team) as site:
        url = f"{site.url.replace('http', 'ws')}/api/runner"
        async with connect(url, proxy=None) as socket:
            await socket.ping()
        with pytest.raises(InvalidStatus, match="403"):
            await connect(url, proxy=None, origin="https://elsewhere.test")


async def test_a_hook_that_gives_a_bare_name_admits_nobody(team):
    async with served(team) as site:
        object.__setattr__(site.app.gate, "_authenticate", lambda *_: "someone")
        assert code(await site.api.get("run")) == (500, "internal")


def test_there_is_no_application_without_a_hook():
    with pytest.raises(Refusal, match="authenticate is a function"):
        create_app(Brabo(), authenticate=None, projects={})
