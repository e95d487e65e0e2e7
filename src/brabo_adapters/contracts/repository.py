"""The checks of a `Repository`. They play the person with the git command."""

import os
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

import pytest

from brabo_adapters.contracts.base import Contract, refusal_of
from brabo_core.delivery.dependencies import BASE_GITIGNORE, DEPENDENCY_FOLDERS, REPORT_FOLDER
from brabo_core.ports.repository import MAX_LISTED_BYTES, Repository, RepositoryPaths

MakeRepository = Callable[[RepositoryPaths], Repository]


def git(folder: Path, *arguments: str) -> str:
    """Run git with none of the machine's configuration."""
    identity = ("-c", "user.name=Person", "-c", "user.email=person@example.invalid")
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    done = subprocess.run(["git", "-C", folder, *identity, *arguments], env=environment, capture_output=True)
    assert done.returncode == 0, f"git {arguments} failed in {folder}: {done.stderr!r}"
    return os.fsdecode(done.stdout).strip()


def write(folder: Path, files: Mapping[str, str]) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def read(folder: Path) -> dict[str, str]:
    """Every file outside the folder's `.git`."""
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {str(name): (folder / name).read_bytes().decode() for name in names if name.parts[0] != ".git"}


def commit_as_person(folder: Path, files: Mapping[str, str], trunk: str = "main") -> str:
    """Commit in the folder, first making it a repository on `trunk` if it is not one."""
    write(folder, files)
    if not (folder / ".git").exists():
        git(folder, "init", f"--initial-branch={trunk}")
    git(folder, "--literal-pathspecs", "add", "--force", "--", *files)
    git(folder, "commit", "--message", "By the person")
    return git(folder, "rev-parse", "HEAD")


async def deliver(repository: Repository, files: Mapping[str, str], branch: str = "brabo/t1") -> str:
    """Commit the files on a branch, as the developer "dev"."""
    write((await repository.work_on("dev", branch)).path, files)
    await repository.stage("dev")
    return await repository.commit("dev", "By the agent", "dev[bot]")


