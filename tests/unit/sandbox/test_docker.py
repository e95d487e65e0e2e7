"""What the contract leaves to Docker, on a real daemon."""

import gzip
import hashlib
import json
import os
import shutil
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import anyio
import pytest
from attrs import evolve
from support.docker import busybox_archive
from support.sandbox import child_outlives

from brabo_adapters.brokers.docker import DockerBroker, services
from brabo_adapters.brokers.docker.bodies import container_name
from brabo_adapters.contracts.broker_base import Host
from brabo_adapters.contracts.broker_serving import PORT, SERVE
from brabo_adapters.contracts.runner import START_CHILD, Shell
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import Network, PublishedPort, Resources, SandboxSpec, SandboxState, Service
from brabo_core.ports.runner import Command, CommandResult

pytestmark = pytest.mark.anyio
pytest_plugins = ["support.docker"]


@pytest.fixture
def spec(dockerd, tmp_path):
    return SandboxSpec("app", dockerd.busybox_image, Network.NONE, folders=(tmp_path / "work tree", tmp_path / "homes"))


@pytest.fixture
def shell(docker, tmp_path):
    return Shell(partial(docker.run, "app"), tmp_path)


@pytest.fixture
def database(dockerd, python_image):
    """Like an official database's image, it declares a volume and a port, and takes a while to listen."""
    image = dockerd.python_with("localhost/database:test", "VOLUME /data", f"EXPOSE {PORT}")
    program = f"import os, time; os.chmod('/data', 0o700); time.sleep(0.5)\n{SERVE}"
    return Service("db", image, {"PROGRAM": program, "RECORD": "/data/record", "WORD": "up"})


def ids(dockerd):
    return sorted(container["Id"] for container in dockerd.containers())


async def failure(attempt, kind=InfraError):
    with pytest.raises(kind) as caught:
        await attempt
    return caught.value


async def test_every_container_is_confined(docker, dockerd, spec, shell, database):
    await docker.start(evolve(spec, resources=Resources(0.5, 256, 64), services=(database,)))
    result = await shell.run("grep -E '^(CapEff|CapBnd|NoNewPrivs)' /proc/self/status; cat /proc/1/comm")
    assert result.output.split() == ["CapEff:", "0" * 16, "CapBnd:", "0" * 16, "NoNewPrivs:", "1", "docker-init"]
    assert len(ids(dockerd)) == 2
    for container in (dockerd.api.get(f"/containers/{id}/json").json() for id in ids(dockerd)):
        host = container["HostConfig"]
        assert container["Config"]["Labels"]["brabo.managed"] == "true"
        assert (host["CapDrop"], host["CapAdd"], host["Privileged"]) == (["ALL"], None, False)
        assert (host["NanoCpus"], host["Memory"], host["PidsLimit"]) == (500_000_000, 256 << 20, 64)


async def test_commands_run_as_the_person_and_not_as_root(docker, spec, shell, monkeypatch):
    os.chown(shell.folder, 4321, 4322)
    monkeypatch.setattr(os, "getuid", lambda: 4321)
    monkeypatch.setattr(os, "getgid", lambda: 4322)
    await docker.start(spec)
    assert await shell.run("touch made; sleep 99 & test -w /bin") == CommandResult(1, "")
    made = (shell.folder / "made").stat()
    assert (made.st_uid, made.st_gid) == (4321, 4322)


async def test_an_image_with_only_a_shell_loses_no_child(docker, dockerd, spec, shell):
    image = dockerd.import_image("localhost/bare:test", busybox_archive("sh"))
    await docker.start(evolve(spec, image=image))
    # One child leaves the session and the environment; the other changes the limit that marks it.
    children = (
        "busybox setsid busybox env -i /bin/busybox cat <lifeline & "
        "(ulimit -f 99; exec busybox cat) <lifeline & busybox sleep 0.2"
    )
    with shell.lifeline() as alive:
        assert await shell.run(children) == CommandResult(0, "")
        assert not alive()
        assert await shell.run(f"{children}; wait", timeout=0.5) == CommandResult(None, "")
        assert not alive()


async def test_a_timeout_that_comes_before_the_start_still_ends_it(docker, spec, shell):
    await docker.start(spec)
    assert (await shell.run("sleep 99", timeout=0)).exit_code is None
    assert (await shell.run("ps -o comm | grep -c sleep")).output == "0\n"


async def test_the_sandbox_survives_commands_that_reach_its_limits(docker, spec, shell):
    await docker.start(evolve(spec, resources=Resources(9999, 32, 32)))
    assert "can't fork" in (await shell.run("for n in $(seq 40); do sleep 99 & done")).output
    assert (await shell.run("dd if=/dev/zero of=/dev/null bs=100M count=1")).exit_code == 137
    assert (await shell.run("ps -o comm | grep -c sleep")).output == "0\n"


