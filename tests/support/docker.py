"""A Docker daemon of the tests' own, in its own network, with images built from this machine's files.

A test module gets the fixtures with `pytest_plugins = ["support.docker"]`. Each pytest process starts one daemon.
`BRABO_TEST_DOCKERD` names the program `dockerd` if that is not on PATH, as in a folder of unpacked Debian packages.

PYTEST_DONT_REWRITE, since a test module may import it before pytest does.
"""

import ctypes
import io
import os
import re
import shutil
import socket
import subprocess
import tarfile
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from functools import cache, cached_property
from pathlib import Path

import httpx
import pytest

from brabo_adapters.brokers.docker import DockerBroker
from support import absent

_CLONE_NEWNET = 0x40000000
# With its own /run and /opt, it neither finds the machine's containerd nor leaves anything behind.
_ENTER = """
mount -t tmpfs tmpfs /run
case $1 in /opt/*) ;; *) mount -t tmpfs tmpfs /opt; esac
"$0" link set lo up
exec "$@"
"""
_RUN_PROGRAM = 'CMD exec python3 -c "$PROGRAM"'
_UTILITIES = "sh bash cat env head ln ls mkdir mv cp rm sleep touch true false grep sed id setsid"


class NotInstalled(Exception):
    pass


class CannotRun(Exception):
    """No package mends it, so even CI skips."""


def _search_path():
    named = os.environ.get("BRABO_TEST_DOCKERD")
    folder = Path(named).absolute().parent if named else None
    near = [folder, folder.parent / "bin", folder.parent.parent / "bin"] if folder else []
    return os.pathsep.join([*map(str, near), os.environ["PATH"], "/usr/sbin", "/sbin"])


def _program(name, package, path=None):
    if found := shutil.which(name, path=path or _search_path()):
        return found
    raise NotInstalled(f"The Docker tests need {name}, from Debian's {package}.")


class Daemon:
    gateway = "172.29.0.1"

    def __init__(self, folder, pid, client):
        self.host = f"unix://{folder}/docker.sock"
        self.api = client
        self._pid = pid

    def socket(self):
        """A TCP socket on what, to this daemon, is the host."""

        def make():
            with Path(f"/proc/{self._pid}/ns/net").open() as network:
                assert ctypes.CDLL(None).setns(network.fileno(), _CLONE_NEWNET) == 0
            return socket.socket()

        with ThreadPoolExecutor(1) as thread:  # which alone changes network, and then ends
            return thread.submit(make).result()

    def containers(self):
        return self.api.get("/containers/json", params={"all": 1}).json()

    def clear(self):
        for container in self.containers():
            self.api.delete(f"/containers/{container['Id']}", params={"force": 1, "v": 1})

    def python_with(self, name, *changes):
        """Another image, with the same files."""
        body = {"Image": self.python_image}
        container = self.api.post("/containers/create", json=body).json()["Id"]
        self.api.post("/commit", params={"container": container, "repo": name, "changes": changes}).raise_for_status()
        self.api.delete(f"/containers/{container}")
        return name

    def import_image(self, name, archive, *changes):
        """`changes` are Dockerfile lines."""
        query = {"fromSrc": "-", "repo": name, "changes": changes}
        answer = self.api.post("/images/create", params=query, content=archive)
        assert "sha256:" in answer.text, answer.text
        return name

    @cached_property
    def busybox_image(self):
        return self.import_image("localhost/busybox:test", busybox_archive())

    @cached_property
    def python_image(self):
        """As a service, it runs the Python in its variable PROGRAM."""
        return self.import_image("localhost/python:test", _python_archive(), _RUN_PROGRAM)


@contextmanager
def running_daemon():
    """Its bridge and its published ports exist only in a network namespace that ends with it."""
    if os.geteuid() != 0:
        raise CannotRun("The Docker tests start a daemon of their own, which needs root.")
    dockerd, ip = _program("dockerd", "docker.io"), _program("ip", "iproute2")
    with ExitStack() as stack:
        # Short, since a socket's path has at most 107 bytes.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="dockerd-", dir="/tmp")))
        (folder / "daemon.json").write_text(
            f'{{"deprecated-key-path": "{folder}/key.json"}}' if _old(dockerd) else "{}"
        )
        arguments = [
            *("setpriv", "--pdeathsig", "TERM", "unshare", "--net", "--mount", "--propagation", "private"),
            *("sh", "-ec", _ENTER, ip, dockerd),
            *("--host", f"unix://{folder}/docker.sock", "--config-file", folder / "daemon.json"),
            *("--data-root", folder / "data", "--exec-root", folder / "exec", "--pidfile", folder / "pid"),
            *("--iptables=false", "--ip-forward=false", "--ip-masq=false", "--bip", f"{Daemon.gateway}/24"),
        ]
        log = stack.enter_context((folder / "log").open("w"))
        process = subprocess.Popen(arguments, stdout=log, stderr=log, env={"PATH": _search_path(), "HOME": str(folder)})
        stack.callback(process.wait, 60)
        stack.callback(process.terminate)
        transport = httpx.HTTPTransport(uds=str(folder / "docker.sock"))
        client = stack.enter_context(httpx.Client(transport=transport, base_url="http://docker", timeout=120))
        daemon = Daemon(folder, process.pid, client)
        _wait_for(daemon, process, folder / "log")
        stack.callback(daemon.clear)
        _try_a_container(daemon)
        yield daemon


