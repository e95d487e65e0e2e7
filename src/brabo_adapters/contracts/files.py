"""What every access to a worktree must do."""

import os
from pathlib import Path

import pytest

from brabo_adapters.contracts.base import Contract, refusal_of
from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS, REPORT_FOLDER
from brabo_core.ports.files import MAX_FILE_BYTES, Files, Match


def _fill(root: Path, contents: dict[str, bytes]) -> None:
    for name, data in contents.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)


class FilesContract(Contract):
    """Subclass it and define a `files` fixture that gives your `Files`, on this machine's disk."""

    @pytest.fixture
    def files(self) -> Files:
        self._missing("files", "the adapter")

    @pytest.fixture
    def root(self, tmp_path: Path) -> Path:
        """An empty worktree. Beside it is a folder whose name begins alike, holding `secret`."""
        _fill(tmp_path, {"tree-other/secret": b"canary"})
        (tmp_path / "tree").mkdir()
        return tmp_path / "tree"

    async def test_bytes_come_back_as_written(self, files: Files, root: Path) -> None:
        for data in (b"\xff\0 a longer one\r\n", b"short", b""):
            await files.write(root, "new/deep/é $x.txt", data)
            assert (root / "new/deep/é $x.txt").read_bytes() == data, "write makes the parents, and replaces"
            assert await files.read(root, "./new/../new/deep/é $x.txt") == data, "read changes no byte"

    async def test_writing_keeps_the_mode(self, files: Files, root: Path) -> None:
        _fill(root, {"run.sh": b"old"})
        (root / "run.sh").chmod(0o750)
        await files.write(root, "run.sh", b"new")
        assert (root / "run.sh").stat().st_mode & 0o777 == 0o750, "an edited script must stay executable"

    async def test_an_absolute_path_inside_is_accepted(self, files: Files, root: Path) -> None:
        await files.write(root, f"{root}/src/a.py", b"a")
        assert await files.list(root, str(root)) == ["src/a.py"], "models copy whole paths from output"

    async def test_no_path_leads_outside(self, files: Files, root: Path) -> None:
        outside = root.parent / "tree-other"
        _fill(root, {".git/config": b"canary", "sub/.git/config": b"canary"})
        links = {"absolute": outside, "relative": Path("../tree-other"), "repository": Path(".git")}
        for name, target in links.items():
            (root / name).symlink_to(target)
        for path in (
            *("../tree-other/secret", "new/../../tree-other/secret", f"{outside}/secret", f"{root}/../x"),
            *("absolute/secret", "relative/secret", "absolute/new/file", "repository/config"),
            *(".git", ".git/config", ".GIT/config", "sub/.git/config", "sub/../.git/hooks/pre-commit"),
        ):
            codes = {
                "read": await refusal_of(files.read(root, path)),
                "write": await refusal_of(files.write(root, path, b"changed")),
                "delete": await refusal_of(files.delete(root, path)),
                "list": await refusal_of(files.list(root, path)),
                "search": await refusal_of(files.search(root, "canary", path, limit=1)),
            }
            assert set(codes.values()) == {"outside_workspace"}, f"{path} must be refused by all: {codes}"
        assert [path.read_bytes() for path in outside.iterdir()] == [b"canary"], "the outside was changed"
        assert not (root / "new").exists(), "a refused write must create no folder"

    async def test_a_symlink_to_the_outside_is_not_followed(self, files: Files, root: Path) -> None:
        secret = root.parent / "tree-other" / "secret"
        (root / "file").symlink_to(secret)
        (root / "dangling").symlink_to(secret.with_name("new"))
        (root / "folder").symlink_to(secret.parent)
        codes = {await refusal_of(files.read(root, "file")), await refusal_of(files.write(root, "dangling", b"x"))}
        assert codes == {"outside_workspace"}, "a command can plant symlinks"
        assert "folder/secret" not in await files.list(root), "list went through a symlink"
        assert (await files.search(root, "canary", limit=1)).total == 0, "search went through a symlink"
        await files.delete(root, "file")
        assert secret.exists() and not (root / "file").is_symlink(), "delete removes the link, not its target"

    async def test_only_regular_files_are_used(self, files: Files, root: Path) -> None:
        (root / "folder").mkdir()
        os.mkfifo(root / "fifo")
        for path in ("folder", "fifo", ".", ""):
            assert await refusal_of(files.read(root, path)) == "not_a_file", f"{path!r} is not a file to read"
            assert await refusal_of(files.write(root, path, b"x")) == "not_a_file", f"nor is {path!r} to write"
        assert await refusal_of(files.delete(root, "folder")) == "not_a_file", "delete removes no folder"
        assert (await files.search(root, "x", limit=1)).total == 0, "search must not wait on a FIFO"

    async def test_a_missing_file(self, files: Files, root: Path) -> None:
        for path in ("missing", "missing/too"):
            assert await refusal_of(files.read(root, path)) == "file_not_found", "a model must learn the cause"
            assert await refusal_of(files.list(root, path)) == "file_not_found", "missing is not empty"
            assert await refusal_of(files.delete(root, path)) is None, "deleting nothing is harmless"

    async def test_unusable_paths_are_refusals(self, files: Files, root: Path) -> None:
        _fill(root, {"file": b"kept"})
        (root / "loop").symlink_to("loop")
        for path in ("a\0b", "a\ud800", "new/" + "x" * 300, "a/" * 5000 + "b", "file/child", "loop"):
            assert await refusal_of(files.read(root, path)), f"reading {path[:20]!r} must be a Refusal"
            assert await refusal_of(files.write(root, path, b"x")), f"writing {path[:20]!r} must be a Refusal"
        assert {path.name for path in root.iterdir()} == {"file", "loop"}, "a refusal must write nothing"

    async def test_the_size_limit(self, files: Files, root: Path) -> None:
        _fill(root, {"big": b"x" * MAX_FILE_BYTES})
        assert len(await files.read(root, "big")) == MAX_FILE_BYTES, "a file at the limit is read whole"
        os.truncate(root / "big", MAX_FILE_BYTES + 1)
        assert await refusal_of(files.read(root, "big")) == "file_too_large", "past it, refuse rather than cut"

    async def test_list_is_sorted_and_leaves_out_dependencies(self, files: Files, root: Path) -> None:
        kept = [".env.example", "a-b", "a.py", "a/b.py", "a/target", "b"]
        skipped = [f"a/b/{name}/x" for name in (*DEPENDENCY_FOLDERS, REPORT_FOLDER, ".git")] + [".git"]
        _fill(root, dict.fromkeys(kept[::-1] + skipped, b"word"))
        assert list(await files.list(root)) == kept, "expected the project's own files, sorted"
        assert list(await files.list(root, "a")) == ["a/b.py", "a/target"], "paths are relative to the root"
        assert (await files.search(root, "word", limit=1)).total == len(kept), "search covers what is listed"

    async def test_search_finds_lines_whatever_their_case(self, files: Files, root: Path) -> None:
        _fill(root, {"a": "no\x0c\r\numa AÇÃO(.*)\r\n".encode(), "b/c": "ação(.*)\nação(x)".encode()})
        _fill(root, {"binary": "\0ação(.*)".encode()})
        first, second = Match("a", 2, "uma AÇÃO(.*)"), Match("b/c", 1, "ação(.*)")
        found = await files.search(root, "Ação(.*)", limit=9)
        assert list(found.matches) == [first, second], "the text is literal, and binary files are skipped"
        found = await files.search(root, "Ação(.*)", limit=1)
        assert (list(found.matches), found.total) == ([first], 2), "total counts past the limit"
        for path in ("b", "b/c"):
            found = await files.search(root, "Ação(.*)", path, limit=9)
            assert list(found.matches) == [second], "path narrows the search to a folder or a file"

    async def test_search_clips_a_long_line_around_the_match(self, files: Files, root: Path) -> None:
        _fill(root, {"bundle.js": b"x" * 100_000 + b"needle" + b"y" * 100_000})
        (match,) = (await files.search(root, "needle", limit=1)).matches
        assert len(match.text) <= 1000, "one minified file must not fill the model's context"
        assert "needle" in match.text, "keep the part that matched"
