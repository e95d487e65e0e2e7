"""Which server gets the token. A refusal never repeats an address, which may hold a secret."""

import os
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from urllib.parse import urlsplit

from attrs import field, frozen

from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

_THIS_MACHINE = frozenset({"localhost", "127.0.0.1", "::1"})
_SCP_FORM = re.compile(r"(?:[^@/:]+@)?(?P<host>[^@/:]+):(?!//)/?(?P<path>.+)")
_HOST = re.compile(r"[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?|[0-9a-f]*:[0-9a-f:]+")
_SEGMENT = re.compile(r"(?!\.+$)[A-Za-z0-9_.+~-]+")
_VISIBLE_ASCII = re.compile(r"[!-~]+")


@frozen
class Address:
    scheme: str
    host: str
    port: int | None
    segments: tuple[str, ...]
    """The server's own prefix, if it has one, then the repository's groups and name."""

    @property
    def on_this_machine(self) -> bool:
        return self.host in _THIS_MACHINE

    def root(self, depth: int = 0) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        return "/".join((f"{self.scheme}://{host}" + (f":{self.port}" if self.port else ""), *self.segments[:depth]))

    def __str__(self) -> str:
        return self.root(len(self.segments))


@frozen
class Access:
    address: Address
    user: str
    """Git over HTTP wants a name beside the token."""
    token: str = field(repr=False)

    @property
    def git_url(self) -> str:
        return f"{self.address}.git"

    @property
    def basic(self) -> str:
        return b64encode(f"{self.user}:{self.token}".encode()).decode()

    def quoted(self, text: str) -> str:
        """What a server said, as one short line that is safe to show."""
        for secret in (self.basic, self.token):
            text = text.replace(secret, "[token]")
        return shorten(" ".join("".join(c if c.isprintable() else " " for c in text).split()), 400)


def named(url: str) -> Address:
    """The address that the person gave."""
    if (address := _parse(url.strip())) is None:
        raise Refusal("invalid_remote", "The git remote must look like https://host[:port]/owner/repository.")
    if re.match(r"https?://[^/]*@", url.strip(), re.IGNORECASE):
        raise Refusal("invalid_remote", "The git remote has credentials in it; give the token separately.")
    if address.scheme == "http" and not address.on_this_machine:
        raise Refusal("invalid_remote", "Over plain http anyone on the way could read the token; use https.")
    return address


def of_origin(origin: str, public_hosts: Mapping[str, str]) -> Address:
    """A folder may come from anyone, so its origin can only choose a repository on the vendor's own site."""
    if (address := _parse(origin)) is None:
        raise Refusal(
            "missing_remote", "The folder has no origin on a git host; name the repository with --git-remote."
        )
    if address.host not in public_hosts or address.port not in (None, 443):
        raise Refusal(
            "unconfirmed_remote",
            f"The folder's origin is on {address.host}; to let it have your token, name it with --git-remote.",
        )
    return Address("https", public_hosts[address.host], None, address.segments)


def token_from(given: str, variables: Sequence[str]) -> str:
    found = (text.strip() for text in (given, *(os.environ.get(name, "") for name in variables)))
    if not (token := next(filter(None, found), "")):
        raise InfraError("git_host_auth", f"The git host needs a token: set {' or '.join(variables)}.")
    if not _VISIBLE_ASCII.fullmatch(token):
        raise InfraError("git_host_auth", "The git host's token has a space or an odd character; copy it again.")
    return token


def _parse(text: str) -> Address | None:
    """An SSH address stands for HTTPS on the same host."""
    if not _VISIBLE_ASCII.fullmatch(text) or "\\" in text:
        return None
    if short := _SCP_FORM.fullmatch(text):
        text = f"ssh://{short['host']}/{short['path']}"
    try:
        url = urlsplit(text)
        scheme, port = ("https", None) if url.scheme == "ssh" else (url.scheme, url.port)
    except ValueError:
        return None
    segments = tuple(url.path.strip("/").removesuffix(".git").split("/"))
    plain = len(segments) > 1 and all(map(_SEGMENT.fullmatch, segments)) and not (url.query or url.fragment)
    if scheme in ("http", "https") and port != 0 and _HOST.fullmatch(url.hostname or "") and plain:
        return Address(scheme, url.hostname or "", port, segments)
    return None
