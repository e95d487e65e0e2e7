"""From a spec to what Docker is asked to create."""

import hashlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path

from attrs import asdict

from brabo_adapters.brokers.docker.engine import Json
from brabo_adapters.brokers.docker.scripts import KEEP_ALIVE, SH
from brabo_adapters.brokers.mounts import trace, within
from brabo_adapters.runners.process import failures_to_start
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.broker import Network, Resources, SandboxSpec, Service

MANAGED, SANDBOX, SERVICE, DIGEST = "brabo.managed", "brabo.sandbox", "brabo.service", "brabo.digest"

_SERVICE_NAME = re.compile(r"[a-z][a-z0-9-]{0,31}")
_SERVICE_UID = 1000


def container_name(sandbox: str) -> str:
    """Readable, valid for Docker whatever the sandbox is called, and different for each."""
    return f"brabo-{re.sub(r'[^A-Za-z0-9]+', '-', sandbox)[:60]}-{_digest(sandbox)[:8]}"


def check_spec(spec: SandboxSpec) -> None:
    if spec.ports and spec.network == Network.NONE:
        raise Refusal("unsupported", "Docker cannot publish a port of a sandbox with no network. Grant it egress.")
    if not all(0 < number < 65536 for port in spec.ports for number in (port.published, port.internal)):
        raise Refusal("invalid_sandbox", "A port must be between 1 and 65535.")
    # To Docker, zero means no limit.
    if not all(0 < limit < 2**31 for limit in asdict(spec.resources).values()):
        raise Refusal("invalid_sandbox", "The limits on CPUs, memory and processes must be above zero.")
    names = [service.name for service in spec.services]
    if len(set(names)) < len(names) or not all(map(_SERVICE_NAME.fullmatch, names)):
        raise Refusal("invalid_sandbox", f"Each service needs its own name, of the form {_SERVICE_NAME.pattern}.")


def sandbox_body(spec: SandboxSpec, daemon: Json) -> Json:
    """Looks at the disk. `daemon` is what Docker says of itself."""
    security = {option.split(",")[0] for option in daemon.get("SecurityOptions") or ()}
    ports: Json = {}
    for port in spec.ports:
        ports.setdefault(f"{port.internal}/tcp", []).append({"HostIp": "127.0.0.1", "HostPort": str(port.published)})
    with failures_to_start():
        mounts = list(_mounts(spec))
        # A folder that was deleted and made again is no longer the one that is mounted.
        identities = [folder.stat().st_ino for folder in spec.folders]
    body = {
        "Image": spec.image,
        "Entrypoint": [SH, "-c", KEEP_ALIVE],
        "OpenStdin": True,
        "WorkingDir": "/",
        # Under rootless Docker the container's root is the person, and any other user is a stranger.
        "User": "0:0" if "name=rootless" in security else f"{os.getuid()}:{os.getgid()}",
        "ExposedPorts": {port: {} for port in ports},
        "Healthcheck": {"Test": ["NONE"]},
        "HostConfig": {
            **_confinement(spec.resources, daemon),
            "UsernsMode": "host" if "name=userns" in security else "",
            "NetworkMode": "bridge" if spec.network == Network.EGRESS else "none",
            "ExtraHosts": [f"{service.name}:127.0.0.1" for service in spec.services],
            "PortBindings": ports,
            "Mounts": mounts,
        },
    }
    services = [(service.name, service.image, dict(service.env), service.tmpfs) for service in spec.services]
    return _labelled(body, {SANDBOX: spec.name}, identities, services)


def service_body(spec: SandboxSpec, service: Service, image: Json, sandbox: Json, daemon: Json) -> Json:
    """An entrypoint that starts as root needs capabilities to step down, so it starts as a plain user instead."""
    user = image.get("User") or "root"
    as_root = user.partition(":")[0] in ("root", "0")
    options = f"uid={_SERVICE_UID},gid={_SERVICE_UID}" if as_root else "mode=1777"
    body = {
        "Image": service.image,
        "Env": [f"{name}={value}" for name, value in sorted(service.env.items())],
        "User": f"{_SERVICE_UID}:{_SERVICE_UID}" if as_root else user,
        "HostConfig": {
            **_confinement(spec.resources, daemon),
            "UsernsMode": sandbox["HostConfig"].get("UsernsMode", ""),
            "NetworkMode": f"container:{sandbox['Id']}",
            "Tmpfs": dict.fromkeys((*(image.get("Volumes") or ()), *service.tmpfs), options),
        },
    }
    # Each start gives the sandbox a new network, which a service from before is not in.
    return _labelled(body, {SANDBOX: spec.name, SERVICE: service.name}, sandbox["State"]["StartedAt"])


def _confinement(resources: Resources, daemon: Json) -> Json:
    # Docker refuses more CPUs than it has, and any number if the kernel cannot count them.
    cpus = min(resources.cpus, daemon.get("NCPU") or resources.cpus) if daemon.get("CpuCfsQuota", True) else 0
    return {
        "CapDrop": ["ALL"],
        "SecurityOpt": ["no-new-privileges"],
        "Privileged": False,
        "Init": True,
        "NanoCpus": round(cpus * 1e9),
        "Memory": resources.memory_mib << 20,
        "MemorySwap": resources.memory_mib << 20,
        "PidsLimit": resources.pids,
        "LogConfig": {"Type": "none"},
    }


def _mounts(spec: SandboxSpec) -> Iterator[Json]:
    routes = {folder.absolute(): trace(folder) for folder in spec.folders}
    hidden = {trace(path).real for path in spec.hidden}
    written = hidden | {route.real for route in routes.values()}
    for folder, route in routes.items():
        for link in route.links:
            if any(within(link, place) for place in written):
                raise InfraError("sandbox_failed", f"{link} is a symlink that a command could have made.")
        yield {"Type": "bind", "Source": str(route.real), "Target": str(folder)}
    covered: dict[Path, Path] = {}
    for secret in sorted(hidden | {Path.home().resolve()}):
        for folder, route in routes.items():
            if within(secret, route.real) and secret.exists():
                target = folder / secret.relative_to(route.real)
                if target not in routes and not any(within(target, above) for above in covered):
                    covered[target] = secret
    for target, secret in covered.items():
        cover = {"Type": "tmpfs"} if secret.is_dir() else {"Type": "bind", "Source": os.devnull}
        yield {**cover, "Target": str(target), "ReadOnly": True}


def _labelled(body: Json, labels: dict[str, str], *also_depends_on: object) -> Json:
    return body | {"Labels": {MANAGED: "true", **labels, DIGEST: _digest([body, also_depends_on])}}


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
