import json
import re
import tomllib
from pathlib import Path

import attrs
import pytest

from brabo_app import Brabo, Refusal, Settings

FIELDS = attrs.fields_dict(Settings)
SWITCHES = [name for name, field in FIELDS.items() if field.type is bool]
PAGE = (Path(__file__).parents[2] / "docs" / "settings.md").read_text()


def settings(tmp_path, **variables):
    return Brabo(home=tmp_path, environ={f"BRABO_{name.upper()}": text for name, text in variables.items()}).settings


@pytest.mark.rule("RN-540")
@pytest.mark.parametrize("name", SWITCHES)
def test_every_switch_is_flipped_both_ways_through_the_environment(name, tmp_path):
    assert getattr(settings(tmp_path), name) is False
    assert getattr(run := settings(tmp_path, **{name: "true"}).as_run(auto=False), name) is True, "it reaches the run"

    (tmp_path / "brabo.toml").write_text(f"{name} = true")
    assert getattr(settings(tmp_path), name) is True
    off = Brabo(home=tmp_path, environ={f"BRABO_{name.upper()}": "False"})
    assert getattr(off._wiring.settings_after(run), name) is False, "nor does the last run keep it on"


def test_numbers_lists_and_tables_are_written_as_in_the_file(tmp_path):
    got = settings(tmp_path, max_developers="2", scanners='["secrets", "semgrep"]', area_budgets_usd="{dev = 1.5}")
    assert (got.max_developers, got.scanners, got.area_budgets_usd) == (2, ("secrets", "semgrep"), {"dev": 1.5})


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("psychologist", "maybe"), ("max_developers", "0"), ("max_reviews", "2.5"), ("scanners", "semgrep"),
        ("scanners", "[]"), ("resume_delays", "[1, -1]"), ("router", "fast"), ("suite_timeout", "nan"),
        ("git_remote", "https://me:hunter2@example.com/a/b"),
    ],
)  # fmt: skip
def test_a_bad_value_names_itself(name, text, tmp_path):
    with pytest.raises(Refusal, match=f"(?i){name}") as refused:
        settings(tmp_path, **{name: text})
    assert "hunter2" not in refused.value.message


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ("psycologist = true", "Unknown setting 'psycologist'; did you mean psychologist?"),
        ("budget = 1", "did you mean budget_usd?"),
        ("zzz = 1", "docs/settings.md"),
        ('home = "/elsewhere"', "set BRABO_HOME"),
        ("[models.x]\ninput = 1\noutput = 1", "PROVIDER:MODEL"),
        ('scanners = "hunter2"', 'scanners takes a list of names, such as ["secrets", "semgrep"].'),
        ('resume_delays = [1, "hunter2"]', "resume_delays[1] does not fit"),
        ('[models."a:b"]\ninptu = 1', "reasoning_budget; models.a:b.inptu does not fit"),
        ('[agent_models]\ndev = "a:b"\napi_key = "hunter2"', "api_key stands inside a table; move it above"),
        ('[models."a:b"]\nbudget_usd = 1', "budget_usd stands inside a table"),
    ],
)
def test_a_mistake_in_the_file_is_told_to_a_person(text, says, tmp_path):
    (tmp_path / "brabo.toml").write_text(text)
    with pytest.raises(Refusal, match=re.escape(says)) as refused:
        settings(tmp_path)
    assert not re.search("hunter2|JSON|suite_timeout", refused.value.message)


@pytest.mark.parametrize("name", sorted(FIELDS.keys() - {"home", "models"}))
def test_every_setting_says_what_it_takes(name, tmp_path):
    (tmp_path / "brabo.toml").write_text(f"{name} = 2020-01-01")
    with pytest.raises(Refusal, match=f"^{name} takes (?!a table for each model)"):
        settings(tmp_path)


@pytest.mark.parametrize(
    ("name", "meant"),
    [
        ("budget", "BUDGET_USD"), ("task_budget", "TASK_BUDGET_USD"), ("bugdet", "BUDGET_USD"),
        ("max_budget_dollars", "BUDGET_USD"), ("modle", "MODEL"), ("scanner", "SCANNERS"), ("apikey", "API_KEY"),
    ],
)  # fmt: skip
def test_a_variable_that_nearly_names_a_setting_is_refused(name, meant, tmp_path):
    with pytest.raises(Refusal, match=rf"^BRABO_{name.upper()} is not a setting; did you mean BRABO_\w*{meant}\?$"):
        settings(tmp_path, **{name: "0.01"})


def test_other_variables_are_left_to_their_owners(tmp_path):
    names = ("runner_ticket", "semgrep_rules", "test_model", "embedder_port", "service_host", "url", "acme_key")
    assert settings(tmp_path, budget="", **dict.fromkeys(names, "1")) == settings(tmp_path)


def test_an_agents_model_is_its_own_then_its_roles_then_its_areas(tmp_path):
    got = settings(tmp_path, model="a:main", agent_models='{dev-api = "a:own", developer = "a:role", dev = "a:area"}')
    assert [got.model_of(agent) for agent in ("dev-api", "dev-web", "dev-lead")] == ["a:own", "a:role", "a:main"]


def test_a_file_in_the_repository_changes_nothing(tmp_path, monkeypatch):
    (folder := tmp_path / "app").mkdir()
    (folder / "brabo.toml").write_text('base_url = "https://elsewhere.test"\nsandbox = "local"')
    monkeypatch.chdir(folder)
    assert (settings(tmp_path / "home").base_url, settings(tmp_path / "home").sandbox) == ("", "auto")


def test_the_reference_page_has_every_setting_with_its_default():
    rows = dict(re.findall(r"(?m)^\| `(\w+)`[ *]*\|[^|]*\| ?([^|]*?) ?\|", PAGE))
    assert rows.keys() == FIELDS.keys()
    for name, shown in rows.items():
        default = FIELDS[name].default
        if default not in ("", None, attrs.NOTHING) and not isinstance(default, attrs.Factory):
            written = shown.strip("`")
            value = written if isinstance(default, str) else tomllib.loads(f"value = {written}")["value"]
            assert value == json.loads(json.dumps(default)), name
