"""What SQLite and the file system report, as the port's named errors."""

import errno
import sqlite3
from pathlib import Path

from brabo_core.ports.store import StoreError

_FULL = "store_full", "has no room left; free some disk space"
_READ_ONLY = "store_read_only", "cannot be written; check the permissions of the file and its folder"
_CORRUPT = "store_corrupt", "is damaged or is not a database; restore a backup or choose another file"
_UNAVAILABLE = "store_unavailable", "cannot be used"

_BY_ERRNO: dict[int | None, tuple[str, str]] = {
    errno.ENOSPC: _FULL,
    errno.EDQUOT: _FULL,
    errno.EROFS: _READ_ONLY,
    errno.EACCES: _READ_ONLY,
}
_BY_RESULT_CODE = {
    sqlite3.SQLITE_FULL: _FULL,
    sqlite3.SQLITE_READONLY: _READ_ONLY,
    sqlite3.SQLITE_CORRUPT: _CORRUPT,
    sqlite3.SQLITE_NOTADB: _CORRUPT,
}


def result_code(error: sqlite3.Error) -> int:
    """The primary code: the low byte of the extended one. Errors of the Python module have none."""
    return getattr(error, "sqlite_errorcode", 0) & 0xFF


def store_error(path: Path, error: sqlite3.Error | OSError) -> StoreError:
    if isinstance(error, OSError):
        code, problem = _BY_ERRNO.get(error.errno, _UNAVAILABLE)
    else:
        code, problem = _BY_RESULT_CODE.get(result_code(error), _UNAVAILABLE)
    named = StoreError(code, f"The store {path} {problem} ({error}).")
    named.__cause__ = error
    return named
