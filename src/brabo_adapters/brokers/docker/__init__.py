"""Sandboxes as containers, over Docker's Engine API."""

from brabo_adapters.brokers.docker.broker import DockerBroker

__all__ = ["DockerBroker"]
