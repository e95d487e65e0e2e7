"""One developer's folder of files, or one checkout.

It is not a `git worktree`: its index and its state stay in the bare repository, and nothing in the folder
points there. The index is only a cache of file times; what was staged is a tree that the state names.
"""

import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import quote

from attrs import asdict, evolve, field, frozen

from brabo_adapters.git import diffs
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.merging import OWN_MARKER, Merged, merge
from brabo_adapters.git.process import Git, joined, printable, too_large
from brabo_adapters.git.survey import Survey, delete, survey
from brabo_core.errors import Refusal
from brabo_core.ports.repository import Staged, Worktree

MAX_FILE_BYTES = 100 * 2**20

_ANY_MARKER = r"^(<{7}|>{7})([<>]* |[[:space:]]*$)"


def _paths(paths: list[str] | tuple[str, ...]) -> tuple[str, ...]:
    return tuple(paths)


@frozen
class _State:
    branch: str
    head: str
    base: str
    """The tree that the agent was given: the head's, or a merge's with its markers."""
    staged: str
    merging: str = ""
    """The trunk's commit, while a merge is in progress."""
    conflicts: tuple[str, ...] = field(default=(), converter=_paths)
    unresolved: tuple[str, ...] = field(default=(), converter=_paths)
    aborting: bool = False


