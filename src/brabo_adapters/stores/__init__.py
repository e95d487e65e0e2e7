"""Stores: where the log is kept."""
