import pytest

from brabo_adapters.contracts.files import FilesContract
from brabo_adapters.files.local import LocalFiles


class TestLocalFiles(FilesContract):
    @pytest.fixture
    def files(self):
        return LocalFiles()
