"""What a run needs, checked before it creates anything."""

from brabo_app.registry import Registry
from brabo_app.work.machine import check_broker
from brabo_app.work.team import Team
from brabo_core.errors import Refusal


async def preflight(team: Team, registry: Registry) -> None:
    settings, folder = team.settings, team.places.folder
    if not settings.model:
        raise Refusal("no_model", no_model_message(registry))
    names = dict.fromkeys(filter(None, [settings.model, settings.fallback, *settings.agent_models.values()]))
    models = [team.models.model(name) for name in names]
    for own in () if team.machine.link else (settings.home, settings.work):
        if own.is_relative_to(folder) or folder.is_relative_to(own):
            message = f"{folder} overlaps {own}, where Brabo keeps its own files; choose another --dir or BRABO_HOME."
            raise Refusal("folder_not_usable", message)
    team.effects.policy()
    for name in (*settings.scanners, *settings.commit_scanners):
        team.scanner(name)
    await team.repository.check(settings.trunk or team.state.trunk or None)
    await team.host.check()
    await check_broker(team.machine.broker)
    for model in models:
        await model.provider.check(model.id)
        await model.describe()
        if settings.budgets.any_set and model.price is None:
            fix = f'give it in {settings.home / "brabo.toml"}, as input and output under [models."{model.name}"]'
            raise Refusal("unknown_price", f"A budget cannot be kept with no price for {model.name}; {fix}.")


def no_model_message(registry: Registry) -> str:
    if found := registry.keys_found():
        keys = ", ".join(f"{variable} ({provider})" for provider, variable in found.items())
        first = next(iter(found))
        return f"No model was chosen. Found {keys}: pass --model {first}:MODEL; `brabo models {first}` lists them."
    return (
        "No model was chosen, and no provider's key was found. Set one, such as ANTHROPIC_API_KEY, and pass "
        "--model anthropic:MODEL; or pass --model ollama:MODEL. `brabo demo` needs neither."
    )