async def test_commands_end_when_brabo_is_killed(docker, spec, shell):
    await docker.start(spec)
    script = f"""
import anyio, pathlib
from brabo_adapters.brokers.docker.broker import Command, DockerBroker
anyio.run(DockerBroker().run, "app", Command("{START_CHILD}; wait", pathlib.Path.cwd(), pathlib.Path.cwd()))
"""
    assert not await child_outlives(script, shell)


async def test_another_process_keeps_or_replaces_it(docker, dockerd, spec, database):
    spec = evolve(spec, services=(database,))
    async with anyio.create_task_group() as tasks:
        for _ in range(3):
            tasks.start_soon(DockerBroker().start, spec)
    first = ids(dockerd)
    await docker.start(spec)
    assert len(first) == 2 and ids(dockerd) == first
    await DockerBroker().start(evolve(spec, services=()))
    [second] = ids(dockerd)
    assert second not in first


async def test_a_folder_that_was_made_again_is_mounted_again(docker, spec, shell):
    await docker.start(spec)
    shutil.rmtree(shell.folder)
    await docker.start(spec)
    await shell.run("touch made")
    assert (shell.folder / "made").exists()


@pytest.mark.rule("RN-492")
@pytest.mark.parametrize(("method", "action"), [("POST", "/kill"), ("POST", "/pause"), ("DELETE", "?force=1")])
async def test_a_container_ended_from_outside_runs_nothing_until_started(docker, dockerd, spec, shell, method, action):
    await docker.start(spec)
    dockerd.api.request(method, f"/containers/{container_name('app')}{action}").raise_for_status()
    assert (await failure(shell.run("touch ran"))).code == "no_sandbox"
    assert not (shell.folder / "ran").exists()
    assert await docker.inspect("app") is not SandboxState.RUNNING
    await docker.start(spec)
    assert (await shell.run("true")).exit_code == 0


async def test_a_strangers_container_is_never_touched(docker, dockerd, spec, shell):
    name = container_name("app")
    body = {"Image": spec.image, "Cmd": ["sleep", "99"], "Labels": {"brabo.sandbox": "app", "brabo.service": "db"}}
    dockerd.api.post("/containers/create", params={"name": name}, json=body)
    dockerd.api.post(f"/containers/{name}/start")
    assert "not Brabo's" in (await failure(docker.start(spec))).message
    assert (await failure(shell.run("true"))).code == "no_sandbox"
    await docker.stop("app")
    await docker.remove("app")
    assert (await docker.inspect("app"), await docker.names("")) == (SandboxState.ABSENT, [])
    assert [container["State"] for container in dockerd.containers()] == ["running"]


async def test_any_name_is_only_a_name(docker, spec):
    names = ["a b/../é?x=1", "a b/../é?x-1"]
    for name in names:
        await docker.start(evolve(spec, name=name))
    await docker.remove(names[0])
    assert await docker.names("a b") == names[1:]


async def test_a_service_is_ready_at_the_start_and_leaves_nothing(docker, dockerd, spec, shell, database):
    await docker.start(evolve(spec, services=(database,)))
    assert (await shell.run(f"nc db {PORT}")).output == "up"
    dockerd.api.delete(f"/containers/{container_name('app')}", params={"force": 1})
    assert await docker.names("") == ["app"]
    await docker.remove("app")
    assert (ids(dockerd), dockerd.api.get("/volumes").json()["Volumes"]) == ([], [])


async def test_services_follow_a_sandbox_that_died(docker, dockerd, spec, shell, database):
    await docker.start(spec := evolve(spec, services=(database,)))
    dockerd.api.post(f"/containers/{container_name('app')}/kill")
    await docker.start(spec)
    assert (await shell.run(f"nc db {PORT}")).output == "up"


@pytest.mark.parametrize(
    ("program", "patience", "said"),
    [("exit(3)", 20, "db exited with code 3"), ("import time; time.sleep(99)", 0.3, f"db did not listen on {PORT}")],
)
async def test_a_failed_service_is_named(docker, dockerd, spec, database, monkeypatch, program, patience, said):
    monkeypatch.setattr(services, "READY_SECONDS", patience)
    error = await failure(docker.start(evolve(spec, services=(evolve(database, env={"PROGRAM": program}),))))
    assert (error.code, said in error.message, ids(dockerd)) == ("service_failed", True, [])


async def test_a_cancelled_start_leaves_nothing(docker, dockerd, spec, database):
    silent = evolve(database, env={"PROGRAM": "import time; time.sleep(99)"})
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(docker.start, evolve(spec, services=(silent,)))
        while len(ids(dockerd)) < 2:
            await anyio.sleep(0.01)
        tasks.cancel_scope.cancel()
    assert ids(dockerd) == []


async def test_a_port_in_use_is_named(docker, dockerd, spec):
    port = Host(new_socket=dockerd.socket).free_port()
    spec = evolve(spec, network=Network.EGRESS, ports=(PublishedPort(port, PORT),))
    await docker.start(spec)
    assert f"127.0.0.1:{port}" in (await failure(docker.start(evolve(spec, name="second")))).message
    assert await docker.names("") == ["app"]


