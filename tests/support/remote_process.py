"""A runner in a process of its own: URL PROJECT TICKET FOLDER HOME SANDBOX."""

import sys
from pathlib import Path

import anyio

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.remote.serving import serve
from brabo_adapters.runners.local import LocalRunner

if __name__ == "__main__":
    url, project, ticket, folder, home, sandbox = sys.argv[1:]
    choice = {"runner": LocalRunner()} if sandbox == "local" else {"broker": BubblewrapBroker()}
    anyio.run(lambda: serve(url, project, ticket, Path(folder), Path(home), **choice))
