import os
import shutil
import sys
from functools import partial
from pathlib import Path

import pytest
from attrs import evolve
from support.sandbox import child_outlives, working_bubblewrap

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Network, SandboxSpec
from brabo_core.ports.runner import Command, CommandResult

pytestmark = pytest.mark.anyio

SPEC = SandboxSpec("app", "", Network.NONE)


@pytest.fixture
async def broker():
    return await working_bubblewrap()


@pytest.fixture
def shell(broker, tmp_path):
    return Shell(partial(broker.run, SPEC.name), tmp_path)


@pytest.fixture
def home(broker, tmp_path, monkeypatch):
    """The person's, on a machine with no version manager."""
    folder = tmp_path / "person"
    write(folder / ".ssh/id_ed25519", "canary")
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PATH", f"{Path(shutil.which('bwrap')).parent}:/usr/bin:/bin")
    for name in ("PYENV_ROOT", "PYENV_VERSION", "RUSTUP_HOME", "ASDF_DATA_DIR", "PYTHONUSERBASE"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def on_path(monkeypatch):
    return lambda folder: monkeypatch.setenv("PATH", str(folder), prepend=":")


def write(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def program(path, script="echo works"):
    write(path, f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)


def link(path, target):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(target)


def pyenv(home):
    program(home / ".pyenv/shims/tool", 'exec "$PYENV_ROOT/versions/$(cat "$PYENV_ROOT/version")/bin/tool"')
    write(home / ".pyenv/version", "3.12")
    program(home / ".pyenv/versions/3.12/bin/tool")
    write(home / ".pyenv/versions/3.12/pip.conf", "index-url = https://me:canary@index.invalid")
    write(home / ".pyenv/.git/config", "canary")
    return home / ".pyenv/shims"


def nvm(home):
    node = home / ".nvm/versions/node/v22"
    program(node / "lib/node_modules/tool/cli", f"cat {node}/lib/node_modules/tool/data")
    write(node / "lib/node_modules/tool/data", "works\n")
    link(node / "bin/tool", "../lib/node_modules/tool/cli")
    write(node / "etc/npmrc", "//registry.invalid/:_authToken=canary")
    write(home / ".npmrc", "canary")
    return node / "bin"


def rustup(home):
    program(home / ".cargo/bin/tool", 'exec "$RUSTUP_HOME/toolchains/stable/bin/tool"')
    program(home / ".rustup/toolchains/stable/bin/tool")
    write(home / ".cargo/credentials.toml", "canary")
    return home / ".cargo/bin"


def conda(home):
    prefix = home / "miniforge3"
    program(prefix / "condabin/tool", f"exec {prefix}/bin/real")
    program(prefix / "bin/real")
    write(prefix / "conda-meta/state", "canary")
    write(prefix / "envs/other/etc/conda/activate.d/keys.sh", "canary")
    write(prefix / ".condarc", "channels: [https://channel.invalid/t/canary/main]")
    return prefix / "condabin"


def uv_tool(home):
    uv = home / ".local/share/uv"
    write(uv / "python/3.12.4/lib/python3.12/os.py", "works\n")
    program(uv / "python/3.12.4/bin/python", f"cat {uv}/python/3.12/lib/python3.12/os.py")
    link(uv / "python/3.12", "3.12.4")
    write(uv / "tools/tool/pyvenv.cfg")
    link(uv / "tools/tool/bin/python", uv / "python/3.12/bin/python")
    program(uv / "tools/tool/bin/tool", f"exec {uv}/tools/tool/bin/python")
    link(home / ".local/bin/tool", uv / "tools/tool/bin/tool")
    write(uv / "credentials/credentials.toml", "canary")
    write(home / ".local/share/keyrings/login", "canary")
    (home / ".local/lib/node_modules").mkdir(parents=True)
    return home / ".local/bin"


def own_scripts(home):
    program(home / "notes/tool")
    write(home / "notes/diary", "canary")
    link(home / "bin/tool", "../notes/tool")
    link(home / "bin/keys", "../.ssh")
    link(home / "bin/key", "../.ssh/id_ed25519")
    (home / "lib/node_modules").mkdir(parents=True)
    return home / "bin"


def project_venv(home):
    write(home / "app/.env", "canary")
    write(home / "app/.venv/pyvenv.cfg", "works\n")
    program(home / "app/.venv/bin/tool", f"cat {home}/app/.venv/pyvenv.cfg")
    return home / "app/.venv/bin"


def project_scripts(home):
    write(home / "app/.git/config", "canary")
    write(home / "app/lib/driver.jar", "canary")
    program(home / "app/bin/tool")
    return home / "app/bin"


@pytest.mark.parametrize("install", [pyenv, nvm, rustup, conda, uv_tool, own_scripts, project_venv, project_scripts])
async def test_a_toolchain_in_the_home_works_read_only_and_alone(broker, shell, home, on_path, install):
    programs = install(home)
    on_path(programs)
    await broker.start(SPEC)
    result = await shell.run(f"tool; grep -Rs canary {home}; touch {programs}/new 2>/dev/null")
    assert result == CommandResult(1, "works\n")


@pytest.mark.parametrize("entry", [".", "", "{home}", "{home}/..", "/", "{home}/app", "{home}/bin/.."])
async def test_a_wide_path_entry_shows_nothing(broker, shell, home, on_path, monkeypatch, entry):
    project_scripts(home)
    (home / "bin").mkdir()
    monkeypatch.chdir(home / "app")
    on_path(entry.format(home=home))
    await broker.start(SPEC)
    assert (await shell.run(f"grep -Rs canary {home}; echo ran")).output == "ran\n"


async def test_hidden_wins_over_a_toolchain(broker, shell, home, on_path):
    on_path(project_venv(home))
    on_path(rustup(home))
    write(home / ".rustup/toolchains/state/log", "canary")
    await broker.start(evolve(SPEC, hidden=(home / "app", home / ".rustup/toolchains/state")))
    result = await shell.run(f"tool; grep -Rs canary {home}; test -e {home}/app")
    assert result == CommandResult(1, "works\n")


@pytest.mark.parametrize("place", ["folder", "home"])
async def test_a_command_cannot_widen_the_next_sandbox(broker, shell, home, on_path, place):
    programs = getattr(shell, place) / "bin"
    program(home / "private/script", "canary")
    link(programs / "tool", home / "private/script")
    on_path(programs)
    await broker.start(SPEC)
    assert (await shell.run(f"grep -Rs canary {home}; echo ran")).output == "ran\n"


async def test_a_folder_reached_through_an_agents_symlink_is_refused(broker, shell, home):
    link(shell.home / "checkout", home)
    await broker.start(SPEC)
    with pytest.raises(InfraError, match="symlink"):
        await broker.run(SPEC.name, Command("true", shell.home / "checkout", shell.home))


async def test_paths_mean_the_same_inside_even_through_the_persons_symlink(broker, tmp_path):
    (tmp_path / "real").mkdir()
    link(tmp_path / "alias", "real")
    shell = Shell(partial(broker.run, SPEC.name), tmp_path / "alias")
    await broker.start(SPEC)
    assert (await shell.run("pwd; cd; pwd")).output == f"{shell.folder}\n{shell.home}\n"


async def test_a_certificate_bundle_is_shown_without_its_folder(broker, shell, home, monkeypatch):
    write(home / "certificates/ca.pem", "works\n")
    write(home / "certificates/client.key", "canary")
    monkeypatch.setenv("SSL_CERT_FILE", str(home / "certificates/ca.pem"))
    await broker.start(SPEC)
    assert (await shell.run(f'cat "$SSL_CERT_FILE"; grep -Rs canary {home}')).output == "works\n"


async def test_settings_with_no_credentials_are_shown_with_the_files_they_name(broker, shell, home, on_path):
    programs = nvm(home)
    on_path(programs)
    write(home / "ca.pem", "works\n")
    write(programs / "../etc/npmrc", f"registry=https://registry.invalid/\ncafile={home}/ca.pem\n")
    await broker.start(SPEC)
    result = await shell.run(f"head -n 1 {programs}/../etc/npmrc; cat {home}/ca.pem")
    assert result.output == "registry=https://registry.invalid/\nworks\n"


async def test_the_systems_secrets_and_settings_are_out_of_reach(broker, shell):
    await broker.start(SPEC)
    result = await shell.run(
        "for p in /etc/shadow /etc/ssh /etc/ssl/private /etc/environment /var/run /run/user /var/lib; "
        "do test -e $p && echo sees $p; done; "
        "for p in / /usr /etc /etc/passwd /proc/sys/kernel/core_pattern /proc/sysrq-trigger; "
        "do test -w $p && echo writes $p; done; "
        f"test -e /proc/{os.getpid()}/environ && echo sees Brabo; grep CapEff /proc/self/status"
    )
    assert result.output == "CapEff:\t0000000000000000\n"


async def test_the_interpreter_that_runs_the_tests_works_inside(broker, shell, on_path):
    on_path(Path(sys.executable).parent)
    await broker.start(SPEC)
    result = await shell.run(f"{Path(sys.executable).name} -c 'import attrs, ssl, sys; print(sys.prefix)'")
    assert result.output == f"{sys.prefix}\n"


async def test_tmp_is_new_for_each_command(broker, shell):
    await broker.start(SPEC)
    assert (await shell.run("touch /tmp/left-behind")).exit_code == 0
    assert (await shell.run("test -e /tmp/left-behind")).exit_code == 1


async def test_brokers_for_one_project_do_not_disturb_each_other(broker, shell):
    other = BubblewrapBroker()
    await broker.start(SPEC)
    await other.start(SPEC)
    await other.stop(SPEC.name)
    assert (await shell.run("true")).exit_code == 0


async def test_commands_end_when_brabo_is_killed(shell):
    script = f"""
import anyio, pathlib
from brabo_adapters.brokers.bubblewrap import *
async def main():
    broker, here = BubblewrapBroker(), pathlib.Path.cwd()
    await broker.start(SandboxSpec("app", "", Network.NONE))
    await broker.run("app", Command("{START_CHILD}; wait", here, here))
anyio.run(main)
"""
    assert not await child_outlives(script, shell)


async def test_a_failure_of_bwrap_is_not_the_commands_exit_code(broker, shell, home, on_path):
    link(home / "bin/bash", home / "tools/bash")
    program(home / "tools/bash", 'exec /bin/sh "$@"')
    on_path(home / "bin")
    await broker.start(SPEC)
    assert await shell.run("echo 'bwrap: no'; exit 1") == CommandResult(1, "bwrap: no\n")
    write(home / "tools/bash", "#!/no/such/interpreter\n")
    with pytest.raises(InfraError, match="execvp"):
        await shell.run("true")


async def test_the_problem_when_it_is_not_installed(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "apt install bubblewrap" in await BubblewrapBroker().problem()
    with pytest.raises(InfraError, match="not installed"):
        await BubblewrapBroker().start(SPEC)


async def test_the_problem_when_namespaces_are_forbidden(tmp_path, on_path, monkeypatch):
    monkeypatch.setattr(sys, "platform", "linux")
    program(tmp_path / "bin/bwrap", "echo 'bwrap: setting up uid map:\nPermission denied' >&2; exit 1")
    on_path(tmp_path / "bin")
    problem = await BubblewrapBroker().problem()
    assert "uid map: Permission denied" in problem
    assert "Allow user namespaces" in problem


async def test_the_problem_on_another_system(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    assert "only on Linux" in await BubblewrapBroker().problem()
