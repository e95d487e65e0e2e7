"""The CORS defaults of a deliverable that serves routes."""

from brabo_core.errors import Refusal


def cors_origins(published_port: int, configured: str = "") -> tuple[str, ...]:
    """The origins in a `CORS_ORIGINS` value, else both loopback names on the port that a browser sees."""
    if origins := tuple(origin for part in configured.split(",") if (origin := part.strip().rstrip("/"))):
        return origins
    if not 0 < published_port < 65536:
        raise Refusal("invalid_port", f"{published_port} is not a port.")
    port = "" if published_port == 80 else f":{published_port}"  # a browser leaves the default port out
    return f"http://localhost{port}", f"http://127.0.0.1{port}"
