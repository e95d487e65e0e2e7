import pytest
import yaml

from brabo_core import Refusal
from brabo_core.planning.infra import InfraFile, Run, RunUrl, with_run_section
from brabo_core.planning.infra_files import check_file


def check(content, path="compose.yaml"):
    return check_file(InfraFile(path, content), lambda text: list(yaml.safe_load_all(text)))


def service(volumes):
    return f"services:\n  app:\n    volumes: {volumes}\n"


@pytest.mark.rule("RN-962")
@pytest.mark.parametrize("path", ["compose.yaml", "docker-compose.yml", "deploy/compose.override.yml"])
@pytest.mark.parametrize(
    "compose",
    [
        service("\n      - ./data:/data"),
        service('["./data:/data:ro"]'),
        service("['.:/app']"),
        service("['../up:/app']"),
        service("['data/db:/app']"),
        service("['~/data:/app']"),
        service("['.\\data:/app']"),
        service('["\\x2e/data:/app"]'),
        service("['${PWD}/data:/app']"),
        service("['/${PWD}/data:/app']"),
        service("['${MOUNT}']"),
        service("\n      - ./data: /app"),
        service("['${DATA:-./data}:/app']"),
        service("[{type: bind, source: ./data, target: /data}]"),
        service("[{type: bind, source: data, target: /data}]"),
        service("[{source: ./data, target: /data}]"),
        service("\n      - >-\n        ./data:/data"),
        "x-base: &base\n  volumes: ['./data:/data']\nservices:\n  app:\n    <<: *base\n",
        service("[]") + "---\n" + service("['./data:/data']"),
        service("['data:/data']") + "volumes:\n  data:\n    driver_opts: {o: bind, type: none, device: ./data}\n",
    ],
)
def test_a_relative_bind_mount_is_refused_in_every_spelling(compose, path):
    with pytest.raises(Refusal) as refused:
        check(compose, path)
    assert refused.value.code == "relative_bind_mount"


@pytest.mark.rule("RN-962")
@pytest.mark.parametrize(
    "compose",
    [
        service("['data:/data', 'my.cache-1:/cache:ro', '/anonymous', '/etc/localtime:/etc/localtime:ro']"),
        service("[{type: volume, source: data, target: /data}, {type: tmpfs, target: /tmp}]"),
        "services:\n  app:\n    build: ./app  # - ./data:/data\n    command: ['sh', './run:now']\n",
    ],
)
def test_what_only_looks_like_one_passes(compose):
    assert check(compose) == "compose"


@pytest.mark.parametrize(
    ("path", "content", "cause"),
    [
        ("app/main.py", "", "leave it to the developers"),
        ("../Dockerfile", "FROM a:1", "leave it to the developers"),
        (".git/Dockerfile", "FROM a:1", "leave it to the developers"),
        ("Dockerfile", "RUN true", "no FROM"),
        ("compose.yaml", "- a", "mapping"),
        ("compose.yaml", "version: '3'", "no services"),
        (".github/workflows/ci.yml", "on: push", "no jobs"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(path, content, cause):
    with pytest.raises(Refusal, match=cause):
        check(content, path)


def test_the_run_section_replaces_its_earlier_version_and_nothing_else():
    run = Run("make up", (RunUrl("App", "http://localhost:1", "web"),), env_example=True)
    readme = "# App\n\n## Rodar na sua máquina\n\n```sh\n# old\n```\n\n### Detail\n\nold\n\n## Licence\n\nMIT\n"
    assert with_run_section(readme, run, "pt-BR") == (
        "# App\n\n## Rodar na sua máquina\n\n    cp .env.example .env  # e preencha os valores\n    make up\n\n- App: http://localhost:1\n"
        "\n## Licence\n\nMIT\n"
    )
