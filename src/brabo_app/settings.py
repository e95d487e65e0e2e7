"""Every setting, from the arguments, the project's last run, the environment and `brabo.toml`, in that order."""

import functools
import math
import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from attrs import field, fields_dict, frozen

from brabo_core.delivery.blocks import RESUME_DELAYS
from brabo_core.delivery.claims import Parallelism
from brabo_core.errors import Refusal
from brabo_core.flow.events import RunStarted
from brabo_core.models.cost import MILLION, Price, to_micros
from brabo_core.models.menus import RouterMode
from brabo_core.policy.budgets import AREAS, Budgets
from brabo_core.ports.llm import ModelInfo
from brabo_core.turn.language import check_language

SETTINGS_FILE = "brabo.toml"
_REMEMBERED = ("model", "base_url", "agent_models", "sandbox", "trunk", "language", "git_host", "git_remote")
_SWITCHES = dict.fromkeys(("1", "true", "yes", "on"), True) | dict.fromkeys(("0", "false", "no", "off"), False)
MAX_PARALLEL = 64
AUTO = "auto"

Layer = Mapping[str, Any]


@frozen
class ModelSettings:
    """What to believe of one model. Prices are dollars per million tokens."""

    input: float | None = None
    output: float | None = None
    cache_read: float | None = None
    cache_write: float | None = None
    context_window: int | None = None
    reasoning_budget: int | None = None

    def info(self, name: str) -> ModelInfo:
        price = None
        if self.input is not None and self.output is not None:
            price = Price.usd(self.input, self.output, self.cache_read, self.cache_write)
        return ModelInfo(name, self.context_window, bool(self.reasoning_budget), self.reasoning_budget, price)


@frozen(kw_only=True)
class Settings:
    home: Path
    store: str = field(default="", repr=False)
    model: str = ""
    base_url: str = ""
    api_key: str = field(default="", repr=False)
    fallback: str = ""
    agent_models: dict[str, str] = field(factory=dict)
    """By agent (`architect`, `dev-api`), else as a `developer`, else by area (`planning`, `dev`, `qa`)."""
    models: dict[str, ModelSettings] = field(factory=dict)
    router: RouterMode = RouterMode.AUTO
    language: str = ""
    trunk: str = ""
    sandbox: str = AUTO
    git_host: str = "local"
    git_remote: str = ""
    git_token: str = field(default="", repr=False)
    host_poll_seconds: float = 15.0
    queue: str = "in-process"
    scanners: tuple[str, ...] = ("secrets",)
    commit_scanners: tuple[str, ...] = ("secrets",)
    max_developers: int = Parallelism().developers
    max_reviews: int = Parallelism().reviews
    resume_delays: tuple[float, ...] = RESUME_DELAYS
    no_model_developer: bool = False
    index: str = field(default="", repr=False)
    embedder: str = ""
    embedder_url: str = ""
    psychologist: bool = False
    anamnesis: bool = False
    budget_usd: float | None = None
    session_budget_usd: float | None = None
    task_budget_usd: float | None = None
    area_budgets_usd: dict[str, float] = field(factory=dict)
    command_timeout: float = 120.0
    suite_timeout: float = 900.0

    def __attrs_post_init__(self) -> None:
        amounts = {
            name: getattr(self, name)
            for name in fields_dict(Settings)
            if name.endswith(("t_usd", "_timeout", "_seconds"))
        }
        amounts |= {f"resume_delays[{at}]": delay for at, delay in enumerate(self.resume_delays)}
        for name, amount in (amounts | self.area_budgets_usd).items():
            if amount is not None and not 1 / MILLION <= amount < math.inf:
                raise Refusal("invalid_setting", f"{name} must be a number above 0, not {amount}.")
        for name in ("max_developers", "max_reviews"):
            if not 1 <= getattr(self, name) <= MAX_PARALLEL:
                raise Refusal("invalid_setting", f"{name} must be from 1 to {MAX_PARALLEL}.")
        if not self.scanners:
            raise Refusal("invalid_setting", "scanners must name at least one: SecOps passes nothing unscanned.")
        if re.match(r"(?i)https?://[^/]*@", self.git_remote):
            raise Refusal("invalid_setting", "git_remote is kept in the log, so no credential may be in it.")
        if unknown := self.area_budgets_usd.keys() - set(AREAS):
            raise Refusal("invalid_setting", f"{min(unknown)!r} is not an area; the areas are {', '.join(AREAS)}.")
        for name, model in self.models.items():
            if not all(name.partition(":")[::2]):
                how = 'as in [models."ollama:qwen3"]'
                raise Refusal("invalid_setting", f"{name!r} under models must be written PROVIDER:MODEL, {how}.")
            rates = [
                rate for rate in (model.input, model.output, model.cache_read, model.cache_write) if rate is not None
            ]
            if rates and (model.input is None or model.output is None or not all(0 <= r < math.inf for r in rates)):
                raise Refusal("invalid_setting", f"The price of {name} needs input and output, and no rate below 0.")
        if re.search(r"(?i)[?&][^=&]*(key|token|secret|sig|password|auth)[^=&]*=", self.base_url):
            raise Refusal(
                "invalid_setting", "base_url is kept in the log, so no key may be in it; use the key's variable."
            )
        if self.language:
            check_language(self.language)

    @property
    def store_url(self) -> str:
        return self.store or f"sqlite:///{self.home / 'brabo.db'}"

    @property
    def index_url(self) -> str:
        on_postgres = self.store.startswith(("postgresql://", "postgres://"))
        return self.index or (self.store if on_postgres else f"sqlite:///{self.home / 'index.db'}")

    @property
    def work(self) -> Path:
        """Where agents write: beside the state, never inside it."""
        return self.home.with_name(f"{self.home.name}-work")

    @property
    def budgets(self) -> Budgets:
        caps = (self.budget_usd, self.session_budget_usd, self.task_budget_usd)
        project, session, task = (to_micros(cap) if cap else None for cap in caps)
        return Budgets(project, session, task, {area: to_micros(cap) for area, cap in self.area_budgets_usd.items()})

    def model_of(self, agent: str) -> str:
        from brabo_core.policy.names import names_of

        return next(filter(None, map(self.agent_models.get, names_of(agent))), self.model)

    def as_run(self, *, auto: bool) -> RunStarted:
        choices = (self.model, self.sandbox, self.base_url, self.agent_models, self.trunk, self.language)
        delivery = (self.git_host, self.git_remote, Parallelism(self.max_developers, self.max_reviews))
        return RunStarted(
            *choices, self.budgets, auto, *delivery, self.no_model_developer, self.psychologist, self.anamnesis
        )


