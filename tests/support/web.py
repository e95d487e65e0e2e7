"""The application on a real server, with one person for each role."""

import json
import shutil
from contextlib import asynccontextmanager

import anyio
import httpx
import lxml.html
from starlette.applications import Starlette
from starlette.routing import Mount

from brabo_app import Access, Person
from brabo_app.log.project import ProjectLog
from brabo_app.web import create_app
from brabo_app.web.local import bound, listening
from brabo_app.work.places import project_id
from brabo_core.flow.events import SessionOpened
from support import absent

PREFIX = "/team/brabo"
PATIENCE = 60


def as_(role):
    return {"authorization": f"Bearer {role}"}


class Site:
    """`api` is a client at the project `app`, as its owner unless a request says otherwise."""

    def __init__(self, team, **options):
        self.roles = {str(role): role for role in Access}
        self.folders = {"app": team.project.folder, "other": team.folder.with_name("other")}
        self.app = create_app(team._brabo, authenticate=self._authenticate, projects=self.folders, **options)

    async def _authenticate(self, request, project):
        name = request.headers.get("authorization", "").removeprefix("Bearer ")
        return Person(name, self.roles[name]) if name in self.roles and project != "other" else None

    async def get(self, path, role="owner", **query):
        response = await self.api.get(path, params=query, headers=as_(role))
        assert response.status_code == 200, response.text
        return response.json()

    async def post(self, path, role="owner", **body):
        response = await self.api.post(path, json=body, headers=as_(role))
        assert response.is_success, response.text
        return response.json() if response.content else None

    async def page(self, path="", role="owner", language="en", status=200, **query):
        """A page of the console, parsed."""
        headers = as_(role) | {"accept-language": language}
        response = await self.api.get(f"{self.url}/projects/app{path}", params=query, headers=headers)
        assert response.status_code == status, response.text
        return lxml.html.document_fromstring(response.text)

    async def waits_for(self, kind):
        with anyio.fail_after(PATIENCE):
            while not (items := [item for item in await self.get("inbox") if item["kind"] == kind]):
                await anyio.sleep(0.02)
        return items[0]

    @asynccontextmanager
    async def events(self, role="owner", headers=None, **query):
        with anyio.fail_after(PATIENCE):
            async with self.api.stream("GET", "events", params=query, headers=as_(role) | (headers or {})) as response:
                assert response.status_code == 200
                yield frames(response)


@asynccontextmanager
async def served(team, *, running=True, prefix=PREFIX, **options):
    site = Site(team, **options)
    async with listening(Starlette(routes=[Mount(prefix, site.app)]) if prefix else site.app, bound(0)) as origin:
        site.origin, site.url = origin, origin + prefix
        base = f"{site.url}/api/projects/app/"
        async with httpx.AsyncClient(
            base_url=base, headers=as_("owner"), timeout=PATIENCE, trust_env=False
        ) as site.api:
            if running:
                async with site.app.running():
                    yield site
            else:
                yield site


@asynccontextmanager
async def browser(site, role="owner", **options):
    """Chromium at the console. An error in a script, or anything that the page's policy stopped, fails the test."""
    from playwright.async_api import async_playwright, expect

    if not (program := shutil.which("chromium")):
        absent("Chromium is not on PATH.")
    offline = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
    expect.set_options(timeout=PATIENCE * 1000)
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=program, args=[*offline, "--disable-sync"])
        try:
            page, errors = await chromium.new_page(extra_http_headers=as_(role), **{"locale": "en"} | options), []
            page.set_default_timeout(PATIENCE * 1000)
            page.on("pageerror", errors.append)
            page.on("console", lambda said: errors.extend([said.text] * ("Content Security Policy" in said.text)))
            await page.goto(f"{site.url}/")
            await page.locator("body[data-connected]").wait_for()
            yield page
            assert not errors
        finally:
            await chromium.close()


async def frames(response):
    """Each server-sent event as its fields. A comment is under the empty name."""
    frame = {}
    async for line in response.aiter_lines():
        if line:
            name, _, value = line.partition(": ")
            frame[name] = json.loads(value) if name == "data" else value
        else:
            yield frame
            frame = {}


async def until(stream, type):
    """The frames that have data, up to the first event of this type."""
    seen = []
    async for frame in stream:
        seen += [frame] * ("data" in frame)
        if frame.get("data", {}).get("type") == type:
            return seen
    raise AssertionError(f"The stream ended with no {type}.")


def code(response):
    assert response.headers["content-type"] == "application/problem+json", response.text
    return response.status_code, response.json()["code"]


async def opened(team):
    """A writer of its own on the project's log, which has a session and nothing else."""
    folder = team.project.folder
    log = ProjectLog(team._brabo.container.store(), project_id(folder, 1))
    if not (await log.refresh()).session:
        await log.journal.write(lambda _: [SessionOpened("Count.", str(folder))], "s1", actor="owner")
    return log
