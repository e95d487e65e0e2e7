"""What this machine has, what it lacks, and how to get it."""

import os
import shutil

from brabo_app.container import Container
from brabo_app.work.machine import choose_sandbox
from brabo_app.work.preflight import no_model_message
from brabo_app.work.team import model_pool
from brabo_core.errors import BraboError
from brabo_core.sandbox.runners import RUNNER
from brabo_core.values import frozen


@frozen
class Check:
    name: str
    ok: bool
    detail: str


async def examine(container: Container) -> list[Check]:
    git = shutil.which("git")
    problems = [f"{each.plugin}: {each.problem}" for each in container.registry().plugins.survey()[1]]
    checks = [
        Check("git", bool(git), git or "Install git with your package manager, such as `apt install git`."),
        Check("plugins", not problems, "; ".join(problems) or "All loaded."),
    ]
    for name, probe in (("state", _state), ("sandbox", _sandbox), ("model", _model)):
        try:
            checks.append(Check(name, True, await probe(container)))
        except BraboError as error:
            checks.append(Check(name, False, error.message))
    return checks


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
        raise BraboError("no_model", no_model_message(container.registry()))
    pool = model_pool(container, settings)
    try:
        model = pool.model(settings.model)
        await model.provider.check(model.id)
    finally:
        await pool.aclose()
    return settings.model
