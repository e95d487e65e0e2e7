"""Installed plugins, through the real command. Each is a module and a dist-info folder on PYTHONPATH."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from brabo_adapters.contracts import FakeServer, Response

BRABO = Path(sys.executable).with_name("brabo")
EXAMPLE = Path(__file__).parents[2] / "examples" / "brabo-acme-plugin" / "src"
DRAWER = """
from brabo_adapters.stores.sqlite import SqliteStore

@hookimpl
def brabo_stores():
    return {"drawer": lambda url: SqliteStore(url.replace("drawer:", "sqlite:"))}
"""
FAULTS = {
    "absent_import": ("import no_such_module", "could not be loaded: ModuleNotFoundError"),
    "bad_syntax": ("def (", "could not be loaded: SyntaxError"),
    "exits": ("raise SystemExit(0)", "could not be loaded: SystemExit"),
    "hook_raises": ("@hookimpl\ndef brabo_stores(): raise KeyError('lost')", "brabo_stores hook failed: KeyError"),
    "hook_exits": ("@hookimpl\ndef brabo_providers(): raise SystemExit(0)", "brabo_providers hook failed: SystemExit"),
    "misspelt": ("@hookimpl\ndef brabo_provider(): return {}", "no hook named brabo_provider; it has brabo_providers"),
    "mark_forgotten": ("def brabo_stores(): return {}", "no function marked with"),
    "no_factory": ("@hookimpl\ndef brabo_scanners(): return {'built': object()}", "'built' must be a name with"),
    "odd_argument": (
        "@hookimpl\ndef brabo_queues(): return {'half': dict}\n@hookimpl\ndef brabo_stores(url): return {}",
        "could not be loaded: PluginValidationError",
    ),
    "takes_built_in": ("@hookimpl\ndef brabo_stores(): return {'sqlite': dict}", "'sqlite' is already taken by brabo"),
    "takes_other": ("@hookimpl\ndef brabo_providers(): return {'acme': dict}", "'acme' is already taken by acme"),
}


class Site:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        self.declare("acme", "brabo_acme")
        self.install("working", DRAWER)

    def declare(self, name, module):
        (info := self.folder / f"{name}-1.dist-info").mkdir()
        (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n")
        (info / "entry_points.txt").write_text(f"[brabo]\n{name} = {module}\n")

    def install(self, name, source):
        (self.folder / f"{name}.py").write_text(f"from brabo_adapters.plugins import hookimpl\n{source}\n")
        self.declare(name, name)

    def run(self, *command, **variables):
        environ = {**os.environ, "PYTHONPATH": f"{self.folder}{os.pathsep}{EXAMPLE}", "no_proxy": "*", **variables}
        options = {"stdin": subprocess.DEVNULL, "capture_output": True, "text": True, "timeout": 120}
        return subprocess.run(command, cwd=self.folder, env=environ, **options)


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path / "site")


@pytest.fixture
def troubled(site):
    for name, (source, _) in FAULTS.items():
        site.install(name, source)
    return site


@pytest.fixture
def acme():
    lines = [b'{"say": "Beep, beep."}\n', b'{"end": "done", "read": 100, "wrote": 10}\n']
    with FakeServer(lambda request: Response(lines)) as server:
        yield server


def test_sound_plugins_are_listed(site):
    ran = site.run(BRABO, "plugins")
    rows = [line.split() for line in ran.stdout.splitlines()]
    assert ran.returncode == 0, ran.stdout
    assert ["provider", "acme", "acme"] in rows
    assert ["store", "drawer", "working"] in rows


def test_each_fault_is_reported_and_breaks_no_other_plugin(site):
    before = json.loads(site.run(BRABO, "plugins", "--json").stdout)
    for name, (source, _) in FAULTS.items():
        site.install(name, source)
    text, after = site.run(BRABO, "plugins"), json.loads(site.run(BRABO, "plugins", "--json").stdout)
    assert (text.returncode, text.stderr) == (1, "")
    assert after["adapters"] == before["adapters"]
    assert sorted(each["plugin"] for each in after["problems"]) == sorted(FAULTS)
    for each in after["problems"]:
        assert FAULTS[each["plugin"]][1] in each["problem"]
        assert f"Problem with {each['plugin']}: {each['problem']}" in text.stdout


def test_an_agent_finds_a_provider_and_a_store_by_name(troubled, acme, tmp_path):
    script = """
import sys
from brabo_app import Agent
with Agent("acme:anvil", store=sys.argv[1]) as agent:
    print(agent.run_sync("Hello").text)
"""
    store = tmp_path / "drawer.db"
    ran = troubled.run(sys.executable, "-c", script, f"drawer:///{store}", ACME_API_KEY="k", ACME_BASE_URL=acme.url)
    assert ran.stdout == "Beep, beep.\n", ran.stderr
    assert store.exists()


def test_the_team_finds_a_provider_and_a_store_by_name(troubled, acme, tmp_path):
    folder = ["--dir", tmp_path / "app"]
    variables = {"ACME_API_KEY": "k", "BRABO_STORE": f"drawer:///{tmp_path / 'drawer.db'}"}
    options = ["--model", "acme:anvil", "--base-url", acme.url, "--sandbox", "local"]
    ran = troubled.run(BRABO, "run", "A list of anvils", *folder, *options, **variables)
    assert ran.returncode == 3, ran.stdout + ran.stderr
    assert b"A list of anvils" in acme.requests[0].body
    log = troubled.run(BRABO, "log", "--json", *folder, **variables).stdout
    assert "Beep, beep." in log
    assert (tmp_path / "drawer.db").exists()


def test_an_unknown_name_lists_the_known_ones_and_the_plugin_that_failed(site):
    site.install("broken", "import no_such_module")
    ran = site.run(BRABO, "models", "nonesuch")
    assert ran.returncode == 2
    assert "acme, acme-cloud" in ran.stderr
    assert "Plugin broken: it could not be loaded" in ran.stderr
