"""Stand-ins for a model, for tests and demonstrations."""

from brabo_app.testing.recording import Recorder, Replay
from brabo_app.testing.script import Say, ScriptError, call
from brabo_app.testing.scripted import ScriptedModel
from brabo_app.testing.server import ModelServer

__all__ = ["ModelServer", "Recorder", "Replay", "Say", "ScriptError", "ScriptedModel", "call"]