def _old(dockerd):
    """Before 23.0 it writes a key into /etc/docker, unless told otherwise."""
    return int(re.search(r"\d+", subprocess.check_output([dockerd, "--version"], text=True))[0]) < 23


def _wait_for(daemon, process, log):
    deadline = time.monotonic() + 60
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(httpx.TransportError):
            daemon.api.get("/_ping")
            return
        time.sleep(0.05)
    raise CannotRun(f"dockerd does not start on this machine: {log.read_text()[-500:]}")


def _try_a_container(daemon):
    body = {"Image": daemon.busybox_image, "Cmd": ["/bin/sh", "-c", ":"], "HostConfig": {"Init": True}}
    daemon.api.post("/containers/create", params={"name": "probe"}, json=body)
    answer = daemon.api.post("/containers/probe/start")
    daemon.clear()
    if answer.is_error:
        raise CannotRun(f"Containers do not start on this machine: {answer.text}")


@contextmanager
def _archive(data):
    with tarfile.open(fileobj=data, mode="w", dereference=True) as tar:
        yield tar
        # Some storage drivers make a folder that is only implied unreadable.
        names = set(tar.getnames())
        implied = {str(parent) for name in names for parent in Path(name).parents} - names
        for name in sorted({*implied, "tmp"} - {"."}):
            entry = tarfile.TarInfo(name)
            entry.type, entry.mode = tarfile.DIRTYPE, 0o1777 if name == "tmp" else 0o755
            tar.addfile(entry)


def _link(tar, name, target):
    entry = tarfile.TarInfo(name)
    entry.type, entry.linkname = tarfile.SYMTYPE, target
    tar.addfile(entry)


@cache
def busybox_archive(*only):
    """With `only`, it has just those commands."""
    busybox = _program("busybox", "busybox-static")
    with _archive(data := io.BytesIO()) as tar:
        tar.add(busybox, "bin/busybox")
        for name in {*(only or subprocess.check_output([busybox, "--list"], text=True).split())} - {"busybox"}:
            _link(tar, f"bin/{name}", "busybox")
    return data.getvalue()


def _python_archive():
    """The system's dash, bash, usual utilities and Python, with its standard library."""
    system = "/usr/bin:/bin"
    programs = {name: _program(name, name, system) for name in ("python3", *_UTILITIES.split())}
    where = [programs["python3"], "-I", "-c", "import os; print(os.path.dirname(os.__file__))"]
    library = Path(subprocess.check_output(where, text=True).strip())
    linked = subprocess.run(["ldd", *programs.values(), *library.glob("lib-dynload/*.so")], capture_output=True)
    unneeded = re.compile(r"/(test|config-[^/]*|idlelib|ensurepip|sitecustomize.py)$")
    with _archive(data := io.BytesIO()) as tar:
        _link(tar, "bin", "usr/bin")
        for name, path in programs.items():
            tar.add(path, f"usr/bin/{name}")
        for path in set(re.findall(r"(/\S+) \(0x", linked.stdout.decode())):
            tar.add(path)
        tar.add(library, filter=lambda entry: None if unneeded.search(entry.name) else entry)
    return data.getvalue()


@pytest.fixture(scope="session")
def dockerd():
    with ExitStack() as stack:
        try:
            daemon = stack.enter_context(running_daemon())
        except NotInstalled as reason:
            absent(str(reason))
        except CannotRun as reason:
            pytest.skip(str(reason))
        yield daemon


@pytest.fixture
def docker(dockerd, monkeypatch):
    """A broker. DOCKER_HOST names the tests' daemon too, for code that makes its own."""
    monkeypatch.setenv("DOCKER_HOST", dockerd.host)
    yield DockerBroker()
    dockerd.clear()


@pytest.fixture
def python_image(dockerd):
    try:
        return dockerd.python_image
    except NotInstalled as reason:
        absent(str(reason))
