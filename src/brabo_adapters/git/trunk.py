"""Keeping Brabo's trunk and the person's in step. The caller holds the "trunk" lock."""

from brabo_adapters.git.adoption import inspect
from brabo_adapters.git.bare import Bare, write_durably
from brabo_adapters.git.folder import FETCH, Folder
from brabo_adapters.git.merging import merge
from brabo_core.delivery.dependencies import BASE_GITIGNORE
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.repository import Advance


def establish(folder: Folder, trunk: str | None) -> str:
    """Each step is skipped once done, so an interrupted call is finished by the next."""
    bare, adoption = folder.bare, inspect(folder, trunk)
    trunk, record = adoption.trunk, bare.read("trunk")
    if record is None:
        bare.create(folder.git.line("rev-parse", "--show-object-format") if folder.is_repository else "sha1")
    if not bare.git.resolve(f"refs/heads/{trunk}"):
        if adoption.empty:
            head = _first_commit(bare)
        else:
            head = folder.head_of(trunk)
            _fetch(folder, trunk)
            bare.move(_last_seen(trunk), head)
        bare.move(f"refs/heads/{trunk}", head, expected="")
    if record != (chosen := {"name": trunk, "named": adoption.named}):
        write_durably(bare.path / "HEAD", f"ref: refs/heads/{trunk}\n")
        bare.write("trunk", chosen)
    if adoption.empty:
        folder.initialise(trunk)
        if (result := advance(folder)).refusal:
            raise InfraError("git_failed", f"{folder.path} could not be filled: {result.detail}")
    return trunk


def sync(folder: Folder) -> str:
    bare, git = folder.bare, folder.bare.git
    trunk, ours = bare.trunk(), bare.trunk_head()
    theirs, seen = folder.head_of(trunk), git.resolve(_last_seen(trunk))
    if theirs in ("", seen):
        return ours
    _fetch(folder, trunk)
    pull = folder.command("pull", "--no-rebase", str(bare.path), trunk)
    if git.is_ancestor(ours, theirs):
        head = theirs
    elif seen and not git.is_ancestor(seen, theirs):
        push = folder.command("push", "--force", str(bare.path), trunk)
        raise Refusal(
            "trunk_diverged",
            f"The folder's {trunk} was rewritten; run {pull} to bring the old commits back, "
            f"or {push} to keep only what the folder has.",
        )
    elif git.is_ancestor(theirs, ours):
        head = ours
    else:
        merged = merge(bare, theirs, ours)
        if merged.conflicts:
            raise Refusal(
                "trunk_diverged",
                f"Your commits on {trunk} conflict with merged work in {merged.listing}; "
                f"run {pull}, resolve the conflicts and commit.",
            )
        head = bare.commit(merged.tree, (ours, theirs), f"Merge the folder's commits into {trunk}")
    bare.move(f"refs/heads/{trunk}", head, expected=ours)
    bare.move(_last_seen(trunk), theirs)
    return head


def advance(folder: Folder) -> Advance:
    result = folder.advance()
    if result.after != result.before:
        folder.bare.move(_last_seen(folder.bare.trunk()), result.after)
    return result


def _last_seen(trunk: str) -> str:
    """Where the person's trunk last was, which tells a rewrite from new commits."""
    return f"refs/folder/{trunk}"


def _fetch(folder: Folder, trunk: str) -> None:
    (folder.bare.path / "shallow.lock").unlink(missing_ok=True)
    folder.bare.git.run(*FETCH, str(folder.path), f"refs/heads/{trunk}")


def _first_commit(bare: Bare) -> str:
    blob = bare.git.line("hash-object", "-w", "--stdin", stdin=BASE_GITIGNORE.encode())
    tree = bare.git.line("mktree", stdin=f"100644 blob {blob}\t.gitignore\n".encode())
    return bare.commit(tree, (), "Ignore dependencies and local settings")
