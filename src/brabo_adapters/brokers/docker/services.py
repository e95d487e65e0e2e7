"""A sandbox's services, which share its network."""

from collections.abc import Mapping

import anyio

from brabo_adapters.brokers.docker.bodies import container_name, service_body
from brabo_adapters.brokers.docker.containers import Containers, is_running
from brabo_adapters.brokers.docker.engine import Json
from brabo_adapters.brokers.docker.execs import Execs
from brabo_adapters.brokers.docker.scripts import ANY_LISTENS
from brabo_core.errors import InfraError
from brabo_core.ports.broker import SandboxSpec

READY_SECONDS = 120.0
_POLL_SECONDS = 0.1


async def start_services(
    execs: Execs, spec: SandboxSpec, images: Mapping[str, Json], sandbox: Json, daemon: Json
) -> None:
    """Return once each listens on one of the TCP ports that its image declares, if that declares any."""
    containers, started = Containers(execs.engine), []
    for service in spec.services:
        body = service_body(spec, service, images[service.image], sandbox, daemon)
        started.append(await containers.ensure(f"{container_name(spec.name)}.{service.name}", body))
    for service, container in zip(spec.services, started, strict=True):
        if failure := await _wait(execs, container["Id"], images[service.image]):
            raise InfraError("service_failed", f"The service {service.name} {failure}. Check its image and variables.")


async def _wait(execs: Execs, identifier: str, image: Json) -> str | None:
    declared = (port.partition("/") for port in image.get("ExposedPorts") or ())
    ports = [int(number) for number, _, protocol in declared if number.isdecimal() and protocol in ("", "tcp")]
    with anyio.move_on_after(READY_SECONDS):
        while is_running(container := await Containers(execs.engine).find(identifier)):
            if not ports or await execs.ask(ANY_LISTENS, *(f"{port:04X}" for port in ports)):
                return None
            await anyio.sleep(_POLL_SECONDS)
        return f"exited with code {container['State']['ExitCode']}" if container else "was removed"
    return f"did not listen on {' or '.join(map(str, ports))} within {READY_SECONDS:g} s"
