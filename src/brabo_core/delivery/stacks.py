"""How an existing repository is set up and tested, as its own files tell."""

import configparser
import json
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Mapping
from typing import Any

from brabo_core.delivery.dependencies import REPORT_PATH
from brabo_core.values import frozen

TELLING_FILES = ("pyproject.toml", "setup.cfg", "setup.py", "tox.ini", "package.json", "Makefile")
"""Those whose content is needed, and not only their name."""
_TEST_GROUPS = ("test", "tests", "testing", "dev")
# The first that exists is enough, and the later ones bring linters too.
_TEST_REQUIREMENTS = (
    "requirements-test.txt", "requirements_test.txt", "requirements-tests.txt", "test-requirements.txt",
    "requirements/test.txt", "requirements/tests.txt", "tests/requirements.txt", "requirements-dev.txt",
    "requirements_dev.txt", "dev-requirements.txt", "requirements/dev.txt",
)  # fmt: skip
_PYTHON_TEST = re.compile(r"(?:^|/)(?:test_[^/]*|[^/]*_test|tests)\.py$")
_PLAIN_REQUIREMENT = re.compile(r"\w[\w.\-\[\],]* *(?:[<>=!~][<>=!~\w.*, ]*)?")
_INSTALLERS = {
    "pnpm-lock.yaml": "npx --yes pnpm install --frozen-lockfile",
    ".yarnrc.yml": "npx --yes corepack yarn install --immutable",
    "yarn.lock": "npx --yes yarn install --frozen-lockfile",
    "package-lock.json": "npm ci",
}
# Gradle prints no count of a green run, so its reports are joined into one.
_GRADLE = (
    "./gradlew test; status=$?; { echo '<testsuites>'; find . -path '*/test-results/*.xml' -exec sed '1{/^<?xml/d;}' "
    f"{{}} \\; ; echo '</testsuites>'; }} >{REPORT_PATH}; exit $status"
)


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
    Stack("gradlew", "eclipse-temurin:21", "./gradlew testClasses", _GRADLE),
    Stack("mix.exs", "elixir:1", "mix local.hex --force && mix deps.get", "mix test"),
    Stack(".rspec", "ruby:3", "bundle config set --local path vendor && bundle install", "bundle exec rspec"),
    Stack("composer.json", "composer:2", "composer install", "vendor/bin/phpunit"),
)


def find_stack(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack:
    """Its `test` is empty when nothing tells."""
    python, others = _python(paths, contents), [_node(paths, contents), *(s for s in _BY_ONE_FILE if s.source in paths)]
    if b"\ntest:" in b"\n" + contents.get("Makefile", b""):
        others.append(Stack("Makefile", test="make test"))
    # A project in any language may keep a Python script that tests something.
    found = [python, *others] if python and python.source in paths else [*others, python]
    stacks = [stack for stack in found if stack]
    return next((stack for stack in stacks if stack.test), stacks[0] if stacks else Stack())


def _python(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack | None:
    tests = [path for path in paths if path.endswith(".py") and _PYTHON_TEST.search(path)]
    for_tests = [path for path in _TEST_REQUIREMENTS if path in paths][:1]
    requirements = [path for path in ("requirements.txt", *for_tests) if path in paths]
    source = next((path for path in ("pyproject.toml", "setup.py", *requirements) if path in paths), "")
    if not (source or tests):
        return None
    settings = _parsed(tomllib.loads, contents.get("pyproject.toml"))
    extra, group = _extra(settings, contents), _test_group(_part(settings, "dependency-groups"))
    unpackaged = _part(settings, "tool", "poetry").get("package-mode") is False
    installable = ("setup.py" in paths or "project" in settings or "build-system" in settings) and not unpackaged
    wanted = [
        *([f"-e '.[{extra}]'" if extra else "-e ."] if installable else []),
        *(f"-r {path}" for path in requirements),
        *([f"--group {group}"] if group else []),
        *(() if extra or group or for_tests else map(shlex.quote, _named_for_tests(settings, contents))),
    ]
    pip = ".venv/bin/python -m pip install -q"
    install = " ".join(dict.fromkeys([pip, *wanted, "pytest"]))
    steps = ["python3 -m venv .venv", *([f"{pip} -U pip"] if group else []), install]
    return Stack(source or "its test files", "python:3.12", " && ".join(steps), _python_test(paths, tests))


def _python_test(paths: Collection[str], tests: Collection[str]) -> str:
    if not tests:
        return ""
    if "manage.py" in paths and not any(path.endswith(("conftest.py", "pytest.ini")) for path in paths):
        return ".venv/bin/python manage.py test"
    uncollected = " -o python_files=tests.py" if all(f"/{path}".endswith("/tests.py") for path in tests) else ""
    return f".venv/bin/python -m pytest -q{uncollected} --junitxml={REPORT_PATH}"


def _extra(settings: Mapping[str, Any], contents: Mapping[str, bytes]) -> str:
    in_code = re.findall(r"""["'](\w+)["']\s*:""", contents.get("setup.py", b"").decode(errors="replace"))
    in_setup_cfg = _part(_parsed(_ini, contents.get("setup.cfg")), "options.extras_require")
    return _test_group({*_part(settings, "project", "optional-dependencies"), *in_setup_cfg, *in_code})


def _named_for_tests(settings: Mapping[str, Any], contents: Mapping[str, bytes]) -> list[str]:
    """By tox or Poetry, where pip does not look."""
    poetry, tox = _part(settings, "tool", "poetry"), _part(_parsed(_ini, contents.get("tox.ini")), "testenv")
    grouped = _part(poetry, "group", _test_group(_part(poetry, "group")), "dependencies")
    named = [*grouped, *_part(poetry, "dev-dependencies"), *map(str.strip, tox.get("deps", "").splitlines())]
    return [name for name in named if len(name) < 80 and _PLAIN_REQUIREMENT.fullmatch(name)][:20]


def _test_group(names: Collection[str]) -> str:
    return next((name for name in _TEST_GROUPS if name in names), "")


def _node(paths: Collection[str], contents: Mapping[str, bytes]) -> Stack | None:
    if "package.json" not in paths:
        return None
    package = _parsed(json.loads, contents.get("package.json"))
    script = str(_part(package, "scripts").get("test", ""))
    unlocked = "npm install --no-package-lock" if package.get("dependencies") or package.get("devDependencies") else ""
    setup = next((command for lock, command in _INSTALLERS.items() if lock in paths), unlocked)
    test = "CI=true npm test" if script and "no test specified" not in script else ""  # else some runners watch
    return Stack("package.json", "node:22", setup, test)


def _ini(text: str) -> dict[str, dict[str, str]]:
    (parser := configparser.ConfigParser(interpolation=None, strict=False)).read_string(text)
    return {name: dict(section) for name, section in parser.items()}


def _parsed(parse: Callable[[str], Any], content: bytes | None) -> Mapping[str, Any]:
    """A broken manifest tells nothing here; the tool that reads it will say what is wrong."""
    try:
        return _part(parse((content or b"").decode("utf-8-sig")))
    except (ValueError, RecursionError, configparser.Error):
        return {}


def _part(value: Any, *keys: str) -> Mapping[str, Any]:
    if not isinstance(value, dict):
        return {}
    return _part(value.get(keys[0]), *keys[1:]) if keys else value
