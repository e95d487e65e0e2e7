import pytest
from support.git import Project


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """A person with no git configuration, and so no identity."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return home


@pytest.fixture
async def project(tmp_path):
    return await Project.adopting(tmp_path)


@pytest.fixture
def trap(tmp_path):
    """A script for git to be tempted by. The test fails if it was run."""
    script, sprung = tmp_path / "trap.sh", tmp_path / "sprung"
    script.write_text(f'#!/bin/sh\necho "$0 $*" >> {sprung}\n')
    script.chmod(0o755)
    yield script
    assert not sprung.exists(), sprung.read_text()
