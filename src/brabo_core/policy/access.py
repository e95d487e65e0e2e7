"""Who may decide what. A host gives the person and their role with each command."""

from enum import StrEnum

from attrs import field

from brabo_core.errors import Refusal
from brabo_core.policy.actions import ActionKind
from brabo_core.values import frozen

MAX_NAME_CHARACTERS = 200
_SYSTEMS_OWN_NAMES = ("system", "policy", "autopilot", "secops")


class Access(StrEnum):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    DEVELOPER = "developer"
    MAINTAINER = "maintainer"
    OWNER = "owner"

    def covers(self, needed: "Access") -> bool:
        return _RANKS[self] >= _RANKS[needed]


_RANKS = {access: rank for rank, access in enumerate(Access)}
_DEVELOPERS_DECIDE = (ActionKind.TERMINAL, ActionKind.WRITE_FILE, ActionKind.GIT_COMMIT, ActionKind.TOOL)


def _checked_name(name: str) -> str:
    if not (name.strip() and name.isprintable()) or len(name) > MAX_NAME_CHARACTERS or name in _SYSTEMS_OWN_NAMES:
        rule = f"1 to {MAX_NAME_CHARACTERS} printable characters, and not {', '.join(_SYSTEMS_OWN_NAMES)}"
        raise Refusal("invalid_person", f"A person's name takes {rule}.")
    return name


def _checked_role(role: str) -> Access:
    if role not in _RANKS:
        raise Refusal("invalid_person", f"{role!r} is not a role; the roles are {', '.join(Access)}.")
    return Access(role)


@frozen
class Person:
    name: str = field(converter=_checked_name)
    """What the log keeps."""
    role: Access = field(converter=_checked_role)

    def require(self, needed: Access) -> str:
        """Their name, if their role is enough."""
        if not self.role.covers(needed):
            raise Refusal("forbidden", f"This takes the role {needed} or above, and {self.name} is a {self.role}.")
        return self.name


def as_person(by: str | Person) -> Person:
    """A bare name is the owner's, as on one's own machine."""
    return Person(by, Access.OWNER) if isinstance(by, str) else by


def needed_to_decide(kind: ActionKind) -> Access:
    if kind is ActionKind.RAISE_BUDGET:
        return Access.OWNER
    return Access.DEVELOPER if kind in _DEVELOPERS_DECIDE else Access.MAINTAINER
