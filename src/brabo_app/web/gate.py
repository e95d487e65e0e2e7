"""Who is calling, about which project, and whether their role is enough. Every route and page begins here."""

import inspect
import os
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping

from starlette.requests import Request

from brabo_app.facade import Brabo, Project
from brabo_core.errors import Refusal
from brabo_core.policy.access import Access, Person
from brabo_core.values import frozen

Authenticate = Callable[[Request, str], Person | Awaitable[Person | None] | None]
"""The person behind a request, with their role in the project of that name; None if they have none."""
Folders = Mapping[str, str | os.PathLike[str]]


@frozen
class Caller:
    person: Person
    name: str
    """The project's, as clients know it."""
    project: Project


@frozen
class Membership:
    project: str
    person: str
    role: Access


def _unauthenticated() -> Refusal:
    return Refusal("unauthenticated", "Sign in as someone who has a role in the project.")


@frozen
class Gate:
    _brabo: Brabo
    _authenticate: Authenticate
    _folders: Folders

    async def admit(self, request: Request, role: Access = Access.VIEWER) -> Caller:
        """For the path's `{project}`. A stranger cannot tell whether it exists."""
        name = request.path_params["project"]
        if (person := await self._person(request, name)) is None:
            raise _unauthenticated()
        if name not in self._folders:
            raise Refusal("unknown_project", "There is no project of that name.")
        person.require(role)
        return Caller(person, name, self._brabo.project(self._folders[name]))

    async def memberships(self, request: Request) -> AsyncIterator[Membership]:
        """The projects in which the caller has a role. With none, they are refused."""
        found = False
        for name in list(self._folders):
            if person := await self._person(request, name):
                found = True
                yield Membership(name, person.name, person.role)
        if not found:
            raise _unauthenticated()

    async def _person(self, request: Request, name: str) -> Person | None:
        found = self._authenticate(request, name)
        person = await found if inspect.isawaitable(found) else found
        if person is not None and not isinstance(person, Person):  # the facade takes a bare name for the owner
            raise TypeError(f"authenticate must give a Person or None, not {type(person).__name__}.")
        return person