async def test_an_image_with_no_shell_is_named(docker, dockerd, spec):
    image = dockerd.import_image("localhost/no-shell:test", busybox_archive("true"))
    assert "has /bin/sh" in (await failure(docker.start(evolve(spec, image=image)))).message
    assert ids(dockerd) == []


async def test_a_hidden_file_and_the_persons_home_are_covered(docker, spec, shell, monkeypatch):
    (shell.folder / "person").mkdir()
    for name in ("person/key", "secret"):
        (shell.folder / name).write_text("canary")
    monkeypatch.setenv("HOME", str(shell.folder / "person"))
    await docker.start(evolve(spec, hidden=(shell.folder / "secret", shell.folder / "absent")))
    assert (await shell.run("grep -rs canary .; ls")).output == "person\nsecret\n"


async def test_a_folder_behind_a_commands_symlink_is_refused(docker, spec, shell, tmp_path):
    (shell.folder / "review").symlink_to(tmp_path)
    for changes in ({"folders": (shell.folder, shell.folder / "review")}, {"hidden": (shell.folder,)}):
        review = evolve(evolve(spec, folders=(shell.folder / "review",)), **changes)
        assert "symlink" in (await failure(docker.start(review))).message


async def test_the_persons_symlink_keeps_its_path(docker, spec, tmp_path):
    (tmp_path / "real").mkdir()
    (alias := tmp_path / "alias").symlink_to("real")
    await docker.start(evolve(spec, folders=(alias,)))
    assert (await docker.run("app", Command("pwd; touch made", alias, alias))).output == f"{alias}\n"
    assert (tmp_path / "real" / "made").exists()


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"image": ""}, "invalid_image"),
        ({"image": "a/../../containers/b"}, "invalid_image"),
        ({"image": "a?b"}, "invalid_image"),
        ({"ports": (PublishedPort(8000, 8000),)}, "unsupported"),
        ({"ports": (PublishedPort(0, 8000),), "network": Network.EGRESS}, "invalid_sandbox"),
        ({"resources": Resources(pids=0)}, "invalid_sandbox"),
        ({"services": (Service("a:b", "localhost/any"),)}, "invalid_sandbox"),
        ({"services": (Service("a", "localhost/any"),) * 2}, "invalid_sandbox"),
    ],
)
async def test_a_bad_spec_is_refused(docker, dockerd, spec, changes, code):
    assert (await failure(docker.start(evolve(spec, **changes)), Refusal)).code == code
    assert ids(dockerd) == []


@pytest.fixture
def registry(dockerd):
    """Has `good:latest`, and `damaged:latest`, whose layer is not what its manifest says."""
    files = {"/v2/": b"{}"}

    def blob(image, kind, data):
        digest = f"sha256:{hashlib.sha256(data).hexdigest()}"
        files[f"/v2/{image}/blobs/{digest}"] = data[:-1] + b"?" if (image, kind[-4:]) == ("damaged", "gzip") else data
        return {"mediaType": f"application/vnd.docker.{kind}", "size": len(data), "digest": digest}

    manifest_type = "application/vnd.docker.distribution.manifest.v2+json"
    for image in ("good", "damaged"):
        layer = busybox_archive("sh", image)
        root = {"type": "layers", "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"]}
        config = json.dumps({"os": "linux", "config": {}, "rootfs": root}).encode()
        manifest = {
            "schemaVersion": 2,
            "mediaType": manifest_type,
            "config": blob(image, "container.image.v1+json", config),
            "layers": [blob(image, "image.rootfs.diff.tar.gzip", gzip.compress(layer, 1))],
        }
        data = files[f"/v2/{image}/manifests/latest"] = json.dumps(manifest).encode()
        files[f"/v2/{image}/manifests/sha256:{hashlib.sha256(data).hexdigest()}"] = data

    class Handler(BaseHTTPRequestHandler):
        timeout = 0.2  # Docker tries TLS first

        def do_GET(self):
            self.send_response(200 if self.path in files else 404)
            self.send_header("Content-Type", manifest_type)
            self.end_headers()
            self.wfile.write(files.get(self.path, b"{}"))

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False) as server:
        server.socket.close()
        server.socket = dockerd.socket()
        server.server_bind()
        server.server_activate()
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


async def test_a_missing_image_is_pulled_and_a_failed_pull_loses_nothing(docker, spec, shell, registry):
    await docker.start(evolve(spec, image=f"{registry}/good"))
    for name in ("absent", "damaged"):
        error = await failure(docker.start(evolve(spec, image=f"{registry}/{name}")))
        assert (error.code, name in error.message) == ("image_unavailable", True)
    assert (await shell.run("echo /bin/go*")).output == "/bin/good\n"
