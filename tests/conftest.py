import gc
import os
import signal

import pytest

# A shell's background job ignores Ctrl-C, and so would every process that a test starts and interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    gc.freeze()  # a full collection over every test module would outlast the short timeouts that some tests set


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture(autouse=True)
def own_environment(tmp_path_factory, monkeypatch):
    """No test sees the machine's keys, state or Docker."""
    for name in list(os.environ):
        configures = name.endswith(("_API_KEY", "_BASE_URL", "_TOKEN")) or name.startswith(("BRABO_", "OLLAMA_"))
        if configures and not name.startswith("BRABO_TEST_"):
            monkeypatch.delenv(name)
    state = tmp_path_factory.mktemp("state")
    monkeypatch.setenv("BRABO_HOME", str(state / "home"))
    monkeypatch.setenv("DOCKER_HOST", f"unix://{state}/no-docker.sock")
