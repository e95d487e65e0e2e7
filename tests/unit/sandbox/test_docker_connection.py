"""Finding Docker, agreeing on a version, and reading its stream."""

import hashlib
import json
import shutil
import ssl
import subprocess
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
import pytest
from anyio.abc import SocketAttribute
from anyio.streams.tls import TLSListener
from hypothesis import given, settings
from hypothesis import strategies as st
from support import absent

from brabo_adapters.brokers.docker import DockerBroker, broker
from brabo_adapters.brokers.docker.address import find_address
from brabo_adapters.brokers.docker.bodies import sandbox_body
from brabo_adapters.brokers.docker.frames import Frames
from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_core.errors import InfraError
from brabo_core.ports.broker import Network, SandboxSpec
from brabo_core.ports.runner import CommandResult

pytestmark = pytest.mark.anyio
pytest_plugins = ["support.docker"]

GONE = (anyio.BrokenResourceError, anyio.ClosedResourceError, anyio.EndOfStream)


@pytest.fixture(autouse=True)
def no_tls_of_the_machines(monkeypatch):
    for name in ("DOCKER_TLS", "DOCKER_TLS_VERIFY", "DOCKER_CERT_PATH"):
        monkeypatch.delenv(name, raising=False)


@asynccontextmanager
async def serving(handle, tls=None):
    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as plain, anyio.create_task_group() as tasks:
        listener = TLSListener(plain, tls, standard_compatible=False) if tls else plain
        tasks.start_soon(listener.serve, handle)
        yield f"tcp://127.0.0.1:{plain.extra(SocketAttribute.local_port)}"
        tasks.cancel_scope.cancel()


def answering(headers, paths=None):
    async def handle(client):
        async with client:
            path = (await client.receive()).split()[1].decode()
            if paths is not None:
                paths.append(path.partition("?")[0])
            await client.send(f"HTTP/1.1 200 OK\r\n{headers}\r\nContent-Length: 2\r\n\r\n[]".encode())

    return handle


def relay_to(dockerd, connections):
    async def handle(client):
        async def copy(source, target):
            with suppress(*GONE):
                async for chunk in source:
                    await target.send(chunk)
            tasks.cancel_scope.cancel()

        daemon = await anyio.connect_unix(dockerd.host.removeprefix("unix://"))
        async with client, daemon, anyio.create_task_group() as tasks:
            connections.append(tasks.cancel_scope)
            tasks.start_soon(copy, client, daemon)
            tasks.start_soon(copy, daemon, client)

    return handle


async def test_with_no_docker_the_problem_is_named_and_nothing_runs(tmp_path):
    docker = DockerBroker(f"unix://{tmp_path}/s")
    assert f"Docker does not answer at unix://{tmp_path}/s" in await docker.problem()
    with pytest.raises(InfraError) as caught:
        await Shell(partial(docker.run, "app"), tmp_path).run("touch ran")
    assert caught.value.code == "no_sandbox"


async def test_a_silent_docker_is_given_up_on(monkeypatch):
    async def stay_silent(client):
        async with client:
            await anyio.sleep_forever()

    monkeypatch.setattr(broker, "PING_SECONDS", 0.1)
    async with serving(stay_silent) as host:
        assert "no answer in 0.1 s" in await DockerBroker(host).problem()


@pytest.mark.parametrize(
    ("headers", "said"),
    [
        ("Server: other", "not Docker's"),
        ("Api-Version: 1.40", "too old"),
        ("Api-Version: 1.44\r\nOstype: windows", "no Linux containers"),
    ],
)
async def test_the_wrong_server_is_named(headers, said):
    async with serving(answering(headers)) as host:
        assert said in await DockerBroker(host).problem()


@pytest.mark.parametrize(("offered", "used"), [("1.41", "1.41"), ("1.44", "1.44"), ("1.100", "1.47")])
async def test_the_version_is_agreed_once(offered, used):
    async with serving(answering(f"Api-Version: {offered}", paths := [])) as host:
        docker = DockerBroker(host)
        await docker.names("")
        await docker.names("")
    assert paths == ["/_ping", *[f"/v{used}/containers/json"] * 2]


