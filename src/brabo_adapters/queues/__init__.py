"""Queues: where due work runs."""
