import os
import threading
from contextlib import suppress

import pytest

from brabo_adapters.files.local import LocalFiles
from brabo_core.errors import InfraError, Refusal

pytestmark = pytest.mark.anyio

files = LocalFiles()


@pytest.fixture
def root(tmp_path):
    (tmp_path / "tree").mkdir()
    return tmp_path / "tree"


async def test_symlinks_that_stay_inside_work(root):
    await files.write(root, "a/b/file", b"old")
    (root / "short").symlink_to("a/b")
    (root / "a/absolute").symlink_to(root / "short/file")
    await files.write(root, "a/absolute", b"new")
    assert await files.read(root, "short/../b/file") == b"new"
    assert (root / "a/absolute").is_symlink()
    assert await files.list(root, "short") == ["a/b/file"]


async def test_a_folder_swapped_for_a_symlink_never_leads_outside(root):
    outside = root.parent / "outside"
    outside.mkdir()
    (outside / "file").write_text("canary")
    await files.write(root, "real/file", b"inside")
    (root / "link").symlink_to(outside)
    done = threading.Event()

    def swap():
        while not done.is_set():
            for name in ("real", "link"):
                (root / name).rename(root / "swapped")
                (root / "swapped").rename(root / name)

    swapper = threading.Thread(target=swap)
    swapper.start()
    try:
        for _ in range(300):
            with suppress(Refusal):
                assert await files.read(root, "swapped/file") == b"inside"
            assert (await files.search(root, "canary", limit=1)).total == 0
    finally:
        done.set()
        swapper.join()


async def test_a_hard_links_other_name_is_untouched(root):
    cached = root.parent / "cached"
    cached.write_text("shared")
    (root / "file").hardlink_to(cached)
    await files.write(root, "file", b"mine")
    assert cached.read_text() == "shared"
    assert await files.list(root) == ["file"]


async def test_a_hard_to_read_tree_does_not_stop_a_listing(root):
    await files.write(root, "plain", b"word")
    root.joinpath(*["d"] * 200).mkdir(parents=True)
    (root / "closed").mkdir(mode=0)
    (root / os.fsdecode(b"caf\xe9")).write_bytes(b"word \xe9")
    (root / "sparse").touch()
    os.truncate(root / "sparse", 10**11)
    assert await files.list(root) == ["caf\ufffd", "plain", "sparse"]
    assert (await files.search(root, "word", limit=9)).total == 2
    (root / "closed").rmdir()


async def test_caches_are_skipped_unless_named(root):
    for path in (".pytest_cache/a", "node_modules/left/index.js"):
        await files.write(root, path, b"")
    assert await files.list(root) == []
    assert await files.list(root, "node_modules/left") == ["node_modules/left/index.js"]


async def test_a_path_that_ends_in_a_slash_is_not_written_as_a_file(root):
    with pytest.raises(Refusal, match="is a folder"):
        await files.write(root, "src/", b"")


async def test_a_missing_worktree_is_not_the_models_fault(root):
    with pytest.raises(InfraError):
        await files.read(root / "gone", "file")
