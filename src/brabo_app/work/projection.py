"""The artifacts as Markdown under `docs/<agent>/`. The log is their source: nothing reads these files back."""

import hashlib
import re
from collections.abc import Iterator, Mapping
from typing import Any

from brabo_app.log.codec import to_plain
from brabo_app.log.entries import LogEntry
from brabo_app.work.team import Team
from brabo_core.errors import BraboError
from brabo_core.flow.catalogue import PROJECTED_EVENTS
from brabo_core.flow.events import ArtifactsProjected
from brabo_core.planning import architecture, c4, documents, infra
from brabo_core.planning.ids import slug

_REPLACED_BY_ITS_NEXT_VERSION = (
    *architecture.ARCHITECTURE_EVENTS, c4.C4Context, documents.Prototype, infra.ModuleRouting, infra.RunInstructions,
)  # fmt: skip
_STEMS = {event.type: slug(event.type.removeprefix("artifact.")) for event in PROJECTED_EVENTS}
# Untracked and ignored, so that they never make the person's tree dirty or get in a fast-forward's way.
_IGNORE = "/.gitignore\n" + "".join(f"/{stem}.md\n/{stem}-[0-9]*.md\n" for stem in _STEMS.values())
_SIGNED = re.compile(
    rb"(.*)\n(?:<!--|#) Written by Brabo, which leaves it alone once edited\. (\w+)(?: -->)?\n", re.DOTALL
)


async def project_artifacts(team: Team, _: str = "", *, rebuild: bool = False) -> ArtifactsProjected:
    """A file that cannot be written is named in the log, and holds up neither the others nor the team."""
    done = None if rebuild else team.state.projected
    count, position = (done.artifacts, done.position) if done else (0, 0)
    pages: dict[str, str] = {}
    async for entry in team.log.entries(after=position, types=_STEMS, follow=False):
        count, position = count + 1, entry.position
        pages[_path(entry)] = _page(entry)
    if context := team.state.documents.c4:  # drawn again each time, since a new module map changes it
        diagram = c4.mermaid(context, list(team.state.architecture.modules.values()))
        pages[f"docs/architect/{_STEMS[context.type]}.md"] = f"# C4 diagram\n\n```mermaid\n{diagram}\n```\n"
    ignores = {f"{path.rpartition('/')[0]}/.gitignore": _IGNORE for path in pages}
    problems = [await _write(team, path, text) for path, text in (ignores | pages).items()]
    await team.log.record(projected := ArtifactsProjected(count, position, tuple(filter(None, problems))))
    return projected


async def _write(team: Team, path: str, text: str) -> str:
    body = text.encode(errors="replace")
    mark = f"Written by Brabo, which leaves it alone once edited. {_digest(body)}"
    content = body + (f"\n<!-- {mark} -->\n" if path.endswith(".md") else f"\n# {mark}\n").encode()
    try:
        if (present := await team.read_if_there(team.places.folder, path)) is not None:
            signed = _SIGNED.fullmatch(present)
            if not signed or signed[2].decode() != _digest(signed[1]):
                return f"{path}: Brabo did not write it, or it has been edited."
        if present != content:
            await team.files.write(team.places.folder, path, content)
    except (BraboError, OSError) as error:
        return f"{path}: {error}"
    return ""


def _digest(body: bytes) -> str:
    return hashlib.sha256(body).hexdigest()[:16]


def _path(entry: LogEntry) -> str:
    name = _STEMS[entry.event.type]
    if not isinstance(entry.event, _REPLACED_BY_ITS_NEXT_VERSION):
        name = "-".join(
            filter(None, [name, str(entry.position), slug(f"{getattr(entry.event, 'id', '')} {_title(entry)}")])
        )
    return f"docs/{slug(entry.actor) or 'person'}/{name}.md"


def _title(entry: LogEntry) -> str:
    return next(
        (text for name in ("title", "context", "story", "rule") if (text := getattr(entry.event, name, ""))), ""
    )


def _page(entry: LogEntry) -> str:
    kind, title = (
        _STEMS[entry.event.type].replace("-", " ").capitalize().replace("Rfc", "RFC"),
        _escaped(" ".join(_title(entry).split())),
    )
    fields = {name: value for name, value in to_plain(entry.event).items() if value and name != "title"}
    sections = (f"\n## {_label(name)}\n\n" + "\n".join(_lines(value)) + "\n" for name, value in fields.items())
    return f"# {kind}{title and ': '}{title}\n" + "".join(sections)


def _lines(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping):
        for name, member in value.items():
            if isinstance(member, list | Mapping) and member:
                yield from (f"- {_label(name)}:", *(f"  {line}" for line in _lines(member)))
            elif member:
                yield f"- {_label(name)}: {' '.join(_lines(member))}"
    elif isinstance(value, list):
        for item in value:
            first, *rest = list(_lines(item)) or [""]
            yield from (f"- {first.removeprefix('- ')}", *(f"  {line}" for line in rest))
    else:
        yield from _escaped("Yes" if value is True else str(value)).splitlines()


def _escaped(text: str) -> str:
    """A model's text stays text: no HTML, image, heading or fence."""
    return re.sub(
        r"(?m)<|!(?=\[)|^[ \t]*(?=[#=~`-])", lambda found: "\\" + found[0].strip(), text.replace("\\", "\\\\")
    )


def _label(name: str) -> str:
    return name.replace("_", " ").capitalize()
