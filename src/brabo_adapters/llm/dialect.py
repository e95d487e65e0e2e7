"""What a wire format gives the provider."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from attrs import frozen

from brabo_adapters.llm.http import Http
from brabo_adapters.llm.reading import ReplyReader
from brabo_adapters.llm.writing import Json, RequestWriter
from brabo_core.ports.llm import ChatSetup, ModelInfo

HOOKS = {
    "list_models": "catalogue",
    "prompt_cache": "cache_marks",
    "sticky_session": "session_fields",
    "reasoning_control": "reasoning_fields",
    "reconcile_cost": "fetch_cost",
}
"""The hook that each capability needs. A hook whose capability is not declared is never called."""


def bearer(key: str) -> Mapping[str, str]:
    return {"authorization": f"Bearer {key}"}


@frozen(kw_only=True)
class Dialect:
    chat_path: str
    from_root: bool = False
    """Paths start at the server's root, so a `/v1` that ends the base URL is left out."""
    writer: type[RequestWriter]
    reader: type[ReplyReader]
    authorise: Callable[[str], Mapping[str, str]] = bearer
    url_from: Callable[[Mapping[str, str]], str | None] = lambda environ: None
    """The base URL that the vendor's own variables give, used when ours is not set."""
    key_path: str | None = None
    """A GET that needs the key, for a vendor whose catalogue does not."""
    known: Callable[[str, Mapping[str, str]], ModelInfo] = lambda model, environ: ModelInfo(model)
    """What is known of a model with no request."""
    look_up: Callable[[Http, ModelInfo], Awaitable[ModelInfo]] | None = None
    """Complete what is known by asking the server."""
    runs_itself: Callable[[str], bool] = lambda model: False
    """The server does not pass this model's calls on, so they are free when the server is on this machine."""

    catalogue: Callable[[Http], Awaitable[list[ModelInfo]]] | None = None
    cache_marks: Callable[[str], int] | None = None
    """How many of the latest inputs carry a cache mark for this model. With any, the instructions do too."""
    session_fields: Callable[[str], Json] | None = None
    reasoning_fields: Callable[[ChatSetup, ModelInfo], Json] | None = None
    fetch_cost: Callable[[Http, str], Awaitable[int | None]] | None = None


async def every_page(http: Http, path: str, cursor: str, **query: str) -> list[Any]:
    """The entries of a list that is paged by `has_more`, where `cursor` names the last id seen."""
    entries: dict[str, Any] = {}
    while True:
        page = await http.json(path, query)
        listed = page if isinstance(page, list) else page["data"] or []
        before = len(entries)
        entries.update((entry["id"], entry) for entry in listed)
        if isinstance(page, list) or not page.get("has_more") or len(entries) == before:
            return list(entries.values())
        query[cursor] = page.get("last_id") or listed[-1]["id"]
