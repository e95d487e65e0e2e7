import pydoc
import subprocess
import sys

import pytest

import brabo_app
import brabo_core


@pytest.mark.parametrize("package", [brabo_app, brabo_core])
def test_every_public_name_is_there(package):
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__


def test_one_agent_imports_nothing_of_the_team():
    script = (
        "import sys, brabo_app; brabo_app.Agent('openai-compatible:m', base_url='http://127.0.0.1:1/v1');"
        "print(*sys.modules)"
    )
    loaded = set(
        subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    )
    assert "brabo_app.loop.turn" in loaded
    assert not loaded & {"brabo_app.facade", "brabo_core.flow.state", "dependency_injector", "cattrs", "rich", "click"}


def test_help_shows_no_key(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up-key")
    assert not any("made-up-key" in pydoc.render_doc(getattr(brabo_app, name)) for name in brabo_app.__all__)
