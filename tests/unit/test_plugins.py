"""The registry, the suites' public names, and the tutorial."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from brabo_adapters import contracts
from brabo_adapters.plugins import KINDS, Plugins, hookimpl
from brabo_app.container import Container

ROOT = Path(__file__).parents[2]
EXAMPLE = ROOT / "examples" / "brabo-acme-plugin"
TUTORIAL = (ROOT / "docs" / "plugins.md").read_text()
SLOTS = {name.removesuffix("s") for name in Container.providers} - {"default", "setting", "registry"}
SUITES = [name for name in contracts.__all__ if name.endswith("Contract")]


def test_no_ordering_option_takes_a_built_in_name():
    class Pushy:
        @hookimpl(trylast=True)
        def brabo_stores(self):
            return {"sqlite": dict}

        @hookimpl(tryfirst=True)
        def brabo_scanners(self):
            return {"secrets": dict}

    plugins = Plugins([Pushy()])
    assert dict not in (plugins.factory("store", "sqlite"), plugins.factory("scanner", "secrets"))


def test_two_registries_share_nothing():
    class Own:
        @hookimpl
        def brabo_stores(self):
            return {"own": dict}

    assert Plugins([Own()]).factory("store", "own") is dict
    assert "own" not in Plugins().names("store")


@pytest.mark.parametrize("port", sorted({*KINDS, *SLOTS}))
def test_every_hook_and_slot_has_a_documented_suite_that_can_fail(port):
    (suite,) = (name for name in SUITES if name.lower().startswith(port.replace("_", "")))
    broken = "".join(path.read_text() for path in (ROOT / "tests" / "contract").glob("test_broken_*.py"))
    assert f"`{suite}`" in TUTORIAL
    assert suite in broken


def test_every_public_name_loads_and_only_when_asked_for():
    assert [getattr(contracts, name).__name__ for name in contracts.__all__] == contracts.__all__
    script = "import sys; from brabo_adapters.contracts import ScannerContract; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert sorted(re.findall(r"brabo_adapters\.contracts\.(\w+)", loaded)) == ["base", "scanner"]


def test_a_suite_without_its_fixture_says_what_to_define(tmp_path):
    classes = "".join(f"class Test{suite}(contracts.{suite}): pass\n" for suite in SUITES)
    (tmp_path / "test_bare.py").write_text(f"from brabo_adapters import contracts\n{classes}")
    ran = subprocess.run([sys.executable, "-m", "pytest", "-q"], cwd=tmp_path, capture_output=True, text=True)
    assert set(re.findall(r"Define the fixture `\w+` as a method of Test(\w+):", ran.stdout)) == set(SUITES)


def test_the_tutorial_shows_every_file_of_the_example_as_it_is():
    shown = dict(re.findall(r'^```\w+ title="([\w/]+\.\w+)"\n(.*?)^```', TUTORIAL, re.MULTILINE | re.DOTALL))
    files = [EXAMPLE / "pyproject.toml", *EXAMPLE.glob("src/**/*.py"), *EXAMPLE.glob("tests/*.py")]
    assert shown == {str(file.relative_to(EXAMPLE)): file.read_text() for file in files}
