"""Time one command in each sandbox: what Brabo adds to a bare bwrap, and a Docker exec.

python benchmarks/sandbox.py [IMAGE]

"Governed" is a developer's command in full: judged, logged twice on SQLite, and run in its job's instance.
Docker is timed only if an image is named, at DOCKER_HOST.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path

import anyio

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.brokers.docker import DockerBroker
from brabo_app import Brabo
from brabo_core.policy.actions import ActionKind, Effect
from brabo_core.ports.broker import Network, SandboxSpec
from brabo_core.ports.runner import Command
from brabo_core.sandbox.lifecycle import SandboxStarted

REPETITIONS = 100
BARE = "bwrap --unshare-all --die-with-parent --new-session --cap-drop ALL --ro-bind / / --proc /proc --dev /dev"


async def bare():
    subprocess.run([*BARE.split(), "bash", "-c", "true"], check=True, env={"PATH": "/usr/local/bin:/usr/bin:/bin"})


async def milliseconds(action):
    start = time.perf_counter()
    await action()
    return (time.perf_counter() - start) * 1000


@asynccontextmanager
async def sandbox(broker, image, label):
    async def run():
        assert (await broker.run(spec.name, Command("true", folder, folder))).exit_code == 0

    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        spec = SandboxSpec(f"benchmark-{folder.name}", image, Network.NONE, folders=(folder,))
        print(f"{label + ', start':28}{await milliseconds(partial(broker.start, spec)):7.1f} ms")
        try:
            yield run
        finally:
            await broker.remove(spec.name)


@asynccontextmanager
async def governed():
    async def run():
        async with team.effects.perform("command", Effect(ActionKind.TERMINAL, "true")):
            assert (await shell("true", 10)).exit_code == 0

    with tempfile.TemporaryDirectory() as name:
        async with Brabo(home=Path(name, "home"), sandbox="bubblewrap") as brabo:
            project = brabo.project(Path(name, "app"))
            team = project._team(await project._open(must_exist=False))
            await team.log.record(SandboxStarted("", 1, Network.NONE))
            async with team.sandbox.instance("dev-T1", team.places.work / "tree") as shell:
                print(f"{'governed, first command':28}{await milliseconds(run):7.1f} ms")
                yield run


async def compare(actions):
    """In turns, so that a busy moment costs each the same."""
    rounds = [[await milliseconds(action) for action in actions.values()] for _ in range(REPETITIONS)]
    medians = []
    for label, times in zip(actions, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(times))
        print(f"{label:28}{medians[-1]:7.1f} ms, at best {min(times):.1f}")
    return medians


async def main(image=None):
    async with sandbox(BubblewrapBroker(), "", "bubblewrap") as run, governed() as in_full:
        actions = {"bare bwrap": bare, "bubblewrap, a command": run, "governed, a command": in_full}
        alone, brokered, whole = await compare(actions)
    print(f"{'added by the broker':28}{brokered - alone:7.1f} ms")
    print(f"{'added by Brabo in all':28}{whole - alone:7.1f} ms")
    if image:
        async with sandbox(DockerBroker(), image, "Docker") as run:
            await compare({"Docker, a command": run})


if __name__ == "__main__":
    anyio.run(main, *sys.argv[1:])
