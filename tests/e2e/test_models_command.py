"""`brabo models`, against a catalogue on loopback that has two models a page."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support.llm import subject

from brabo_adapters.contracts import FakeServer
from brabo_adapters.llm import KEY_VARIABLES
from brabo_core.errors import Code

MODELS = ["first", "second", "gpt-4o", "fourth", "fifth"]
KEY = "sk-test-0123456789"


def brabo(*arguments, **variables):
    command = [Path(sys.executable).with_name("brabo"), *arguments]
    return subprocess.run(command, env={**os.environ, **variables}, capture_output=True, text=True, timeout=120)


def catalogue(provider):
    return FakeServer(lambda request: subject(provider).wire.catalogue(request, MODELS))


def configure(text):
    (home := Path(os.environ["BRABO_HOME"])).mkdir()
    (home / "brabo.toml").write_text(text)


@pytest.mark.parametrize("provider", ["openai", "anthropic", "openrouter"])
def test_every_page_is_listed(provider):
    with catalogue(provider) as server:
        ran = brabo("models", provider, "--base-url", server.url, "--json", **{KEY_VARIABLES[provider]: KEY})
    assert [model["id"] for model in json.loads(ran.stdout)] == MODELS, ran.stderr
    assert len(server.requests) == 3


def test_the_configured_provider_is_listed_with_the_prices_that_budgets_would_use():
    with catalogue("openai") as server:
        override = '[models."openai:fifth"]\ninput = 0.5\noutput = 2\ncontext_window = 8000'
        configure(f'model = "openai:first"\nbase_url = "{server.url}"\n{override}')
        ran = brabo("models", OPENAI_API_KEY=KEY, OPENAI_BASE_URL=f"{server.url}/unused")
    assert [line.split() for line in ran.stdout.splitlines()] == [
        ["model", "context", "input", "output"],
        ["first", "?", "?", "?"],
        ["second", "?", "?", "?"],
        ["gpt-4o", "128,000", "$2.50", "$10.00"],
        ["fourth", "?", "?", "?"],
        ["fifth", "8,000", "$0.50", "$2.00"],
    ], ran.stderr
    assert {request.path for request in server.requests} == {"/models"}


def test_a_refused_key_is_one_line_without_the_key():
    with FakeServer(lambda request: subject("openai").wire.failure(Code.AUTH, f"Wrong key {KEY}")) as server:
        ran = brabo("models", "openai", "--base-url", server.url, OPENAI_API_KEY=KEY)
    told = "brabo: openai refused the key in OPENAI_API_KEY or api_key (HTTP 401): Wrong key [key]\n"
    assert (ran.returncode, ran.stderr) == (1, told)


@pytest.mark.parametrize("command", [["models"], ["run", "A brief", "--dir", "app"]], ids=["models", "run"])
def test_with_no_model_it_says_which_keys_it_found_and_what_to_pass(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with FakeServer() as server:
        urls = {"OPENAI_BASE_URL": server.url, "TOGETHER_BASE_URL": server.url}
        bare, keyed = brabo(*command, **urls), brabo(*command, OPENAI_API_KEY=KEY, TOGETHER_API_KEY=KEY, **urls)
    assert (bare.returncode, keyed.returncode, server.requests) == (2, 2, [])
    assert "no provider's key was found" in bare.stderr
    assert "OPENAI_API_KEY (openai), TOGETHER_API_KEY (together)" in keyed.stderr
    assert "brabo models openai" in keyed.stderr
    assert KEY not in keyed.stderr
    assert ("--model" in bare.stderr, "--model" in keyed.stderr) == (command[0] == "run",) * 2, "only run has it"
