"""The rules of one agent's turn."""
