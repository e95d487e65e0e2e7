"""What a runner can do, agreed when it joins. It belongs to that connection, and grants no permission."""

from collections.abc import Collection
from enum import StrEnum

from brabo_core.errors import Refusal


class Capability(StrEnum):
    EXEC = "exec"
    """Commands, sandboxes, files and git."""
    PTY = "pty"
    MIRROR = "mirror"
    WORKSPACE = "workspace"


_ASSUMED = frozenset({Capability.EXEC, Capability.PTY})
_HOW_TO_GET = {
    Capability.PTY: "start it again with --terminal",
    Capability.MIRROR: "start it again with --mirror FOLDER",
}


def negotiate(declared: object, *, mirrored: bool = False) -> frozenset[Capability]:
    """What is granted to a runner that declared this. Unknown names are ignored, so that a newer one can join.

    Args:
        declared: As it arrived. With no list of names, `exec` and `pty` are assumed.
        mirrored: Whether the project has a mirror, which it then requires.
    """
    granted = _ASSUMED
    if isinstance(declared, list | tuple) and declared:
        granted = frozenset(capability for capability in Capability if capability in declared)
    require(granted, Capability.EXEC)
    if mirrored:
        require(granted, Capability.MIRROR)
    return granted


def require(granted: Collection[Capability], needed: Capability) -> None:
    if needed not in granted:
        fix = _HOW_TO_GET.get(needed, "update Brabo on its machine")
        raise Refusal("missing_capability", f"The runner lacks the capability `{needed}`; {fix}.")
