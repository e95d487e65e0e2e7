import anyio
import pytest
from support.team import Team


@pytest.fixture
def team(tmp_path, monkeypatch):
    team = Team(tmp_path)
    monkeypatch.setenv("BRABO_HOME", str(team.home))
    with team.server:
        yield team
    anyio.run(team.restart)