@frozen
class Workspace:
    bare: Bare
    root: Path
    kind: str

    @classmethod
    @contextmanager
    def locked(cls, bare: Bare, parent: Path, name: str, kind: str) -> Iterator["Workspace"]:
        folder = re.sub(r"^\.", "%2E", quote(name, safe="", errors="surrogatepass"))
        if not 0 < len(folder) <= 200:
            raise Refusal("invalid_name", f"{name!r} cannot name a worktree; use a short one like dev-api.")
        with bare.locked(f"{kind}-{folder}") as held:
            workspace = cls(held, parent / folder, kind)
            Path(f"{workspace._index}.lock").unlink(missing_ok=True)  # only a dead process can have left it
            yield workspace

    def work_on(self, branch: str) -> Worktree:
        self.bare.require_task_branch(branch)
        head = self.bare.git.resolve(f"refs/heads/{branch}")
        old = self._state()
        switching = old is not None and (old.branch, old.head) != (branch, head)
        if old and not switching and (old.merging or self._has_work(old)):
            return self._described(old.conflicts)

        state = self._with_trunk(branch, head)
        self.bare.forget(self._record)  # if this is interrupted, what it leaves is not the agent's work
        if old is None:
            self.remove()
        elif switching:
            self._clear(old)
        self._lay_out(state.base)
        if switching:
            self._clear(state)  # what only the old branch ignored must not ride along
        if state.head != head:
            self.bare.move(f"refs/heads/{branch}", state.head, expected=head)
        self._save(state)
        return self._described(state.conflicts)

    def stage(self) -> Staged:
        state = self._required_state()
        tree, left_out = self._snapshot(state)
        git = self.bare.git
        renames = "--no-renames" if state.merging else "--find-renames"  # a rename would hide moved markers
        patch = diffs.patch(git, state.base, tree, "--unified=0", "--irreversible-delete", renames)
        added = diffs.added_lines(git, state.base, tree, patch)
        marked = {line.path for line in added if OWN_MARKER.match(line.text)}
        unresolved = tuple(sorted(marked | self._with_markers(tree, state.conflicts)))
        files = diffs.changed_files(git, state.head, tree)
        self._save(evolve(state, staged=tree, unresolved=unresolved))
        return Staged(tuple(map(printable, files)), added, left_out, unresolved, patch.decode(errors="replace"))

    def commit(self, message: str, author: str) -> str:
        state = self._required_state()
        if state.unresolved:
            files = Merged(state.staged, state.unresolved).listing
            raise Refusal("conflict_markers", f"Conflict markers remain in {files}; resolve them first.")
        if state.staged == state.base and not state.merging:
            return state.head
        parents = (state.head, state.merging) if state.merging else (state.head,)
        head = self.bare.commit(state.staged, parents, message, author)
        self.bare.move(f"refs/heads/{state.branch}", head, expected=state.head)
        self._save(_State(state.branch, head, state.staged, state.staged))
        return head

    def abort_merge(self) -> None:
        state = self._state()
        if state and state.merging:
            # Recorded first: concluding a merge that was half undone would drop the trunk's changes.
            self._save(evolve(state, aborting=True))
            self._undo_merge(state)

    def check_out(self, commit: str, *, with_trunk: bool) -> Worktree:
        commit = self.bare.known_commit(commit)
        merged = merge(self.bare, commit, self.bare.trunk_head()) if with_trunk else Merged(commit, ())
        self.remove()
        self._lay_out(merged.tree)
        return self._described(merged.conflicts)

    def remove(self) -> None:
        self.bare.forget(self._record)
        self._index.unlink(missing_ok=True)
        delete(self.root)

    @property
    def _record(self) -> str:
        return f"{self.kind}-{self.root.name}"

    @property
    def _index(self) -> Path:
        return self.bare.records / f"{self._record}.index"

    @property
    def _git(self) -> Git:
        return self.bare.git_on(self.root, self._index)

    def _described(self, conflicts: tuple[str, ...]) -> Worktree:
        return Worktree(self.root, tuple(map(printable, conflicts)))

    def _save(self, state: _State) -> _State:
        self.bare.write(self._record, asdict(state))
        return state

    def _state(self) -> _State | None:
        """The saved state, after finishing what a killed process had started."""
        record = self.bare.read(self._record)
        if record is None or self.root.is_symlink() or not self.root.is_dir():
            return None
        state = _State(**record)
        if state.aborting:
            return self._undo_merge(state)
        if state.merging or state.staged != state.base:
            head = self.bare.git.resolve(f"refs/heads/{state.branch}")
            if head != state.head and self._tree_of(head) == state.staged:
                return self._save(_State(state.branch, head, state.staged, state.staged))
        return state

    def _required_state(self) -> _State:
        if (state := self._state()) is None:
            raise Refusal("unknown_worktree", f"No branch is being worked on in {self.root}; claim a task.")
        return state

    def _tree_of(self, commit: str) -> str:
        return self.bare.git.resolve(f"{commit}^{{tree}}")

    def _with_trunk(self, branch: str, head: str) -> _State:
        git, trunk = self.bare.git, self.bare.trunk_head()
        if not head or git.is_ancestor(head, trunk):
            head = trunk
        elif not git.is_ancestor(trunk, head):
            tree, conflicts = merge(self.bare, head, trunk)
            if conflicts:
                return _State(branch, head, tree, tree, trunk, conflicts, unresolved=conflicts)
            head = self.bare.commit(tree, (head, trunk), f"Merge {self.bare.trunk()} into {branch}")
        tree = self._tree_of(head)
        return _State(branch, head, tree, tree)

    def _survey(self, state: _State) -> Survey:
        self.root.chmod(self.root.stat().st_mode | stat.S_IRWXU)
        self.bare.git.with_environment(GIT_INDEX_FILE=str(self._index)).run("read-tree", "--reset", "-i", state.base)
        trunk_folders = diffs.folders_of(self.bare.git, f"refs/heads/{self.bare.trunk()}")
        return survey(self._git, self.root, trunk_folders)

    def _snapshot(self, state: _State) -> tuple[str, tuple[str, ...]]:
        """The tree of the files as they are now, and what was left out of it."""
        found, git = self._survey(state), self._git
        files = [*found.kept, *found.new]
        for path in files:
            self._admit(path, state.base)
        if gone := found.tracked.difference(found.kept):
            git.run("update-index", "--force-remove", "-z", "--stdin", stdin=joined(gone))
        update = git.run("update-index", "--add", "--replace", "-z", "--stdin", stdin=joined(files))
        reserved = re.findall(r"^Ignoring path (.+)$", update.errors, re.MULTILINE)  # such as .GIT/config
        left_out = sorted(map(printable, (*found.dependencies, *found.foreign, *reserved)))
        return git.line("write-tree"), tuple(left_out)

    def _admit(self, path: str, base: str) -> None:
        status = os.lstat(f"{self.root}/{path}")
        if stat.S_ISREG(status.st_mode) and not status.st_mode & stat.S_IRUSR:
            (self.root / path).chmod(status.st_mode | stat.S_IRUSR)
        if status.st_size > MAX_FILE_BYTES:
            size_before = self.bare.git.attempt("cat-file", "-s", f"{base}:{path}").output
            if int(size_before or 0) != status.st_size:
                raise too_large(f"{printable(path)!r} is over {MAX_FILE_BYTES // 2**20} MiB")

    def _has_work(self, state: _State) -> bool:
        try:
            return self._snapshot(state)[0] != state.base
        except Refusal:  # too large to stage, and still the agent's
            return True

    def _with_markers(self, tree: str, files: tuple[str, ...]) -> set[str]:
        if not files:
            return set()
        search = ("grep", "--files-with-matches", "-z", "--text", "-E", _ANY_MARKER, tree, "--", *files)
        matches = self.bare.git.with_options("--literal-pathspecs").entries(*search, accept=(0, 1))
        return {printable(match.removeprefix(f"{tree}:")) for match in matches}

    def _undo_merge(self, state: _State) -> _State:
        self._survey(state)
        if touched := diffs.changed_files(self.bare.git, state.head, state.base):
            from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self._git.with_options("--literal-pathspecs").run(
                "restore",
                f"--source={state.head}",
                "--staged",
                "--worktree",
                *from_stdin,
                stdin=joined(touched),
            )
        tree = self._tree_of(state.head)
        return self._save(_State(state.branch, state.head, tree, tree))

    def _clear(self, state: _State) -> None:
        """Leave only tracked files, ignored files and dependency folders."""
        found = self._survey(state)
        for path in (*found.new, *found.foreign, *found.debris):
            delete(self.root / path)
        for folder in reversed(found.new_folders):
            with suppress(OSError):  # it holds something ignored
                (self.root / folder).rmdir()

    def _lay_out(self, tree: str) -> None:
        self.root.mkdir(parents=True, exist_ok=True)
        self._git.run("read-tree", "--reset", "-u", tree)
        # An empty repository that Brabo never reads. Tools such as setuptools-scm and husky fail without
        # one, and it keeps an agent's git from finding some other repository further up.
        placeholder = self.root / ".git"
        delete(placeholder)
        for folder in ("objects", "refs"):
            (placeholder / folder).mkdir(parents=True)
        (placeholder / "HEAD").write_text("ref: refs/heads/main\n")
