"""The console's addresses."""

import inspect
from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import quote

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from brabo_app.web.api import PREFIX
from brabo_app.web.console import languages, pages
from brabo_app.web.console.offers import Offers
from brabo_app.web.console.paging import Paging
from brabo_app.web.console.rendering import html, static
from brabo_app.web.gate import Caller, Gate
from brabo_app.web.problems import Problem, problem_of
from brabo_app.web.runs import Runs
from brabo_core.errors import BraboError

LanguageOf = Callable[[Request], str | Awaitable[str | None] | None]
"""The language in the account of the person behind a request; None if they have chosen none."""
Page = Callable[[Request, dict[str, Any]], Awaitable[Response]]

_COOKIE = "brabo_language"
_A_YEAR = 365 * 24 * 3600


class Console:
    def __init__(self, gate: Gate, runs: Runs, language_of: LanguageOf | None) -> None:
        self._gate = gate
        self._runs = runs
        self._language_of = language_of
        self.routes = [
            Route("/", self._served(self._projects)),
            Route("/static/{version}/{name}", static),
            Route("/language/{language}", self._choose_language, methods=["PUT"]),
            Route("/projects/{project}", self._served(self._page)),
            Route("/projects/{project}/{page}", self._served(self._page)),
            Route("/projects/{project}/parts/{part}", self._served(self._part)),
        ]

    def _served(self, page: Page) -> Callable[[Request], Awaitable[Response]]:
        async def serve(request: Request) -> Response:
            values = {"root": _root(request), "query": request.query_params, **await self._language(request)}
            try:
                return await page(request, values)
            except (BraboError, HTTPException) as error:
                problem = problem_of(error)
                return html("refused", {**values, "problem": problem}, problem.status)

        return serve

    async def _language(self, request: Request) -> dict[str, Any]:
        found = self._language_of(request) if self._language_of else None
        account = await found if inspect.isawaitable(found) else found
        suggested = languages.suggested(request.headers.get("accept-language", ""))
        chosen = next(each for each in (account, request.cookies.get(_COOKIE), suggested) if each in languages.NAMES)
        return {"t": languages.Translator(str(chosen)), "language_is_the_accounts": chosen == account}

    async def _choose_language(self, request: Request) -> Response:
        await anext(self._gate.memberships(request))
        response, language = Response(status_code=204), languages.checked(request.path_params["language"])
        response.set_cookie(_COOKIE, language, _A_YEAR, httponly=True)
        return response

    async def _projects(self, request: Request, values: dict[str, Any]) -> Response:
        memberships = [each async for each in self._gate.memberships(request)]
        homes = {_root(request) + _home(each.project): each for each in memberships}
        if len(homes) == 1:
            return RedirectResponse(next(iter(homes)), 303)
        return html("projects", {**values, "homes": homes})

    async def _page(self, request: Request, values: dict[str, Any]) -> Response:
        caller, page = await self._admit(request, values), request.path_params.get("page", "team")
        if page not in pages.PAGES:
            raise HTTPException(404)
        status, paging = await pages.attempt(caller.project.status()), Paging(request.query_params)
        values |= {"page": page, "pages": pages.PAGES, "run": await self._runs.run_state(caller.project)}
        values |= {"status": None if isinstance(status, Problem) else status, "paging": paging}
        if not isinstance(status, Problem):
            read = await pages.attempt(pages.PAGES[page](caller, status, paging))
        elif status.code != "no_project":
            read = status
        elif page == "containers":  # a runner joins before the brief
            read = await pages.attempt(pages.containers(caller, None, paging))
        else:
            return html("start", values)
        if isinstance(read, Problem):
            return html("unread", {**values, "problem": read}, read.status)
        return html(page, values | read)

    async def _part(self, request: Request, values: dict[str, Any]) -> Response:
        caller = await self._admit(request, values)
        if (part := request.path_params["part"]) not in pages.PARTS:
            raise HTTPException(404)
        return html(part, values | await pages.PARTS[part](caller, request.query_params))

    async def _admit(self, request: Request, values: dict[str, Any]) -> Caller:
        caller, root = await self._gate.admit(request), _root(request)
        offers = Offers(root + PREFIX + _home(caller.name), caller.person.role)
        values |= {"who": caller, "home": root + _home(caller.name), "offers": offers}
        return caller


def _root(request: Request) -> str:
    return quote(request.scope.get("root_path", ""))


def _home(project: str) -> str:
    return f"/projects/{quote(project, safe='')}"
