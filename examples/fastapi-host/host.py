"""A FastAPI application with its own users, which mounts Brabo under /brabo."""

import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI, HTTPException, Request

from brabo_app import Access, Brabo, Person, Refusal
from brabo_app.web import create_app

PROJECTS = {"shop": "projects/shop", "billing": "projects/billing"}
# A real host has these in its database.
TOKENS = {"lead": os.environ["LEAD_TOKEN"], "guest": os.environ["GUEST_TOKEN"]}
ROLES = {"lead": {"shop": Access.OWNER, "billing": Access.MAINTAINER}, "guest": {"shop": Access.VIEWER}}


def user_of(request: Request) -> str | None:
    given = request.headers.get("authorization", "").encode()
    matching = (user for user, token in TOKENS.items() if secrets.compare_digest(given, f"Bearer {token}".encode()))
    return next(matching, None)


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
