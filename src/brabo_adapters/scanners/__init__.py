"""Scanners: what must not enter a repository."""
