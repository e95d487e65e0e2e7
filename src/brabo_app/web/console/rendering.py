"""Templates, and the files that the pages load."""

import functools
import hashlib
import zlib
from collections import Counter
from datetime import UTC, datetime
from importlib import resources
from typing import Any

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response

from brabo_app.web.console import chart, markdown, module_map
from brabo_app.web.problems import Problem
from brabo_core.models.cost import format_usd
from brabo_core.text import revealed

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
_MEDIA_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}


@functools.cache
def _files() -> dict[str, bytes]:
    return {file.name: file.read_bytes() for file in (resources.files(__package__) / "static").iterdir()}


@functools.cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    environment.filters |= {
        "markdown": markdown.render,
        "tally": lambda names: Counter(names).items(),
        "usd": format_usd,
        "instant": lambda at: datetime.fromtimestamp(at, UTC).isoformat(timespec="seconds"),
        "colour": lambda name: zlib.crc32(name.encode(errors="replace")) % (chart.COLOURS - 1),
    }
    environment.tests["problem"] = lambda value: isinstance(value, Problem)
    version = hashlib.sha256(b"".join(content for _, content in sorted(_files().items()))).hexdigest()[:12]
    environment.globals |= {"chart": chart.chart, "module_map": module_map, "version": version}
    return environment


def html(template: str, values: dict[str, Any], status: int = 200) -> Response:
    text = _environment().get_template(f"{template}.html").render(values)
    return HTMLResponse(revealed(text), status, {"content-security-policy": POLICY})


async def static(request: Request) -> Response:
    """The package's own files, which hold nothing of a project. Their address changes when they do."""
    if (name := request.path_params["name"]) not in _files():
        raise HTTPException(404)
    headers = {"cache-control": "max-age=31536000, immutable", "content-security-policy": POLICY}
    return Response(_files()[name], 200, headers, _MEDIA_TYPES[name.rpartition(".")[2]])
