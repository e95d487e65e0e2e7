"""A one-way copy of the project's folder, to a place that the runner's person granted."""

import errno
import os
import secrets
import shutil
import stat
from collections import Counter
from pathlib import Path

from anyio import from_thread
from attrs import frozen

from brabo_adapters.files.confined import Place, is_git, locate, quoted
from brabo_adapters.git.bare import Bare
from brabo_adapters.git.folder import Folder
from brabo_adapters.git.process import in_thread
from brabo_adapters.remote.grounds import Grounds, overlap
from brabo_core.errors import BraboError, Refusal
from brabo_core.ports.remote import Mirrored


@frozen
class LocalMirror:
    _grounds: Grounds
    _granted: Path
    _asked: str = ""
    """What the host named in its welcome: the granted folder, or one inside it."""

    def destination(self) -> Path:
        """Worked out for each copy, since a symlink on the way may have changed."""
        granted = self._granted.resolve()
        wanted = Path(os.path.realpath(granted / self._asked)) if self._asked.isprintable() else None
        if not wanted or not wanted.is_relative_to(granted) or any(map(is_git, wanted.parts)):
            raise Refusal("mirror_refused", f"{quoted(self._asked)} is not granted; the mirror must be in {granted}.")
        for taken in (self._grounds.folder, *self._grounds.own):
            if overlap(wanted, taken):
                raise Refusal("mirror_refused", f"The mirror {wanted} overlaps {taken}; choose a folder apart from it.")
        return wanted

    async def copy(self) -> Mirrored:
        return await in_thread(self._copy)

    def _copy(self) -> Mirrored:
        destination, source = self.destination(), self._grounds.folder
        git = Folder(source, Bare(self._grounds.repository.bare)).reader.with_settings({"core.fsmonitor": ""})
        paths = git.with_options("--git-dir=.git").entries("ls-files", "-z", "-co", "--exclude-standard")
        destination.mkdir(parents=True, exist_ok=True)
        outcomes, refused = Counter[str](), []
        for path in dict.fromkeys(paths):
            from_thread.check_cancelled()
            try:
                outcomes[_mirror(source, destination, path)] += 1
            except BraboError as error:
                refused.append(error.message)
        counts = (outcomes["copied"], outcomes["unchanged"], outcomes["skipped"])
        return Mirrored(str(destination), *counts, tuple(refused))


def _mirror(source: Path, destination: Path, path: str) -> str:
    with locate(source, path, follow_last=False) as original:
        if not (mode := original.mode()):
            return "deleted"
        if not stat.S_ISREG(mode):
            return "skipped"
        with locate(destination, path) as copy:
            if copy.mode() and _stamp(_status(copy)) == _stamp(_status(original)):
                return "unchanged"
            _replace(original, copy)
    return "copied"


def _status(place: Place) -> os.stat_result:
    return os.lstat(place.name, dir_fd=place.parent())


def _stamp(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_mtime_ns, stat.S_IFMT(status.st_mode), status.st_mode & 0o777


def _replace(original: Place, copy: Place) -> None:
    """Written aside and renamed, so that a reader of the mirror never sees half a file."""
    if stat.S_ISDIR(copy.mode()):
        raise OSError(errno.EISDIR, "")
    folder, draft = copy.parent(create=True), f".brabo-{secrets.token_hex(8)}"
    with os.fdopen(os.open(original.name, os.O_RDONLY | os.O_NOFOLLOW, dir_fd=original.parent()), "rb") as reader:
        status = os.fstat(reader.fileno())
        descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600, dir_fd=folder)
        try:
            with os.fdopen(descriptor, "wb") as writer:
                shutil.copyfileobj(reader, writer)
                writer.flush()
                os.fchmod(descriptor, status.st_mode & 0o777)
                os.utime(descriptor, ns=(status.st_atime_ns, status.st_mtime_ns))
            os.replace(draft, copy.name, src_dir_fd=folder, dst_dir_fd=folder)
        except OSError:
            os.unlink(draft, dir_fd=folder)
            raise