class RepositoryContract(Contract):
    """Give it a `make_repository` fixture: a function from `RepositoryPaths` to the adapter."""

    @pytest.fixture
    def make_repository(self) -> MakeRepository:
        self._missing("make_repository", "a function from RepositoryPaths to the adapter")

    @pytest.fixture
    def paths(self, tmp_path: Path) -> RepositoryPaths:
        return RepositoryPaths(tmp_path / "app", tmp_path / "state" / "app.git", tmp_path / "worktrees")

    @pytest.fixture
    async def repository(self, make_repository: MakeRepository, paths: RepositoryPaths) -> Repository:
        """On an adopted repository with one file. Not the instance that opened it, since any must work."""
        commit_as_person(paths.folder, {"app.txt": "start\n"})
        await make_repository(paths).open()
        return make_repository(paths)

    @pytest.fixture
    async def conflicted(self, repository: Repository, paths: RepositoryPaths) -> Path:
        """The worktree of "dev", in the middle of a merge that conflicts in app.txt."""
        await deliver(repository, {"app.txt": "agent\n"})
        commit_as_person(paths.folder, {"app.txt": "person\n", "trunk.txt": "from the trunk\n"})
        await repository.sync()
        worktree = await repository.work_on("dev", "brabo/t1")
        assert worktree.conflicts == ("app.txt",), "`work_on` merges the trunk in and names the conflicts."
        return worktree.path

    async def test_a_missing_folder_is_initialised(
        self, make_repository: MakeRepository, paths: RepositoryPaths
    ) -> None:
        await make_repository(paths).check()
        assert not paths.folder.exists() and not paths.bare.exists(), "`check` creates nothing."
        assert [await make_repository(paths).open() for _ in range(2)] == ["main"] * 2, "The trunk is main."
        assert read(paths.folder) == {".gitignore": BASE_GITIGNORE}, "It starts with the base .gitignore."
        assert git(paths.folder, "rev-list", "--count", "main") == "1", "Opening again commits nothing."

    async def test_adopting_commits_nothing(self, make_repository: MakeRepository, paths: RepositoryPaths) -> None:
        head = commit_as_person(paths.folder, {"app.txt": "start\n"}, trunk="master")
        repository = make_repository(paths)
        assert await repository.open() == "master", "An existing repository keeps its default branch."
        assert await repository.sync() == head, "The trunk is the person's commit, with nothing on top."

    async def test_files_without_git_are_refused(self, make_repository: MakeRepository, paths: RepositoryPaths) -> None:
        write(paths.folder, {"notes.txt": "mine\n"})
        repository = make_repository(paths)
        for call in (repository.check, repository.open):
            assert await refusal_of(call()) == "folder_without_git", "`check` and `open` refuse alike."
        assert not paths.bare.exists() and not (paths.folder / ".git").exists(), "A refusal creates nothing."

    async def test_a_commit_holds_exactly_what_was_staged(self, repository: Repository) -> None:
        worktree = (await repository.work_on("dev", "brabo/t1")).path
        write(worktree, {"app.txt": "start\nscanned\n"})
        staged = await repository.stage("dev")
        assert list(staged.added) == [("app.txt", 2, "scanned")], "The secret scan needs each added line."
        write(worktree, {"app.txt": "unscanned\n", "late.txt": "unscanned\n"})
        head = await repository.commit("dev", "Add a line", "dev[bot]")
        changes = await repository.changes(head)
        assert changes.files == staged.files == ("app.txt",), "What came after `stage` was never scanned."
        assert list(changes.added) == list(staged.added), "What came after `stage` was never scanned."
        assert await repository.commit("dev", "Again", "dev[bot]") == head, "A retry commits nothing."

    @pytest.mark.parametrize("encoding", ["ascii", "utf-16", "utf-16-be"])
    async def test_text_in_a_binary_file_is_among_the_added_lines(self, repository: Repository, encoding: str) -> None:
        worktree = (await repository.work_on("dev", "brabo/t1")).path
        (worktree / "data.db").write_bytes("\1\0\0\1key=in-a-binary-file\n".encode(encoding))
        staged = await repository.stage("dev")
        changes = await repository.changes(await repository.commit("dev", "Add data", "dev[bot]"))
        for added in (staged.added, changes.added):
            assert list(added) == [("data.db", 1, "key=in-a-binary-file")], "One NUL must not hide a secret."

    async def test_dependency_folders_are_left_out(self, repository: Repository) -> None:
        folders = [f"{above}{name}" for above in ("", "a/b/") for name in (*DEPENDENCY_FOLDERS, REPORT_FOLDER)]
        worktree = (await repository.work_on("dev", "brabo/t1")).path
        write(worktree, {"a/code.txt": "code\n", **{f"{folder}/x/file": "x\n" for folder in folders}})
        staged = await repository.stage("dev")
        assert staged.files == ("a/code.txt",), "They are never staged, at any depth, even with no .gitignore."
        assert sorted(staged.left_out) == sorted(folders), "The agent is told, so that nothing is lost unseen."

    async def test_uncommitted_work_survives_a_restart(
        self, repository: Repository, make_repository: MakeRepository, paths: RepositoryPaths
    ) -> None:
        write((await repository.work_on("dev", "brabo/t1")).path, {"draft.txt": "draft\n"})
        commit_as_person(paths.folder, {"trunk.txt": "later\n"})
        await repository.sync()
        worktree = await make_repository(paths).work_on("dev", "brabo/t1")
        assert set(read(worktree.path)) == {"app.txt", "draft.txt"}, "Keep the work; the trunk stays out."

    async def test_a_reused_worktree_starts_from_the_trunk(self, repository: Repository) -> None:
        first = await deliver(repository, {"first.txt": "unreviewed\n"})
        worktree = (await repository.work_on("dev", "brabo/t1")).path
        write(worktree, {"app.txt": "dropped\n", "draft/a.txt": "dropped\n", "node_modules/a.js": "kept\n"})
        files = read((await repository.work_on("dev", "brabo/t2")).path)
        assert files == {"app.txt": "start\n", "node_modules/a.js": "kept\n"}, "Only dependencies carry over."
        await repository.remove("dev")
        await repository.remove("dev")
        assert not worktree.exists(), "`remove` deletes the worktree, and may repeat."
        assert await deliver(repository, {}) == first, "A branch outlives its worktree."

    async def test_the_trunk_is_merged_into_a_branch(self, repository: Repository, paths: RepositoryPaths) -> None:
        behind = await deliver(repository, {"mine.txt": "mine\n"})
        trunk = commit_as_person(paths.folder, {"trunk.txt": "later\n"})
        assert await repository.sync() == trunk, "`sync` picks up the person's commits."
        assert not await repository.contains_trunk(behind), "The trunk has moved past this commit."
        head = await deliver(repository, {})
        assert await repository.contains_trunk(head), "`work_on` brings the trunk in."
        assert (await repository.changes(head)).files == ("mine.txt",), "The trunk's changes are not its own."

    async def test_markers_are_never_committed(self, repository: Repository, conflicted: Path) -> None:
        assert "<<<<<<<" in read(conflicted)["app.txt"], "The agent resolves the conflict from its markers."
        assert (await repository.work_on("dev", "brabo/t1")).conflicts == ("app.txt",), "Say so again."
        assert (await repository.stage("dev")).unresolved == ("app.txt",), "Name the files with markers."
        code = await refusal_of(repository.commit("dev", "Merge", "dev[bot]"))
        assert code == "conflict_markers", "A marker must never enter history."

    async def test_a_commit_concludes_the_merge(self, repository: Repository, conflicted: Path) -> None:
        write(conflicted, {"app.txt": "Title\n=======\n"})
        staged = await repository.stage("dev")
        assert not staged.unresolved, "A line of = is also a Markdown underline, so it is not a marker."
        assert {line.path for line in staged.added} == {"app.txt"}, "The trunk's lines are not the agent's."
        head = await repository.commit("dev", "Merge", "dev[bot]")
        assert await repository.contains_trunk(head), "The commit has the trunk as a parent."

    async def test_aborting_a_merge_keeps_other_work(self, repository: Repository, conflicted: Path) -> None:
        write(conflicted, {"draft.txt": "draft\n"})
        await repository.abort_merge("dev")
        assert read(conflicted) == {"app.txt": "agent\n", "draft.txt": "draft\n"}, "Undo only the merge."
        await repository.stage("dev")
        head = await repository.commit("dev", "Keep the draft", "dev[bot]")
        assert not await repository.contains_trunk(head), "Claiming the merge would drop the trunk's changes."

    async def test_a_checkout_has_nothing_else(self, repository: Repository, paths: RepositoryPaths) -> None:
        head = await deliver(repository, {"mine.txt": "mine\n"})
        commit_as_person(paths.folder, {"trunk.txt": "later\n"})
        await repository.sync()
        merged = (await repository.check_out("qa", head, with_trunk=True)).path
        assert set(read(merged)) == {"app.txt", "mine.txt", "trunk.txt"}, "Give the merged result if asked."
        write(merged, {f"{REPORT_FOLDER}/junit.xml": "stale", "node_modules/a.js": "stale"})
        fresh = (await repository.check_out("qa", head)).path
        assert set(read(fresh)) == {"app.txt", "mine.txt"}, "A leftover could turn a red suite green."

    async def test_checkouts_are_apart_from_worktrees(self, repository: Repository, paths: RepositoryPaths) -> None:
        head = await deliver(repository, {"mine.txt": "mine\n"})
        checkout = (await repository.check_out("qa", head)).path
        assert checkout == paths.checkouts / "qa", "No developer's sandbox may hold what QA is testing."
        await repository.remove("qa")
        assert not checkout.exists(), "`remove` deletes a checkout too."

    async def test_the_trunks_files_are_listed(self, repository: Repository, paths: RepositoryPaths) -> None:
        files = {"app.txt": "start\n", "a b/ação\t.txt": "\0two\r\n\n", "empty": "", "same": "start\n"}
        (paths.folder / "link").symlink_to("app.txt")
        git(paths.folder, "add", "link")
        commit_as_person(paths.folder, {**files, "large": "x" * (MAX_LISTED_BYTES + 1)})
        await repository.sync()
        await deliver(repository, {"unmerged.txt": "unmerged\n"})
        listing = await repository.listing()
        assert set(listing) == set(files), "List the trunk's regular files, apart from the large ones."
        assert len(set(listing.values())) == 3, "An id stands for the content, so that a search can skip it."
        contents = await repository.contents([listing[name] for name in files])
        assert list(contents) == [text.encode() for text in files.values()], "Give the bytes, in that order."
        assert not await repository.contents([]), "No ids, no contents."

    async def test_the_folder_follows_when_both_sides_moved(
        self, repository: Repository, paths: RepositoryPaths
    ) -> None:
        git(paths.bare, "update-ref", "refs/heads/main", await deliver(repository, {"agent.txt": "a\n"}))
        before = commit_as_person(paths.folder, {"person.txt": "p\n"})
        head = await repository.sync()
        advance = await repository.advance_folder()
        assert (advance.before, advance.after, advance.refusal) == (before, head, ""), "It fast-forwards."
        assert set(read(paths.folder)) == {"app.txt", "agent.txt", "person.txt"}, "Neither side is lost."

    async def test_the_persons_files_are_never_lost(self, repository: Repository, paths: RepositoryPaths) -> None:
        git(paths.bare, "update-ref", "refs/heads/main", await deliver(repository, {".env": "agent\n"}))
        write(paths.folder, {".gitignore": ".env\n", ".env": "mine\n"})
        assert (await repository.advance_folder()).refusal == "untracked_conflict", "Even if it is ignored."
        write(paths.folder, {"app.txt": "uncommitted\n"})
        assert (await repository.advance_folder()).refusal == "dirty_tree", "Uncommitted work stops it."
        files = read(paths.folder)
        assert (files[".env"], files["app.txt"]) == ("mine\n", "uncommitted\n"), "A refusal touches nothing."

    async def test_a_worktrees_git_folder_runs_nothing(self, repository: Repository, tmp_path: Path) -> None:
        worktree, ran = (await repository.work_on("dev", "brabo/t1")).path, tmp_path / "ran"
        subprocess.run(["rm", "-rf", worktree / ".git"], check=True)
        git(worktree, "init")
        for setting in ("core.fsmonitor", "filter.planted.clean"):
            git(worktree, "config", setting, f"touch '{ran}'; cat")
        write(worktree, {".gitattributes": "* filter=planted\n", "app.txt": "changed\n"})
        await repository.stage("dev")
        head = await repository.commit("dev", "Change", "dev[bot]")
        assert not ran.exists(), "The worktree is the agent's, so its .git must not configure the host's git."
        assert "app.txt" in (await repository.changes(head)).files, "The commit is in Brabo's repository."
