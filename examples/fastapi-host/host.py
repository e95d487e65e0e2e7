"""A FastAPI application with its own users, which mounts Brabo under /brabo."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from typing import Annotated

from fastapi import Depends, FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPBasic, HTTPBasicCredentials

from brabo_app import Access, Brabo, Person, Refusal
from brabo_app.web import create_app

PROJECTS = {"shop": "projects/shop", "billing": "projects/billing"}
# A real host has these in its database.
TOKENS = {"lead": os.environ["LEAD_TOKEN"], "guest": os.environ["GUEST_TOKEN"]}
ROLES = {"lead": {"shop": Access.OWNER, "billing": Access.MAINTAINER}, "guest": {"shop": Access.VIEWER}}
SESSIONS: dict[str, str] = {}


def holder_of(given: str) -> str | None:
    matching = (user for user, token in TOKENS.items() if secrets.compare_digest(given.encode(), token.encode()))
    return next(matching, None)


def user_of(request: Request) -> str | None:
    bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
    return holder_of(bearer) or SESSIONS.get(request.cookies.get("session", ""))


def authenticate(request: Request, project: str) -> Person | None:
    user = user_of(request)
    return Person(user, ROLES[user][project]) if user and project in ROLES[user] else None


brabo = Brabo()  # the model comes from BRABO_MODEL
team = create_app(brabo, authenticate=authenticate, projects=PROJECTS)


@asynccontextmanager
async def lifespan(_: FastAPI) -> AsyncIterator[None]:
    async with brabo, team.running():
        yield


app = FastAPI(lifespan=lifespan)
app.mount("/brabo", team)


@app.get("/")
async def sign_in(credentials: Annotated[HTTPBasicCredentials, Depends(HTTPBasic())]) -> RedirectResponse:
    """A browser asks for a user and their token, and goes on to the console with a cookie."""
    if holder_of(credentials.password) != credentials.username:
        raise HTTPException(401, headers={"www-authenticate": "Basic"})
    SESSIONS[session := secrets.token_urlsafe()] = credentials.username
    response = RedirectResponse("/brabo/", 303)
    response.set_cookie("session", session, httponly=True, samesite="strict")
    return response


@app.get("/waiting")
async def waiting(request: Request) -> dict[str, list[str]]:
    """A route of the host's own, on the facade: what waits in each of the user's projects."""
    if not (user := user_of(request)):
        raise HTTPException(401)
    titles = {}
    for name in ROLES[user]:
        with suppress(Refusal):  # it has no brief yet
            titles[name] = [item.title for item in await brabo.project(PROJECTS[name]).inbox()]
    return titles
