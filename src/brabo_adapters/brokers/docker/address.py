"""Where Docker listens, found as its own client finds it."""

import hashlib
import json
import ssl
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlsplit

from attrs import frozen

from brabo_core.errors import InfraError

_DEFAULT_HOST = "unix:///var/run/docker.sock"


@frozen
class Address:
    shown: str
    url: str
    socket: str | None = None
    tls: ssl.SSLContext | None = None


def find_address(env: Mapping[str, str]) -> Address:
    settings = Path(env.get("DOCKER_CONFIG") or Path.home() / ".docker")
    host = env.get("DOCKER_HOST") or _host_of_context(env, settings) or _DEFAULT_HOST
    scheme, _, rest = host.partition("://") if "://" in host else ("tcp", "", host)
    if scheme == "unix" and rest:
        return Address(host, "http://docker", socket=rest)
    try:
        parts = urlsplit(f"//{rest}")
        port = parts.port
    except ValueError:
        raise _unusable() from None
    if scheme != "tcp" or not parts.hostname or "@" in parts.netloc:
        raise _unusable()
    secure = bool(env.get("DOCKER_TLS_VERIFY") or env.get("DOCKER_TLS"))
    place = parts.netloc if port else f"{parts.netloc.rstrip(':')}:{2376 if secure else 2375}"
    tls = _tls(Path(env.get("DOCKER_CERT_PATH") or settings)) if secure else None
    return Address(f"tcp://{place}", f"{'https' if secure else 'http'}://{place}", tls=tls)


def _unusable() -> InfraError:
    # The value is left out, since it may hold a password.
    return InfraError("docker_unreachable", "Set DOCKER_HOST to unix://PATH or tcp://HOST:PORT; no other form works.")


def _host_of_context(env: Mapping[str, str], settings: Path) -> str | None:
    """Rootless Docker, Docker Desktop and Colima announce their sockets this way."""
    try:
        name = env.get("DOCKER_CONTEXT")
        if not name and (settings / "config.json").exists():
            name = json.loads((settings / "config.json").read_bytes()).get("currentContext")
        if not name or name == "default":
            return None
        meta = settings / "contexts" / "meta" / hashlib.sha256(name.encode()).hexdigest() / "meta.json"
        return str(json.loads(meta.read_bytes())["Endpoints"]["docker"]["Host"])
    except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
        message = f"Docker's current context in {settings} cannot be read. Mend it, or set DOCKER_HOST."
        raise InfraError("docker_unreachable", message) from error


def _tls(folder: Path) -> ssl.SSLContext:
    authority, certificate = folder / "ca.pem", folder / "cert.pem"
    try:
        context = ssl.create_default_context(cafile=authority if authority.exists() else None)
        if certificate.exists():
            context.load_cert_chain(certificate, folder / "key.pem", password="")
    except OSError as error:
        message = f"Docker's certificates in {folder} cannot be loaded ({error}). Check DOCKER_CERT_PATH."
        raise InfraError("docker_unreachable", message) from error
    return context
