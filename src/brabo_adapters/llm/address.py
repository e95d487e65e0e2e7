"""The URL, key, proxy and certificates of an endpoint, checked before anything is sent."""

import re
import ssl
from collections.abc import Mapping
from urllib.parse import SplitResult, unquote, urlsplit

import httpcore

from brabo_adapters.llm.vendors import Vendor
from brabo_core.errors import Refusal
from brabo_core.ports.llm import Endpoint

_VISIBLE_ASCII = re.compile(r"[!-~]+")
_THIS_MACHINE = frozenset({"localhost", "127.0.0.1", "::1"})


def api_key(vendor: Vendor, endpoint: Endpoint) -> str:
    """Empty when the vendor needs none and none was given."""
    given = endpoint.environ.get(vendor.key_variable, "") if endpoint.api_key is None else endpoint.api_key
    key = given.strip()
    if not key and vendor.needs_key:
        raise Refusal("missing_key", f"{vendor.name} needs a key: set {vendor.key_variable} or pass api_key.")
    if key and not _VISIBLE_ASCII.fullmatch(key):
        raise Refusal(
            "invalid_key",
            f"The key for {vendor.name} ({vendor.key_variable} or api_key) has a space, a line break or a "
            "character outside ASCII; copy it again.",
        )
    return key


def base_url(vendor: Vendor, endpoint: Endpoint, otherwise: str | None) -> SplitResult:
    """A refusal does not repeat the URL, which may hold a secret."""
    text = endpoint.base_url or endpoint.environ.get(vendor.url_variable) or otherwise or vendor.base_url
    if not text:
        raise Refusal(
            "missing_base_url", f"{vendor.name} needs a base URL: set {vendor.url_variable} or pass base_url."
        )
    subject = f"The base URL for {vendor.name} ({vendor.url_variable} or base_url)"
    url = _parse(text.strip())
    if url is None or url.fragment:
        raise Refusal("invalid_base_url", f"{subject} must look like https://host[:port]/path.")
    if "@" in url.netloc:
        raise Refusal("invalid_base_url", f"{subject} has credentials in it; put the key in {vendor.key_variable}.")
    return url


def is_this_machine(url: SplitResult) -> bool:
    return url.hostname in _THIS_MACHINE


def proxy_for(url: SplitResult, environ: Mapping[str, str]) -> httpcore.Proxy | None:
    """The proxy that the usual variables name. A server on this machine is always reached directly."""
    names = (f"{url.scheme}_proxy", f"{url.scheme.upper()}_PROXY", "all_proxy", "ALL_PROXY")
    variable = next((name for name in names if environ.get(name)), None)
    if variable is None or is_this_machine(url):
        return None
    from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

    if proxy_bypass_environment(url.netloc, {"no": environ.get("no_proxy") or environ.get("NO_PROXY", "")}):
        return None
    text = environ[variable]
    proxy = _parse(text if "://" in text else f"http://{text}")
    if proxy is None:
        raise Refusal("invalid_proxy", f"{variable} must look like http://host:port or https://host:port.")
    auth = (unquote(proxy.username).encode(), unquote(proxy.password or "").encode()) if proxy.username else None
    return httpcore.Proxy(
        f"{proxy.scheme}://{proxy.netloc.rpartition('@')[2]}", auth, ssl_context=tls_for(proxy, environ)
    )


def tls_for(url: SplitResult, environ: Mapping[str, str]) -> ssl.SSLContext | None:
    """Loading certificates takes tens of milliseconds, so plain HTTP gets no context."""
    if url.scheme != "https":
        return None
    file, folder = environ.get("SSL_CERT_FILE"), environ.get("SSL_CERT_DIR")
    if not file and not folder:
        return httpcore.default_ssl_context()
    try:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    except OSError as error:
        raise Refusal("invalid_certificates", f"SSL_CERT_FILE ({file}) cannot be read: {error}.") from None


def _parse(text: str) -> SplitResult | None:
    try:
        url = urlsplit(text)
        usable = url.scheme in ("http", "https") and (url.hostname or "").encode("idna") and url.port != 0
    except ValueError:
        return None
    return url if usable and _VISIBLE_ASCII.fullmatch(text) else None
