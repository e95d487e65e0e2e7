"""Which files Infra may propose, and what is refused in them. YAML is judged once parsed, never by its text."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from brabo_core.errors import Refusal
from brabo_core.planning.ids import listed
from brabo_core.planning.infra import InfraFile
from brabo_core.text import shorten

MAX_FILES = 20
MAX_FILE_CHARACTERS = 50_000
_CI_PATHS = {"gitlab": ".gitlab-ci.yml", "gitea": ".gitea/workflows/ci.yml"}
_FOLDERS = r"(?:\w[\w.-]*/)*"
_KINDS = {
    "dockerfile": re.compile(rf"{_FOLDERS}(?:Dockerfile(?:\.[\w-]+)?|[\w-]+\.Dockerfile)", re.ASCII),
    "compose": re.compile(rf"{_FOLDERS}(?:docker-)?compose(?:[.-][\w.-]+)?\.ya?ml", re.ASCII),
    "ci": re.compile(r"\.(?:github|gitea)/workflows/\w[\w.-]*\.ya?ml|\.gitlab-ci\.yml", re.ASCII),
    "other": re.compile(rf"{_FOLDERS}\.(?:dockerignore|env\.example)", re.ASCII),
}

ParseYaml = Callable[[str], Sequence[Any]]
"""Every document of a text. Raises ValueError."""


def ci_path(git_host: str) -> str:
    """With no host of its own, a project gets the workflow that GitHub and Gitea both run."""
    return _CI_PATHS.get(git_host, ".github/workflows/ci.yml")


def check_file(file: InfraFile, parse: ParseYaml) -> str:
    """Its kind. Code is for the developers, whose work QA reviews, so no other file is taken."""
    kind = next((kind for kind, pattern in _KINDS.items() if pattern.fullmatch(file.path)), None)
    if kind is None:
        kinds = "a Dockerfile, a compose file, a CI workflow, .dockerignore or .env.example"
        raise Refusal("not_an_infra_file", f"{shorten(file.path, 100)!r} is not {kinds}; leave it to the developers.")
    if len(file.content) > MAX_FILE_CHARACTERS:
        raise Refusal("invalid_infra_file", f"{file.path} is over {MAX_FILE_CHARACTERS:,} characters.")
    if kind == "dockerfile" and not re.search(r"(?im)^\s*FROM\s+\S", file.content):
        raise Refusal("invalid_infra_file", f"{file.path} has no FROM line.")
    if kind in ("compose", "ci"):
        try:
            documents = [each for each in parse(file.content) if each is not None]
        except ValueError as error:
            raise Refusal("invalid_infra_file", f"{file.path} is not valid YAML: {shorten(str(error), 300)}") from None
        needed = "services" if kind == "compose" else "" if file.path == _CI_PATHS["gitlab"] else "jobs"
        if not documents or not all(isinstance(each, dict) for each in documents):
            raise Refusal("invalid_infra_file", f"{file.path} must be a YAML mapping.")
        if needed and not any(_mapping(each.get(needed)) for each in documents):
            raise Refusal("invalid_infra_file", f"{file.path} has no {needed}.")
        if kind == "compose" and (mounts := [mount for each in documents for mount in _relative_mounts(each)]):
            why = "Docker creates such a folder as root, and the app cannot write to it. Use a named volume."
            raise Refusal("relative_bind_mount", f"{file.path} bind-mounts {listed(mounts)}. {why}")
    return kind


def check_files(files: Sequence[InfraFile], parse: ParseYaml, needs: Sequence[str]) -> None:
    if len({file.path for file in files}) < len(files) or len(files) > MAX_FILES:
        raise Refusal("invalid_infra_file", f"Send at most {MAX_FILES} files, each path once.")
    kinds = {check_file(file, parse) for file in files}
    if missing := [kind for kind in needs if kind not in kinds]:
        raise Refusal("infra_file_missing", f"The files lack a {' and a '.join(missing)} file.")


def _relative_mounts(compose: dict[Any, Any]) -> Iterator[str]:
    sources = []
    for service in _mapping(compose.get("services")).values():
        volumes = _mapping(service).get("volumes")
        for volume in volumes if isinstance(volumes, list) else [volumes]:
            if isinstance(volume, str) and re.search("[:$]", volume) and not re.match(r"\w[\w.-]*:", volume):
                sources.append(volume)
            elif isinstance(volume, dict) and "target" not in volume:  # `- ./data: /data`, with a stray space
                sources += map(str, volume)
            elif isinstance(volume, dict):
                source = str(volume.get("source", ""))
                if volume.get("type") == "bind" or not re.fullmatch(r"(\w[\w.-]*)?", source):
                    sources.append(source)
    for volume in _mapping(compose.get("volumes")).values():
        options = _mapping(_mapping(volume).get("driver_opts"))
        if "bind" in str(options.get("o", "")):
            sources.append(str(options.get("device", "")))
    # A variable may expand to anything, so only a path that is absolute as written passes.
    return (shorten(source, 80) for source in sources if not re.match(r"/[^$:]*(:|$)", source))


def _mapping(value: object) -> dict[Any, Any]:
    return value if isinstance(value, dict) else {}
