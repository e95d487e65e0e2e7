import os

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def own_environment(tmp_path_factory, monkeypatch):
    """No test sees the machine's keys or state."""
    for name in list(os.environ):
        if name.endswith(("_API_KEY", "_BASE_URL")) or name == "OLLAMA_HOST":
            monkeypatch.delenv(name)
        elif name.startswith("BRABO_") and not name.startswith("BRABO_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("BRABO_HOME", str(tmp_path_factory.mktemp("state") / "home"))
