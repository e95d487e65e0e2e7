"""Closing the sessions that nobody looks at any more."""

import logging
from contextlib import suppress
from functools import partial

import anyio

from brabo_app.facade import Project
from brabo_app.web.lifetime import Lifetime
from brabo_core.errors import BraboError, Refusal


class Idling:
    def __init__(self, lifetime: Lifetime, every_seconds: float) -> None:
        self._lifetime = lifetime
        self._every_seconds = every_seconds
        self._watched: set[Project] = set()

    def watch(self, project: Project) -> None:
        """From a project's heartbeat until its session closes."""
        if project not in self._watched:
            with suppress(Refusal):  # outside `running()` nothing is kept going
                self._lifetime.start(partial(self._close_when_idle, project))
                self._watched.add(project)

    async def _close_when_idle(self, project: Project) -> None:
        try:
            while True:
                await anyio.sleep(self._every_seconds)
                with suppress(BraboError):  # the store may be back next time
                    if await project.close_if_idle() or (await project.status()).closed:
                        return
        except Exception:  # it must not end the runs, or the host
            logging.getLogger(__name__).exception("Could not tell whether %s is idle.", project.folder)
        finally:
            self._watched.discard(project)
