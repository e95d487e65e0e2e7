"""Routers, which guess the tool that a step needs."""
