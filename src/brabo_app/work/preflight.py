"""What a run needs, checked before it creates anything."""

from collections.abc import Collection

from brabo_app.loop.model import Model
from brabo_app.mistakes import suggestion
from brabo_app.registry import Registry
from brabo_app.settings import SETTINGS_FILE, Settings
from brabo_app.work.machine import check_broker
from brabo_app.work.team import Team
from brabo_core.errors import Refusal
from brabo_core.policy.budgets import AREAS
from brabo_core.policy.names import could_pick, is_a_name


async def preflight(team: Team, registry: Registry) -> None:
    settings, folder = team.settings, team.places.folder
    if not settings.model:
        raise Refusal("no_model", no_model_message(registry))
    # The last run's choices outrank brabo.toml, so to refuse one of them would leave no way to go on.
    check_agent_models(settings, [*team.roles, *(team.state.run.agent_models if team.state.run else ())])
    check_described_models(settings, registry)
    models = [team.models.model(name) for name in models_in_use(settings)]
    for own in () if team.machine.link else (settings.home, settings.work):
        if own.is_relative_to(folder) or folder.is_relative_to(own):
            message = f"{folder} overlaps {own}, where Brabo keeps its own files; choose another --dir or BRABO_HOME."
            raise Refusal("folder_not_usable", message)
    check_agents_with_rules(team)
    for name in (*settings.scanners, *settings.commit_scanners):
        team.scanner(name)
    team.embedder()
    check_index(settings, registry)
    await team.repository.check(settings.trunk or team.state.trunk or None)
    await team.host.check()
    await check_broker(team.machine.broker)
    for model in models:
        await check_model(model, settings)


def models_in_use(settings: Settings) -> list[str]:
    return list(dict.fromkeys(filter(None, [settings.model, settings.fallback, *settings.agent_models.values()])))


async def check_model(model: Model, settings: Settings) -> None:
    await model.provider.check(model.id)
    await model.describe()
    if settings.budgets.any_set and model.price is None:
        fix = f'give it in {settings.home / SETTINGS_FILE}, as input and output under [models."{model.name}"]'
        raise Refusal("unknown_price", f"A budget cannot be kept with no price for {model.name}; {fix}.")


def check_agent_models(settings: Settings, roles: Collection[str]) -> None:
    for key in settings.agent_models:
        if not is_a_name(key, roles):
            raise Refusal("invalid_setting", f"agent_models has {key!r}, {_which_is_no_agent(key, roles)}")


def check_described_models(settings: Settings, registry: Registry) -> None:
    """A price under a mistyped provider would leave the budgets with another one."""
    plugins = registry.plugins
    for name in settings.models:
        provider = name.partition(":")[0]
        if not plugins.find("provider", provider) and provider not in plugins.names("embedder"):
            try:
                plugins.factory("provider", provider)
            except Refusal as refusal:
                raise Refusal(refusal.code, f'In [models."{name}"]: {refusal.message}') from None


def check_index(settings: Settings, registry: Registry) -> None:
    """By name only: one that is away holds up no work."""
    scheme, separator, _ = settings.index_url.partition("://")
    if not separator:
        raise Refusal("invalid_setting", "index is a URL, such as sqlite:///index.db.")
    registry.plugins.factory("index", scheme)


def check_agents_with_rules(team: Team) -> None:
    known = [*team.roles, *(team.state.session.active if team.state.session else ())]
    for key in team.effects.policy().permissions.agents:
        if not could_pick(key, known):
            problem = f"agents has {key!r}, {_which_is_no_agent(key, known)}"
            raise Refusal("invalid_permissions", f"{team.places.permissions} cannot be used: {problem}")


def _which_is_no_agent(key: str, roles: Collection[str]) -> str:
    names = dict.fromkeys([*AREAS, *roles])
    return f"which is no area, role or dev-MODULE; {suggestion(key, names, 'there are ' + ', '.join(names))}"


def no_model_message(registry: Registry) -> str:
    if found := registry.keys_found():
        keys, first = _listed(found), next(iter(found))
        return f"No model was chosen. Found {keys}: pass --model {first}:MODEL; `brabo models {first}` lists them."
    return (
        "No model was chosen, and no provider's key was found. Set one, such as ANTHROPIC_API_KEY, and pass "
        "--model anthropic:MODEL; or pass --model ollama:MODEL. `brabo demo` needs neither."
    )


def no_provider_message(registry: Registry) -> str:
    if found := registry.keys_found():
        return f"Name a provider, as in `brabo models {next(iter(found))}`. Found {_listed(found)}."
    return (
        "Name a provider. `brabo models ollama` needs no key; the others do, and no provider's key was found. "
        "Set one, such as ANTHROPIC_API_KEY, for `brabo models anthropic`."
    )


def _listed(keys: dict[str, str]) -> str:
    return ", ".join(f"{variable} ({provider})" for provider, variable in keys.items())
