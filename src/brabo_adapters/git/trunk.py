"""Keeping Brabo's trunk and the person's in step. The caller holds the "trunk" lock."""

from brabo_adapters.git.adoption import inspect
from brabo_adapters.git.bare import SEED, Bare, write_durably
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
            bare.move(SEED, head)
        else:
            head = folder.head_of(trunk)
            _fetch(folder, trunk)
            bare.move(_last_seen(trunk), head)
        bare.move(f"refs/heads/{trunk}", head, expected="")
    if record != {"name": trunk, "named": adoption.named}:
        _choose(bare, trunk, named=adoption.named)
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


def may_be_renamed(folder: Folder, name: str) -> bool:
    """Whether the trunk is still only what Brabo gave an empty folder, name and all."""
    bare, seed = folder.bare, folder.bare.git.resolve(SEED)
    if not seed or bare.read("trunk")["named"] or not folder.is_repository or not bare.is_branch_name(name):
        return False
    return seed == bare.trunk_head() == folder.git.resolve("HEAD") and folder.head_of(name) in ("", seed)


def replace(folder: Folder, trunk: str, head: str) -> None:
    """Make the trunk a git host's. The folder is touched only if it is new, to give it the host's history."""
    bare, git = folder.bare, folder.bare.git
    old, ours = bare.trunk(), bare.trunk_head()
    if (old, ours) == (trunk, head):
        return
    new = ours == git.resolve(SEED)
    if not new and not git.is_ancestor(ours, head):
        _require_related(folder, ours, head)
        bare.move(f"refs/replaced/{ours}", ours)  # it may hold merges that are nowhere else
    bare.move(f"refs/heads/{trunk}", head)
    if trunk != old:
        # The old branch goes last, so that the folder has the recorded trunk wherever this is interrupted.
        folder.git.run("update-ref", f"refs/heads/{trunk}", ours)
        folder.initialise(trunk)
        _choose(bare, trunk, named=False)
        folder.git.run("update-ref", "-d", f"refs/heads/{old}", ours)
    if new and not git.is_ancestor(ours, head):
        advance(folder)


def _require_related(folder: Folder, ours: str, head: str) -> None:
    git, trunk = folder.bare.git, folder.bare.trunk()
    if git.attempt("merge-base", ours, head).status and git.attempt("merge-base", folder.head_of(trunk), head).status:
        raise Refusal(
            "unrelated_history",
            f"The git host's {trunk} shares no commit with the folder's; check the address, or work in a clone.",
        )


def _choose(bare: Bare, trunk: str, *, named: bool) -> None:
    write_durably(bare.path / "HEAD", f"ref: refs/heads/{trunk}\n")
    bare.write("trunk", {"name": trunk, "named": named})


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
