import os

import pytest

from brabo_adapters.contracts.files import FilesContract
from brabo_adapters.files.local import LocalFiles

pytestmark = pytest.mark.anyio


class ChecksOnlyTheText(LocalFiles):
    async def read(self, root, path):
        if os.path.normpath(root / path).startswith(str(root)):
            return (root / path).read_bytes()
        return await super().read(root, path)


class ForgetsTheMode(LocalFiles):
    async def write(self, root, path, data):
        await self.delete(root, path)
        await super().write(root, path, data)


@pytest.mark.parametrize(
    ("files", "check", "complaint"),
    [
        (ChecksOnlyTheText(), "test_a_symlink_to_the_outside_is_not_followed", "can plant symlinks"),
        (ForgetsTheMode(), "test_writing_keeps_the_mode", "stay executable"),
    ],
)
async def test_the_suite_catches(files, check, complaint, tmp_path):
    for name in ("tree", "tree-other"):
        (tmp_path / name).mkdir()
    (tmp_path / "tree-other" / "secret").write_text("canary")
    with pytest.raises(AssertionError, match=complaint):
        await getattr(FilesContract(), check)(files, tmp_path / "tree")
