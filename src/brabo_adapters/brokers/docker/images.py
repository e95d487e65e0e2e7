"""Images, pulled when they are missing."""

import json
import re

import anyio

from brabo_adapters.brokers.docker.engine import Engine, Json, one_line
from brabo_core.errors import InfraError, Refusal
from brabo_core.text import shorten

_REFERENCE = re.compile(r"(?!.*\.\.)\w[\w.:/@-]{0,511}", re.ASCII)
_STALLED_SECONDS = 120.0
_PULL_SECONDS = 3600.0


async def ensure_image(engine: Engine, reference: str) -> Json:
    """The image's own settings: its user, volumes and ports."""
    if not _REFERENCE.fullmatch(reference):
        raise Refusal("invalid_image", f"{shorten(reference, 80)!r} does not name an image, as python:3.12-slim does.")
    path = f"/images/{reference}/json"
    if (image := await engine.call("GET", path, unless=[404])) is None:
        if failure := await _pull(engine, reference):
            fix = "Check its name; if it is private, fetch it with `docker pull` first."
            raise InfraError("image_unavailable", f"The image {reference} could not be pulled ({failure}). {fix}")
        image = await engine.call("GET", path)
    return image.get("Config") or {}


async def _pull(engine: Engine, reference: str) -> str | None:
    """Why it failed, if it did."""
    # With neither tag nor digest, Docker would pull every tag.
    query = {"fromImage": reference if ":" in reference.rpartition("/")[2] else f"{reference}:latest"}
    with anyio.move_on_after(_PULL_SECONDS):
        try:
            async with engine.stream("POST", "/images/create", query=query, seconds=_STALLED_SECONDS) as response:
                async for line in response.aiter_lines():
                    if line and (failure := _failure(json.loads(line))):
                        return failure
        except (InfraError, ValueError) as error:
            return one_line(str(error))
        return None
    return f"it took over {_PULL_SECONDS:g} s"


def _failure(progress: Json) -> str | None:
    """A pull that fails halfway has already answered 200."""
    reason = (progress.get("errorDetail") or {}).get("message") or progress.get("error")
    return one_line(reason) if reason else None
