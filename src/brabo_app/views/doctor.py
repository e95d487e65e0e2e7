"""What this machine has, what it lacks, and how to get it."""

import os
import shutil
from collections.abc import Callable
from functools import partial

from brabo_app.container import Container
from brabo_app.registry import Registry, split_model
from brabo_app.wiring import Wiring
from brabo_app.work import preflight
from brabo_app.work.machine import choose_sandbox
from brabo_app.work.team import model_pool
from brabo_core.errors import BraboError
from brabo_core.sandbox.runners import RUNNER
from brabo_core.values import frozen


@frozen
class Check:
    name: str
    ok: bool
    detail: str


async def examine(wiring: Wiring) -> list[Check]:
    container, git = wiring.container, shutil.which("git")
    problems = [f"{each.plugin}: {each.problem}" for each in container.registry().plugins.survey()[1]]
    checks = [
        Check("git", bool(git), git or "Install git with your package manager, such as `apt install git`."),
        Check("plugins", not problems, "; ".join(problems) or "All loaded."),
        await _settings(wiring),
    ]
    for name, probe in (("state", _state), ("sandbox", _sandbox), ("model", _model)):
        try:
            checks.append(Check(name, True, await probe(container)))
        except BraboError as error:
            checks.append(Check(name, False, error.message))
    return checks


async def _settings(wiring: Wiring) -> Check:
    """Every name that a run would refuse, all at once."""
    container, problems = wiring.container, []
    settings, registry = container.settings(), container.registry()
    probes: list[Callable[[], object]] = [
        lambda: preflight.check_agent_models(settings, wiring.roles),
        partial(preflight.check_described_models, settings, registry),
        partial(preflight.check_index, settings, registry),
        *(partial(container.scanner, name) for name in dict.fromkeys((*settings.scanners, *settings.commit_scanners))),
        container.embedder,
        *(
            partial(_provider_of, name, registry)
            for name in preflight.models_in_use(settings)
            if name != settings.model
        ),
    ]
    if not container.git_host.overridden:
        probes.append(partial(registry.plugins.factory, "git_host", settings.git_host))
    for probe in probes:
        try:
            probe()
        except BraboError as error:
            problems.append(error.message)
    try:
        if not container.queue.overridden:  # a host's own is not ours to close
            await container.queue().aclose()
    except BraboError as error:
        problems.append(error.message)
    return Check("settings", not problems, " ".join(problems) or "Every name in them is known.")


def _provider_of(model: str, registry: Registry) -> object:
    return registry.plugins.factory("provider", split_model(model)[0])


async def _state(container: Container) -> str:
    settings = container.settings()
    for folder in (settings.home, settings.work):
        existing = next(path for path in (folder, *folder.parents) if path.exists())
        if not existing.is_dir() or not os.access(existing, os.W_OK):
            raise BraboError(
                "home_not_writable", f"{existing} is not a writable folder; set BRABO_HOME to one that is."
            )
    await container.store().head("doctor")
    return str(settings.home)


async def _sandbox(container: Container) -> str:
    name = await choose_sandbox(container, container.settings().sandbox)
    if name == RUNNER:
        return "On the machine that `brabo runner` dials in from."
    if (broker := container.broker(name)) is None:
        return f"None, by your choice: commands run with the {name} runner, and each asks."
    if problem := await broker.problem():
        raise BraboError("no_sandbox", f"{problem.rstrip('.')}. Or pass --sandbox local, where each command asks.")
    return name


async def _model(container: Container) -> str:
    settings = container.settings()
    if not settings.model:
        if found := container.registry().keys_found():
            return f"Keys found for {', '.join(found)}; choose with --model."
        raise BraboError("no_model", preflight.no_model_message(container.registry()))
    pool = model_pool(container, settings)
    try:
        for model in [pool.model(name) for name in preflight.models_in_use(settings)]:
            await preflight.check_model(model, settings)
    finally:
        await pool.aclose()
    return ", ".join(preflight.models_in_use(settings))
