"""Finding an adapter by name, among the built-in ones and the installed plugins."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, get_args

import pluggy
from attrs import frozen

from brabo_adapters import builtin
from brabo_adapters.hooks import ENTRY_POINT_GROUP, Hooks, hookimpl
from brabo_core.errors import Refusal

__all__ = ["Adapter", "Kind", "PluginProblem", "Plugins", "hookimpl"]

Kind = Literal["provider", "router", "store", "git_host", "broker", "runner", "queue", "scanner", "index", "embedder"]
KINDS: tuple[Kind, ...] = get_args(Kind)
_HOOKS = {kind: f"brabo_{kind}s" for kind in KINDS} | {"index": "brabo_indexes"}
BUILT_IN = "brabo"
_PLUGIN_FAULTS = (Exception, SystemExit)


@frozen
class Adapter:
    kind: Kind
    name: str
    plugin: str
    factory: Callable[..., Any]


@frozen
class PluginProblem:
    plugin: str
    problem: str


class Plugins:
    """A registry of its own: nothing is shared between two of them. The first to offer a name keeps it."""

    def __init__(self, extra: Iterable[object] = ()) -> None:
        self._manager = pluggy.PluginManager(ENTRY_POINT_GROUP)
        self._manager.add_hookspecs(Hooks)
        self._installed_loaded = False
        self._problems: dict[PluginProblem, None] = {}
        self._manager.register(builtin, BUILT_IN)
        for plugin in extra:
            self._register(plugin, getattr(plugin, "__name__", type(plugin).__name__))

    def factory(self, kind: Kind, name: str) -> Callable[..., Any]:
        # Scanning the installed distributions is slow, and a built-in name never needs it.
        if name not in (adapters := self._offered(kind)):
            self._load_installed()
            adapters = self._offered(kind)
        if name not in adapters:
            raise self.unknown(kind, name, adapters)
        return adapters[name].factory

    def unknown(self, kind: Kind, name: str, known: Iterable[str], label: str = "") -> Refusal:
        """With the plugins that failed, since one of them may be the one that offers it."""
        broken = "".join(f" Plugin {p.plugin}: {p.problem}." for p in self._problems)
        label = label or kind.replace("_", " ")
        return Refusal(f"unknown_{kind}", f"Unknown {label} {name!r}; known: {', '.join(known)}.{broken}")

    def find(self, kind: Kind, name: str) -> Callable[..., Any] | None:
        """An adapter that goes with one already in use, so among the plugins that are loaded."""
        adapter = self._offered(kind).get(name)
        return adapter.factory if adapter else None

    def names(self, kind: Kind) -> list[str]:
        self._load_installed()
        return list(self._offered(kind))

    def survey(self) -> tuple[list[Adapter], list[PluginProblem]]:
        """Every adapter, and every plugin that failed to load or repeats a name."""
        self._load_installed()
        adapters = [adapter for kind in KINDS for adapter in self._offered(kind).values()]
        return adapters, list(self._problems)

    def _offered(self, kind: Kind) -> dict[str, Adapter]:
        adapters: dict[str, Adapter] = {}
        hooks = {hook.plugin_name: hook for hook in getattr(self._manager.hook, _HOOKS[kind]).get_hookimpls()}
        # One at a time, so that a hook that raises takes no other with it; as registered, so that none jumps the queue.
        for plugin in (plugin for plugin, _ in self._manager.list_name_plugin() if plugin in hooks):
            try:
                factories = dict(hooks[plugin].function())
            except _PLUGIN_FAULTS as error:
                self._report(plugin, f"its {_HOOKS[kind]} hook failed: {error!r}")
                continue
            for name, factory in factories.items():
                if name in adapters:
                    self._report(plugin, f"{kind} {name!r} is already taken by {adapters[name].plugin}")
                elif not isinstance(name, str) or not callable(factory):
                    self._report(plugin, f"{kind} {name!r} must be a name with a factory, such as the adapter's class")
                else:
                    adapters[name] = Adapter(kind, name, plugin, factory)
        return adapters

    def _load_installed(self) -> None:
        if self._installed_loaded:
            return
        from importlib.metadata import entry_points

        self._installed_loaded = True
        for entry in sorted(entry_points(group=ENTRY_POINT_GROUP), key=lambda entry: entry.name):
            try:
                self._register(entry.load(), entry.name)
            except _PLUGIN_FAULTS as error:
                self._report(entry.name, f"it could not be loaded: {error!r}")

    def _register(self, plugin: object, name: str) -> None:
        if self._manager.is_registered(plugin):
            return
        try:
            self._manager.register(plugin, name)
        except pluggy.PluginValidationError:
            self._manager.unregister(name=name)  # older pluggy keeps the hooks that came before the wrong one
            raise
        hooks = self._manager.get_hookcallers(plugin) or []
        if not hooks:
            self._report(name, "it has no function marked with brabo_adapters.plugins.hookimpl")
        for hook in hooks:
            if not hook.has_spec():
                self._report(name, f"Brabo has no hook named {hook.name}; it has {', '.join(_HOOKS.values())}")

    def _report(self, plugin: str, problem: str) -> None:
        self._problems[PluginProblem(plugin, problem)] = None
