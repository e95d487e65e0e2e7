import subprocess
import sys

import anyio

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from support import absent


async def working_bubblewrap():
    broker = BubblewrapBroker()
    if problem := await broker.problem():
        absent(problem)
    return broker


async def child_outlives(script, shell):
    """Whether the child that a Python script starts in a sandbox is still there after the script is killed."""
    with shell.lifeline() as alive, subprocess.Popen([sys.executable, "-c", script], cwd=shell.folder) as brabo:
        try:
            await shell.started()
        finally:
            brabo.kill()
        with anyio.move_on_after(20):
            while alive():
                await anyio.sleep(0.01)
        return alive()
