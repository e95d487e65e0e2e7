"""A worktree on this machine's disk."""

import errno
import os
import secrets
import stat
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from anyio import from_thread, to_thread

from brabo_adapters.files.confined import MAX_DEPTH, Place, is_git, locate, open_folder, quoted
from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS, REPORT_FOLDER
from brabo_core.errors import Refusal
from brabo_core.ports.files import MAX_FILE_BYTES, Found, Match

MAX_LINE_CHARACTERS = 300

_TOOL_CACHES = (
    ".cache", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".hypothesis", ".tox", ".nox", ".gradle",
    ".next", ".nuxt", ".svelte-kit", ".turbo", ".parcel-cache", ".nyc_output", ".terraform",
)  # fmt: skip
_SKIPPED_FOLDERS = frozenset((*DEPENDENCY_FOLDERS, REPORT_FOLDER, *_TOOL_CACHES))


class LocalFiles:
    """Listings follow no symlink and pass over what cannot be read. A skipped folder is listed if named."""

    async def read(self, root: Path, path: str) -> bytes:
        return await to_thread.run_sync(_read, root, path)

    async def write(self, root: Path, path: str, data: bytes) -> None:
        await to_thread.run_sync(_write, root, path, data)

    async def delete(self, root: Path, path: str) -> None:
        await to_thread.run_sync(_delete, root, path)

    async def list(self, root: Path, path: str = ".") -> Sequence[str]:
        return await to_thread.run_sync(_list, root, path)

    async def search(self, root: Path, text: str, path: str = ".", *, limit: int) -> Found:
        return await to_thread.run_sync(_search, root, text, path, limit)


def _read(root: Path, path: str) -> bytes:
    with locate(root, path) as place:
        data = _contents(place.name, place.parent())
    if data is None:
        raise _too_large(path, "Read a part of it with a command such as head or grep.")
    return data


def _contents(name: str, folder: int) -> bytes | None:
    """None past the size limit."""
    # Without O_NONBLOCK, opening a FIFO would wait for a writer.
    descriptor = os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY, dir_fd=folder)
    try:
        status = os.fstat(descriptor)
        _require_regular(status.st_mode)
        return os.read(descriptor, status.st_size) if status.st_size <= MAX_FILE_BYTES else None
    finally:
        os.close(descriptor)


def _require_regular(mode: int) -> None:
    if not stat.S_ISREG(mode):
        raise OSError(errno.EISDIR if stat.S_ISDIR(mode) else errno.ENXIO, "")


def _too_large(path: str, advice: str) -> Refusal:
    return Refusal("file_too_large", f"{quoted(path)} is over the limit of {MAX_FILE_BYTES} bytes. {advice}")


def _write(root: Path, path: str, data: bytes) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise _too_large(path, "Split it, or make it with a command.")
    with locate(root, path) as place:
        if mode := stat.S_IFDIR if path.endswith("/") else place.mode():
            _require_regular(mode)
        folder = place.parent(create=True)
        # Written aside and renamed: a full disk loses nothing, and a hard link's other names are untouched.
        draft = f".brabo-{secrets.token_hex(8)}"
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as file:
                if mode:
                    os.fchmod(descriptor, mode & 0o777)
                file.write(data)
            os.replace(draft, place.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise


def _delete(root: Path, path: str) -> None:
    with locate(root, path, follow_last=False) as place, suppress(FileNotFoundError):
        if stat.S_ISDIR(place.mode()):
            raise OSError(errno.EISDIR, "")
        os.unlink(place.name, dir_fd=place.parent())


def _list(root: Path, path: str) -> list[str]:
    with locate(root, path) as place:
        return [shown for shown, _, _ in _files(place)]


def _search(root: Path, text: str, path: str, limit: int) -> Found:
    wanted = text.casefold()
    matches: list[Match] = []
    total = 0
    with locate(root, path) as place:
        for shown, name, folder in _files(place):
            from_thread.check_cancelled()
            for number, line in _matching_lines(name, folder, wanted):
                total += 1
                if len(matches) < limit:
                    matches.append(Match(shown, number, _clip(line.removesuffix("\r"), wanted)))
    return Found(tuple(matches), total)


def _matching_lines(name: str, folder: int, wanted: str) -> Iterator[tuple[int, str]]:
    try:
        data = _contents(name, folder)
    except OSError:
        return
    if data and b"\0" not in data and wanted in (text := data.decode(errors="replace")).casefold():
        lines = enumerate(text.removesuffix("\n").split("\n"), 1)
        yield from ((number, line) for number, line in lines if wanted in line.casefold())


def _clip(line: str, wanted: str) -> str:
    """The part of a long line around its first match."""
    start = line.casefold().find(wanted) - MAX_LINE_CHARACTERS // 3
    start = max(0, min(start, len(line) - MAX_LINE_CHARACTERS))
    end = start + MAX_LINE_CHARACTERS
    return ("…" if start else "") + line[start:end] + ("…" if end < len(line) else "")


def _files(place: Place) -> Iterator[tuple[str, str, int]]:
    """In order, each file's path from the root, its name, and its folder, open until the next one."""
    if stat.S_ISREG(place.mode()):
        yield _printable("/".join(place.parts)), place.name, place.parent()
    else:
        yield from _files_under(place.name, place.parent(), "".join(f"{part}/" for part in place.parts))


def _files_under(name: str, parent: int, prefix: str) -> Iterator[tuple[str, str, int]]:
    from_thread.check_cancelled()
    folder = open_folder(name, parent)
    try:
        with os.scandir(folder) as entries:
            names = sorted(filter(None, map(_listed_name, entries)))
        for entry in names:
            if not entry.endswith("/"):
                yield _printable(prefix + entry), entry, folder
            elif prefix.count("/") + 1 < MAX_DEPTH:
                with suppress(PermissionError, FileNotFoundError, NotADirectoryError):
                    yield from _files_under(entry[:-1], folder, prefix + entry)
    finally:
        os.close(folder)


def _listed_name(entry: os.DirEntry[str]) -> str | None:
    """A folder's ends in a slash, so that names sort as the whole paths do."""
    if is_git(entry.name):
        return None
    if entry.is_dir(follow_symlinks=False):
        return None if entry.name in _SKIPPED_FOLDERS else f"{entry.name}/"
    return entry.name if entry.is_file(follow_symlinks=False) else None


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="replace")
