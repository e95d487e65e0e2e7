import pytest
from support.hosts.fixtures import forge, hosted  # noqa: F401
from support.hosts.gitea import gitea  # noqa: F401

from brabo_adapters.hosts import patience


@pytest.fixture
def waits(monkeypatch):
    """The seconds that would have been slept."""
    seconds = []

    async def sleep(asked):
        seconds.append(asked)

    monkeypatch.setattr(patience, "sleep", sleep)
    return seconds