@pytest.mark.parametrize("host", ["ssh://me@machine", "tcp://me:canary@machine", "tcp://machine:canary", "unix://"])
def test_an_unusable_host_is_named_but_not_shown(host):
    with pytest.raises(InfraError, match="DOCKER_HOST") as caught:
        find_address({"DOCKER_HOST": host})
    assert "canary" not in caught.value.message


def test_the_address_is_the_variables_then_the_contexts(tmp_path):
    env = {"DOCKER_CONFIG": str(tmp_path)}
    assert find_address(env).socket == "/var/run/docker.sock"
    (tmp_path / "config.json").write_text('{"currentContext": "rootless"}')
    with pytest.raises(InfraError, match="current context"):
        find_address(env)
    (meta := tmp_path / "contexts/meta" / hashlib.sha256(b"rootless").hexdigest()).mkdir(parents=True)
    (meta / "meta.json").write_text(json.dumps({"Endpoints": {"docker": {"Host": "unix:///run/user/7/docker.sock"}}}))
    assert find_address(env).socket == "/run/user/7/docker.sock"
    assert find_address(env | {"DOCKER_HOST": "tcp://[::1]"}).url == "http://[::1]:2375"
    assert find_address(env | {"DOCKER_HOST": "machine", "DOCKER_TLS_VERIFY": "1"}).url == "https://machine:2376"


async def test_commands_run_over_mutual_tls(docker, dockerd, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        absent("openssl is not installed.")
    make = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=test -keyout key.pem -out cert.pem -addext"
    subprocess.run([*make.split(), "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True, capture_output=True)
    tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=tmp_path / "cert.pem")
    tls.load_cert_chain(tmp_path / "cert.pem", tmp_path / "key.pem")
    tls.verify_mode = ssl.CERT_REQUIRED
    monkeypatch.setenv("DOCKER_TLS_VERIFY", "1")
    monkeypatch.setenv("DOCKER_CERT_PATH", str(tmp_path))
    await docker.start(SandboxSpec("app", dockerd.busybox_image, Network.NONE, folders=(tmp_path,)))
    async with serving(relay_to(dockerd, []), tls) as host:
        assert "CERTIFICATE_VERIFY_FAILED" in await DockerBroker(host).problem()
        shutil.copy(tmp_path / "cert.pem", tmp_path / "ca.pem")
        shell = Shell(partial(DockerBroker(host).run, "app"), tmp_path)
        assert await shell.run("echo ran; exit 3") == CommandResult(3, "ran\n")
        assert await shell.run("sleep 99", timeout=0.2) == CommandResult(None, "")


async def test_a_lost_connection_is_a_named_failure_and_ends_the_command(docker, dockerd, tmp_path):
    async def interrupted():
        with pytest.raises(InfraError, match="connection to Docker was lost"):
            await shell.run(f"{START_CHILD}; wait")

    await docker.start(SandboxSpec("app", dockerd.busybox_image, Network.NONE, folders=(tmp_path,)))
    async with serving(relay_to(dockerd, connections := [])) as host:
        shell = Shell(partial(DockerBroker(host).run, "app"), tmp_path)
        with shell.lifeline() as alive:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(interrupted)
                await shell.started()
                await anyio.sleep(0.1)
                connections[-1].cancel()
            assert not alive()


@pytest.mark.parametrize(
    ("security", "user", "namespace"),
    [("name=seccomp,profile=default", "7:8", ""), ("name=rootless", "0:0", ""), ("name=userns", "7:8", "host")],
)
def test_the_user_is_whoever_maps_to_the_person(monkeypatch, security, user, namespace):
    monkeypatch.setattr("os.getuid", lambda: 7)
    monkeypatch.setattr("os.getgid", lambda: 8)
    body = sandbox_body(SandboxSpec("app", "image", Network.NONE), {"SecurityOptions": [security]})
    assert (body["User"], body["HostConfig"]["UsernsMode"]) == (user, namespace)


@settings(deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([1, 2]), st.text(max_size=300))), st.integers(1, 500))
def test_frames_are_told_apart_however_they_arrive(parts, size):
    data = b"".join(bytes([n, 0, 0, 0]) + len(text.encode()).to_bytes(4) + text.encode() for n, text in parts)
    frames = Frames()
    for start in range(0, len(data), size):
        frames.add(data[start : start + size])
    for number, output in ((1, frames.stdout), (2, frames.stderr)):
        assert output.text() == "".join(text for n, text in parts if n == number)
