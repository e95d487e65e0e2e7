"""The way to a vendor's server, which its chats and its embeddings share."""

from brabo_adapters.llm import address
from brabo_adapters.llm.dialect import Dialect
from brabo_adapters.llm.failures import Failures
from brabo_adapters.llm.http import Http
from brabo_adapters.llm.vendors import Vendor
from brabo_core.ports.llm import Endpoint


def http_for(vendor: Vendor, dialect: Dialect, endpoint: Endpoint) -> Http:
    """A bad URL or key is refused here, before anything is sent."""
    url = address.base_url(vendor, endpoint, dialect.url_from(endpoint.environ))
    if dialect.from_root:
        url = url._replace(path=url.path.rstrip("/").removesuffix("/v1"))
    key = address.api_key(vendor, endpoint)
    headers = {**vendor.headers, **(dialect.authorise(key) if key else {})}
    return Http(url, headers, endpoint, Failures(vendor.name, key, vendor.key_variable))
