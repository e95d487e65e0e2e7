"""What PostgreSQL reports: whether it may pass, and the port's name for it."""

import psycopg

from brabo_core.ports.store import StoreError

_READ_ONLY = "store_read_only", "cannot be written; use the primary server, and a role with the right to write"
_CORRUPT = "store_corrupt", "is damaged; restore a backup"
_UNAVAILABLE = "store_unavailable", "cannot be used"
_BY_STATE: dict[str | None, tuple[str, str]] = {
    "53100": ("store_full", "has no room left; free some disk space"),
    "25006": _READ_ONLY,
    "42501": _READ_ONLY,
    "XX001": _CORRUPT,
    "XX002": _CORRUPT,
}
# A lost connection, a deadlock, a shutdown, too many connections, a transaction that was left idle.
_PASSING_STATES = ("08", "40", "57P", "53300", "25P03")
# A failure to connect has no state. In another language than English these are retried too, and only named later.
_REFUSALS = ("authentication failed", "no password supplied", "does not exist", "pg_hba.conf", "permission denied")


def may_pass(error: psycopg.Error) -> bool:
    if error.sqlstate:
        return error.sqlstate.startswith(_PASSING_STATES)
    return isinstance(error, psycopg.OperationalError) and not any(words in str(error) for words in _REFUSALS)


def store_error(error: psycopg.Error) -> StoreError:
    """Raise it with no cause: psycopg's error holds the connection, and so the password."""
    code, problem = _BY_STATE.get(error.sqlstate, _UNAVAILABLE)
    detail = error.diag.message_primary or str(error).partition("\n")[0]
    return StoreError(code, f"The PostgreSQL store {problem} ({detail}).")
