"""What one `Brabo` gives its projects. Only the store is needed to read or decide, so the rest is built on demand."""

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from brabo_app.defaults import Defaults
from brabo_app.registry import Registry
from brabo_app.settings import Settings, load_settings
from brabo_core.flow.events import RunStarted
from brabo_core.ports.store import Store

if TYPE_CHECKING:
    from brabo_app.container import Container
    from brabo_app.roles.role import Role
    from brabo_app.roles.templates import Templates

    Adapters = Container | Defaults


class Wiring:
    def __init__(
        self, given: Mapping[str, Any], registry: Registry, prompts: Mapping[str, str], roles: "Mapping[str, Role]"
    ) -> None:
        self.registry = registry
        self._given = given
        self._prompts = prompts
        self._added_roles = roles
        self.settings = self.settings_after(None)
        self._defaults = Defaults(self.settings, registry)

    def settings_after(self, last_run: RunStarted | None, **changes: Any) -> Settings:
        return load_settings({**self._given, **changes}, self.registry.environ, last_run)

    @cached_property
    def container(self) -> "Container":
        from brabo_app.container import Container

        return Container(defaults=self._defaults)

    @cached_property
    def roles(self) -> "Mapping[str, Role]":
        from brabo_app.roles.roles import team_roles

        return team_roles(self.templates, self._added_roles)

    @property
    def conversing(self) -> list[str]:
        return [name for name, role in self.roles.items() if not role.must_finish_with]

    @cached_property
    def templates(self) -> "Templates":
        from brabo_app.roles.templates import Templates

        return Templates(self._prompts, self.settings.home / "prompts")

    @property
    def adapters(self) -> "Adapters":
        """With no container yet no host can have replaced anything, and importing it would slow a short command."""
        return self.container if "container" in vars(self) else self._defaults

    @property
    def store(self) -> Store:
        return self.adapters.store()
