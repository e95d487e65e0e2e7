"""How an existing repository is set up and tested, as its own files tell."""

import json
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from attrs import frozen

from brabo_core.delivery.dependencies import REPORT_PATH

TELLING_FILES = ("pyproject.toml", "package.json", "Makefile")
"""Those whose content is needed, and not only their name."""
_TEST_GROUPS = ("test", "tests", "testing", "dev")
_REQUIREMENTS = (
    "requirements.txt", "requirements-dev.txt", "requirements-test.txt", "requirements/dev.txt",
    "requirements/test.txt", "requirements/tests.txt", "dev-requirements.txt", "test-requirements.txt",
)  # fmt: skip
_INSTALLERS = {
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    "yarn.lock": "npx --yes yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
}


@frozen
class Stack:
    source: str = ""
    """The file that told it."""
    image: str = "buildpack-deps:bookworm"
    setup: str = ""
    test: str = ""


_BY_ONE_FILE = (
    Stack("Cargo.toml", "rust:1", "cargo fetch", "cargo test"),
    Stack("go.mod", "golang:1", "go mod download", "go test ./..."),
    Stack("pom.xml", "maven:3", "mvn -B -q dependency:go-offline", "mvn -B test"),
    Stack("gradlew", "eclipse-temurin:21", "./gradlew testClasses", "./gradlew test"),
    Stack("mix.exs", "elixir:1", "mix local.hex --force && mix deps.get", "mix test"),
    Stack(".rspec", "ruby:3", "bundle config set --local path vendor && bundle install", "bundle exec rspec"),
    Stack("composer.json", "composer:2", "composer install", "vendor/bin/phpunit"),
)


def find_stack(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack:
    """Its `test` is empty when nothing tells."""
    found = [_python(paths, contents), _node(paths, contents), *(s for s in _BY_ONE_FILE if s.source in paths)]
    if b"\ntest:" in b"\n" + contents.get("Makefile", b""):
        found.append(Stack("Makefile", test="make test"))
    stacks = [stack for stack in found if stack]
    return next((stack for stack in stacks if stack.test), stacks[0] if stacks else Stack())


def _python(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack | None:
    names = (path.rpartition("/")[2] for path in paths if path.endswith(".py"))
    has_tests = any(name.startswith("test") or name.endswith("_test.py") for name in names)
    requirements = [path for path in _REQUIREMENTS if path in paths]
    source = next((path for path in ("pyproject.toml", "setup.py", *requirements) if path in paths), "")
    if not (source or has_tests):
        return None
    settings = _parsed(tomllib.loads, contents.get("pyproject.toml"))
    extra = next((name for name in _TEST_GROUPS if name in _part(settings, "project", "optional-dependencies")), "")
    group = next((name for name in _TEST_GROUPS if name in _part(settings, "dependency-groups")), "")
    installable = "setup.py" in paths or "project" in settings or "build-system" in settings
    wanted = [
        *([f"-e '.[{extra}]'" if extra else "-e ."] if installable else []),
        *(f"-r {path}" for path in requirements),
        *([f"--group {group}"] if group else []),
    ]
    pip = ".venv/bin/python -m pip install -q"
    steps = ["python3 -m venv .venv", *([f"{pip} -U pip"] if group else []), " ".join([pip, *wanted, "pytest"])]
    test = f".venv/bin/python -m pytest -q --junitxml={REPORT_PATH}" if has_tests else ""
    return Stack(source or "its test files", "python:3.12", " && ".join(steps), test)


def _node(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack | None:
    if "package.json" not in paths:
        return None
    package = _parsed(json.loads, contents.get("package.json"))
    script = str(_part(package, "scripts").get("test", ""))
    unlocked = "npm install --no-package-lock" if package.get("dependencies") or package.get("devDependencies") else ""
    setup = next((command for lock, command in _INSTALLERS.items() if lock in paths), unlocked)
    return Stack("package.json", "node:22", setup, "npm test" if script and "no test specified" not in script else "")


def _parsed(parse: Callable[[str], Any], content: bytes | None) -> Mapping[str, Any]:
    """A broken manifest tells nothing here; the tool that reads it will say what is wrong."""
    try:
        return _part(parse((content or b"").decode("utf-8-sig")))
    except (ValueError, RecursionError):
        return {}


def _part(value: Any, *keys: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        return {}
    return _part(value.get(keys[0]), *keys[1:]) if keys else value
