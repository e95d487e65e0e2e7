import os
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_adapters.runners.environment import host_environment, image_environment
from brabo_adapters.runners.local import LocalRunner
from brabo_adapters.runners.output import Output
from brabo_adapters.runners.process import MAX_SCRIPT_BYTES

pytestmark = pytest.mark.anyio


@pytest.fixture
def shell(tmp_path):
    return Shell(LocalRunner().run, tmp_path)


@pytest.mark.parametrize(
    ("name", "value", "passes"),
    [
        ("PIP_INDEX_URL", "https://index.invalid/simple", True),
        ("PIP_INDEX_URL", "https://me:secret@index.invalid/simple", False),
        ("PIP_EXTRA_INDEX_URL", "https://a.invalid https://secret@b.invalid", False),
        ("npm_config_registry", "https://registry.invalid/", True),
        ("npm_config_registry", "https://registry.invalid/?token=secret", False),
        ("npm_config__authToken", "secret", False),
        ("https_proxy", "http://proxy.invalid:3128", True),
        ("https_proxy", "me:secret@proxy.invalid:3128", False),
        ("NODE_EXTRA_CA_CERTS", "/etc/company.pem", True),
        ("PYENV_VERSION", "3.12", True),
        ("MISE_GITHUB_TOKEN", "secret", False),
        ("SSH_AUTH_SOCK", "/tmp/agent", False),
        ("BASH_ENV", "/tmp/profile", False),
    ],
)
def test_what_passes_of_the_hosts_environment(monkeypatch, name, value, passes):
    monkeypatch.setenv(name, value)
    assert host_environment().get(name) == (value if passes else None)


@pytest.mark.parametrize(
    ("name", "value", "passes"),
    [
        ("PIP_INDEX_URL", "https://index.invalid/simple", True),
        ("PIP_INDEX_URL", "https://me:secret@index.invalid/simple", False),
        ("PIP_FIND_LINKS", "/srv/wheels", False),
        ("https_proxy", "http://127.0.0.1:3128", False),
        ("https_proxy", "localhost:3128", False),
        ("SSL_CERT_FILE", "/etc/company.pem", False),
        ("PATH", "/usr/bin", False),
    ],
)
def test_what_passes_into_an_image(monkeypatch, name, value, passes):
    monkeypatch.setenv(name, value)
    assert image_environment().get(name) == (value if passes else None)


def test_a_proxy_is_not_used_for_the_commands_own_servers(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.invalid")
    monkeypatch.setenv("no_proxy", "intranet")
    assert host_environment()["no_proxy"] == "intranet,localhost,127.0.0.1"


def test_relative_path_entries_are_dropped(monkeypatch):
    monkeypatch.setenv("PATH", ".:/usr/bin::node_modules/.bin:/bin")
    assert host_environment()["PATH"] == "/usr/bin:/bin"


@settings(deadline=None)
@given(st.text(min_size=1, max_size=9), st.integers(1, 40_000), st.integers(1000, 70_000))
def test_a_cut_splits_no_character_however_the_output_arrives(unit, times, chunk):
    text, output = unit.replace("\n", " ") * times, Output()
    data = text.encode()
    for start in range(0, len(data), chunk):
        output.add(data[start : start + chunk])
    lines = output.text().split("\n")
    assert text.startswith(lines[0])
    assert text.endswith(lines[-1])


async def test_scripts_run_under_bash_or_else_sh(shell, monkeypatch):
    assert (await shell.run("[[ a == a* ]] && echo ${0##*/}")).output == "bash\n"
    monkeypatch.setenv("PATH", str(shell.folder))
    assert (await shell.run("echo ${0##*/}")).output == "sh\n"


async def test_a_script_at_the_limit_runs(shell):
    assert (await shell.run("echo ran #".ljust(MAX_SCRIPT_BYTES))).output == "ran\n"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere only the process group is ended")
async def test_a_child_in_its_own_process_group_ends_too(shell):
    with shell.lifeline() as alive:
        assert (await shell.run(f"set -m; {START_CHILD}")).exit_code == 0
        assert not alive()


async def test_no_descriptor_is_left_open(shell):
    await shell.run("true")
    before = os.listdir("/dev/fd")  # noqa: PTH208
    await shell.run("sleep 9", timeout=0.01)
    assert len(os.listdir("/dev/fd")) <= len(before)  # noqa: PTH208
