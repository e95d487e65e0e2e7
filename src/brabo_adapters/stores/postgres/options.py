"""The URL: libpq's own, with a few more names in its query. No error here repeats it, as it may hold a password."""

import re
from contextlib import suppress

from attrs import field, frozen
from psycopg import ProgrammingError
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from brabo_core.errors import Refusal

_DAY = 86_400
_OURS = {  # name: type, least, most
    "lease_seconds": (float, 0.05, _DAY),
    "heartbeat_seconds": (float, 0.01, _DAY),
    "retry_seconds": (float, 0.05, _DAY),
    "pool_size": (int, 1, 1000),
    "concurrency": (int, 1, 100_000),
}
_LIBPQ_DEFAULTS = {"application_name": "brabo", "connect_timeout": "5"}
# With any other @, libpq would take part of a password for a host or a database, and name it in its errors.
_URL = re.compile(r"postgres(ql)?://([^@/?\0]*@)?[^@\0]*")


@frozen
class Options:
    conninfo: str = field(repr=False)
    """What psycopg connects with."""
    lease_seconds: float = 30.0
    """How long a silent process keeps its locks and jobs."""
    heartbeat_seconds: float = field()
    retry_seconds: float = 30.0
    """How long a call waits for a server that is away."""
    pool_size: int = 8
    concurrency: int = 200
    """How many jobs one worker runs at once."""

    @heartbeat_seconds.default
    def _several_in_a_lease(self) -> float:
        return self.lease_seconds / 6


def parse(url: str) -> Options:
    if not _URL.fullmatch(url):
        raise _invalid("must be postgresql://user:password@host/database, with any other @, / or ? percent-encoded")
    address, _, query = url.partition("?")
    ours, theirs = {}, []
    for pair in filter(None, query.split("&")):
        name, _, value = pair.partition("=")
        if name in _OURS:
            ours[name] = _number(name, value)
        else:
            theirs.append(pair)
    options = Options(_conninfo(f"{address}?{'&'.join(theirs)}"), **ours)  # type: ignore[arg-type]
    if options.heartbeat_seconds > options.lease_seconds / 2:
        raise _invalid("needs a heartbeat_seconds of at most half its lease_seconds")
    return options


def _conninfo(url: str) -> str:
    with suppress(ProgrammingError, UnicodeError):
        return make_conninfo("", **{**_LIBPQ_DEFAULTS, **conninfo_to_dict(url)})
    raise _invalid(f"is malformed, or has an option that is neither libpq's nor one of {', '.join(_OURS)}")


def _number(name: str, text: str) -> float:
    kind, least, most = _OURS[name]
    with suppress(ValueError):
        if least <= (number := kind(text)) <= most:
            return float(number) if kind is float else int(number)
    raise _invalid(f"needs a {name} from {least} to {most}")


def _invalid(problem: str) -> Refusal:
    return Refusal("invalid_store_url", f"The PostgreSQL URL {problem}.")
