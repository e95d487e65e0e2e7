"""The handlers of due work. Each is idempotent, and reads all it needs from the log."""
