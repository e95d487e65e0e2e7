"""The team's facade. The command line calls nothing else."""

import functools
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import anyio

from brabo_app.container import Container
from brabo_app.project import Project
from brabo_app.registry import Adapter, PluginProblem, Registry
from brabo_app.settings import Settings, load_settings, real_path
from brabo_core.errors import Refusal
from brabo_core.ports.llm import ModelInfo

if TYPE_CHECKING:
    from brabo_app.roles.role import Role
    from brabo_app.views.doctor import Check

__all__ = ["Brabo", "Project"]


class Brabo:
    """Takes any field of `Settings` as a keyword. It touches no global state, so a process may have several."""

    def __init__(
        self,
        model: str | None = None,
        *,
        prompts: Mapping[str, str] | None = None,
        roles: "Mapping[str, Role] | None" = None,
        plugins: Iterable[object] = (),
        environ: Mapping[str, str] = os.environ,
        **settings: Any,
    ) -> None:
        self._given = {name: value for name, value in {"model": model, **settings}.items() if value is not None}
        self._environ = environ
        self.settings: Settings = load_settings(self._given, environ)
        self.container = Container(settings=self.settings, registry=Registry(plugins, environ))
        self._roles = functools.cache(functools.partial(_team_roles, prompts or {}, roles or {}))
        if prompts or roles:
            self._roles()  # a mistake in them is refused here
        self._projects: dict[Path, Project] = {}

    def project(self, folder: str | os.PathLike[str] = ".") -> Project:
        """The project of a folder. Nothing is read or created until it is used."""
        path = real_path(folder)
        if path not in self._projects:
            self._projects[path] = Project(
                path, self.container, lambda run: load_settings(self._given, self._environ, run), self._roles
            )
        return self._projects[path]

    async def doctor(self) -> "Sequence[Check]":
        from brabo_app.views.doctor import examine

        return await examine(self.container)

    async def models(self, provider: str | None = None) -> Sequence[ModelInfo]:
        """A provider's whole catalogue, with the prices that budgets would use."""
        from brabo_app.work.preflight import no_model_message
        from brabo_app.work.team import model_pool

        registry = self.container.registry()
        if not (name := provider or self.settings.model.partition(":")[0]):
            raise Refusal("no_model", no_model_message(registry))
        settings = load_settings({**self._given, "model": f"{name}:*"}, self._environ)
        pool = model_pool(self.container, settings)
        try:
            if not pool.provider(name).capabilities.list_models:
                raise Refusal("no_catalogue", f"{name} does not list its models.")
            listed = await pool.provider(name).models()
            return [pool.model(f"{name}:{info.id}").combined_with(info) for info in listed]
        finally:
            await pool.aclose()

    def plugins(self) -> tuple[Sequence[Adapter], Sequence[PluginProblem]]:
        """Every adapter on offer, and every plugin that failed to load or repeats a name."""
        return self.container.registry().plugins.survey()

    async def aclose(self) -> None:
        with anyio.CancelScope(shield=True):
            if not self.container.store.overridden:  # a host's own store is the host's to close
                await self.container.store().aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


def _team_roles(prompts: Mapping[str, str], added: "Mapping[str, Role]") -> "Mapping[str, Role]":
    from brabo_app.roles.roles import team_roles

    return team_roles(prompts, added)
