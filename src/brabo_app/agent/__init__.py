"""One governed agent as a library."""