def load_settings(given: Layer, environ: Mapping[str, str], last_run: RunStarted | None = None) -> Settings:
    """Only the person's own files are read: nothing in a project's repository can change a setting."""
    home = real_path(given.get("home") or environ.get("BRABO_HOME") or _default_home())
    layers = (
        _read_file(home / SETTINGS_FILE),
        _from_environment(environ),
        _remembered(last_run),
        given,
        {"home": home},
    )
    merged = functools.reduce(_overlay, layers)
    if unknown := merged.keys() - fields_dict(Settings).keys():
        from brabo_app.mistakes import unknown_setting

        raise unknown_setting(min(unknown), fields_dict(Settings))
    return Settings(**{name: _typed(name, value) for name, value in merged.items()})


def real_path(path: str | os.PathLike[str]) -> Path:
    """Unlike pathlib's own, these do not raise on a bad path; whoever uses it names the problem."""
    return Path(os.path.realpath(os.path.expanduser(path)))  # noqa: PTH111


def _overlay(lower: Layer, higher: Layer) -> Layer:
    """A URL or a key belongs to the provider that it was given for."""
    before, after = (str(layer.get("model", "")).partition(":")[0] for layer in (lower, higher))
    dropped: tuple[str, ...] = ("base_url", "api_key") if before and after and before != after else ()
    moved = lower.get("git_host", "local") not in ("local", higher.get("git_host", lower.get("git_host")))
    dropped += ("git_remote", "git_token") if moved else ()
    return {**{name: value for name, value in lower.items() if name not in dropped}, **higher}


def _from_environment(environ: Mapping[str, str]) -> Layer:
    names = {f"BRABO_{name.upper()}": name for name in fields_dict(Settings)}
    for variable in environ:
        if variable.startswith("BRABO_") and variable not in names and environ[variable]:
            from brabo_app.mistakes import check_variable

            check_variable(variable, names.values())
    return {name: _from_text(name, text) for variable, name in names.items() if (text := environ.get(variable))}


def _from_text(name: str, text: str) -> Any:
    """A switch is true or false; a list or a table is written as in the settings file."""
    hint = fields_dict(Settings)[name].type
    if hint in (str, Path, RouterMode):
        return text
    try:
        return _SWITCHES[text.strip().lower()] if hint is bool else tomllib.loads(f"value = {text}")["value"]
    except (KeyError, ValueError):
        takes = "true or false" if hint is bool else 'a TOML value, such as 5, ["a", "b"] or {dev = 2}'
        raise Refusal("invalid_setting", f"BRABO_{name.upper()} takes {takes}, not {text!r}.") from None


def _default_home() -> Path:
    from platformdirs import user_data_path

    return user_data_path("brabo")


def _read_file(path: Path) -> Layer:
    try:
        layer = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise Refusal("invalid_setting", f"{path} cannot be read: {error}.") from error
    if "home" in layer:
        raise Refusal("invalid_setting", f"{path} cannot set home, which is where it is looked for; set BRABO_HOME.")
    _check_tables(layer)
    return layer


def _check_tables(file: Layer) -> None:
    """In TOML, a line that is added at the end of the file belongs to the last table."""
    models = file["models"].values() if isinstance(file.get("models"), dict) else ()
    for table in (file.get("agent_models"), file.get("area_budgets_usd"), *models):
        if isinstance(table, dict) and (strays := table.keys() & fields_dict(Settings).keys()):
            raise Refusal("invalid_setting", f"{min(strays)} stands inside a table; move it above the first [table].")


def _remembered(run: RunStarted | None) -> Layer:
    if run is None:
        return {}
    caps = {
        "budget_usd": run.budgets.project,
        "session_budget_usd": run.budgets.session,
        "task_budget_usd": run.budgets.task,
    }
    kept = {
        **{name: getattr(run, name) for name in _REMEMBERED},
        **{name: cap and cap / MILLION for name, cap in caps.items()},
        "area_budgets_usd": {area: cap / MILLION for area, cap in run.budgets.areas.items()},
    }
    return {name: value for name, value in kept.items() if value}


def _typed(name: str, value: Any) -> Any:
    hint = fields_dict(Settings)[name].type
    if name == "home" or (hint is str and isinstance(value, str)):
        return value
    from brabo_app.tools.hints import Member
    from brabo_app.tools.schema import object_schema
    from brabo_app.tools.values import build, builder_of
    from brabo_core.turn.arguments import ArgumentError, coerce_arguments

    try:
        checked = coerce_arguments(
            {name: list(value) if isinstance(value, tuple) else value}, object_schema([Member(name, hint)], {})
        )
        return build(checked[name], builder_of(hint), name)
    except ArgumentError as error:
        from brabo_app.mistakes import wrong_value

        raise wrong_value(name, hint, error.field, fields_dict(ModelSettings)) from None
