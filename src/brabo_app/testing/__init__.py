"""Stand-ins for a model, for tests and demonstrations."""

from brabo_app.testing.script import Say, call
from brabo_app.testing.server import ModelServer

__all__ = ["ModelServer", "Say", "call"]
