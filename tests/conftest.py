import os

import pytest


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def own_environment(tmp_path_factory, monkeypatch):
    """No test sees the machine's keys or state."""
    for name in list(os.environ):
        configures = name.endswith(("_API_KEY", "_BASE_URL")) or name.startswith(("BRABO_", "OLLAMA_"))
        if configures and not name.startswith("BRABO_TEST_"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("BRABO_HOME", str(tmp_path_factory.mktemp("state") / "home"))
