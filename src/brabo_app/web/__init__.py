"""The HTTP API and the console, as an ASGI application that a host mounts. It calls the facade and nothing else."""

from brabo_core.errors import Refusal

try:
    from brabo_app.web.application import Application, create_app
    from brabo_app.web.gate import Authenticate, Caller
except ModuleNotFoundError as error:
    raise Refusal("missing_extra", "The HTTP API needs an extra: pip install 'brabo[web]'.") from error

__all__ = ["Application", "Authenticate", "Caller", "create_app"]
