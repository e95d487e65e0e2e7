"""What a sandbox with no image sees of the host: the system, the toolchains on `PATH`, and no secret.

Nothing is shown unless it is named here or leads from the person's `PATH`.
"""

import os
import re
import stat
from collections.abc import Collection, Iterable
from contextlib import suppress
from pathlib import Path

from brabo_adapters.brokers.mounts import Access, Route, trace, within
from brabo_adapters.runners.environment import CERTIFICATES, REGISTRIES, host_environment
from brabo_adapters.runners.managers import installed_managers

_SYSTEM = ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32", "nix/store", "sys/devices/system/cpu")
_ETC = (
    "passwd", "group", "nsswitch.conf", "hosts", "resolv.conf", "services", "protocols", "localtime",
    "os-release", "mime.types", "alternatives", "ld.so.cache", "ld-musl-*", "fonts",
    "ssl/certs", "ssl/cert.pem", "ssl/ca-bundle.pem", "ssl/openssl.cnf", "ca-certificates/extracted",
    "pki/ca-trust", "pki/java", "pki/tls/certs", "pki/tls/cert.pem", "pki/tls/openssl.cnf", "crypto-policies",
    "python3.*", "java*", "maven", "php*", "R", "mono", "clang", "chromium.d",
    "pip.conf", "xdg/pip/pip.conf", "npmrc",
)  # fmt: skip
_NOT_SYSTEM = ("/usr/src", "/usr/local/src")
"""Where images keep their application."""
_SHARED_IN_HOME = (".local/share", ".local/state", ".config", ".cache", ".cargo")
_VERSION_FILES = (".python-version", ".ruby-version", ".node-version", ".tool-versions")

_INSTALLATION_MARKS = (
    "pyvenv.cfg", "conda-meta", "lib/python3*/os.py", "lib/node_modules", "lib/ruby", "lib/gcc", "lib/clang",
    "lib/erlang", "lib/elixir", "lib/*.jar", "pkg/tool", "host/fxr", "Cellar",
)  # fmt: skip
_INSTALLATION_SETTINGS = ("pip.conf", "etc/npmrc", ".condarc", "condarc", "conf/settings.xml")
_INSTALLATION_SECRETS = (".env", "conda-meta/state", "etc/conda/activate.d", "envs", "pkgs", "var")
"""Saved variables, other environments, download addresses and servers' data."""

_SETTINGS_NAMES = frozenset({"pip.conf", "npmrc", ".condarc", "condarc", "settings.xml", "config.toml"})
_COMMENT = re.compile(r"<!--.*?-->", re.DOTALL)
_CREDENTIALS = re.compile(
    r"://\S*[@?]|/t/|_auth|token|passw|passphrase|secret|<httpHeaders|^\s*\[*(key|env)\b",
    re.IGNORECASE | re.MULTILINE,
)
_FILE_IN_SETTINGS = re.compile(r"^\s*(?:cert|cafile|constraint)\s*[=:]\s*(/.*?)\s*$", re.MULTILINE)


class HostView:
    """Looks at the disk when it is built. Nothing in `hidden` is shown, read or followed."""

    def __init__(self, hidden: Collection[Path]) -> None:
        self.env = host_environment()
        self.access: dict[Path, Access] = {}
        self.links: dict[Path, str] = {}
        self._hidden = [Path(os.path.realpath(folder)) for folder in hidden]
        self._home = Path.home().resolve()
        self._too_wide = {self._home, Path("/tmp"), Path("/run"), Path("/etc/ssl"), Path("/var/tmp")}
        self._too_wide.update(self._home / name for name in _SHARED_IN_HOME)
        self._searched: set[Path] = set()
        self._examined: set[Path] = set()

        self._show_system()
        self._show_toolchains()
        for name, value in self.env.items():
            if name.upper() in CERTIFICATES:
                self._show_all(map(Path, value.split(os.pathsep)))
            elif name.upper() in REGISTRIES:
                self._show_all(Path(address.removeprefix("file://")) for address in value.split())
        for folder in (self._home, *map(Path, _NOT_SYSTEM), *self._hidden):
            self.access[folder] = Access.HIDDEN

    def draws_on(self, folder: Path) -> bool:
        """Whether whoever writes in `folder` could have had a say in what is shown."""
        shown = (path for path, access in self.access.items() if access is Access.READ)
        return any(within(path, folder) for path in (*shown, *self.links))

    def _show_system(self) -> None:
        for route in filter(None, (self._route(Path("/", name)) for name in _SYSTEM)):
            self._add(route)
        self._show_all(path for pattern in _ETC for path in Path("/etc").glob(pattern))
        shown = [path for path in self.access if within(path, Path("/etc"))]
        for folder in (*shown, Path("/usr/etc"), Path("/usr/local/etc")):
            self._hide_secrets_under(folder)

    def _hide_secrets_under(self, path: Path) -> None:
        """Root owns these files, and so could read them even with no capability."""
        with suppress(OSError):
            mode = path.lstat().st_mode
            if not mode & stat.S_IROTH:
                self.access[path] = Access.HIDDEN
            elif stat.S_ISDIR(mode):
                with os.scandir(path) as entries:
                    for name in [entry.name for entry in entries if not entry.is_symlink()]:
                        self._hide_secrets_under(path / name)
            elif path.name in _SETTINGS_NAMES:
                self._show(path)

    def _show_toolchains(self) -> None:
        for _, folder, parts in installed_managers():
            self._show_all(parts)
            for installation in (*folder.glob("versions/*"), *folder.glob("installs/*/*")):
                self._show_all(installation / name for name in _INSTALLATION_SETTINGS)
        self._show_all(self._home / name for name in _VERSION_FILES)
        for name in ("JAVA_HOME", "GOROOT", "DOTNET_ROOT"):
            if name in self.env:
                self._show_programs(Path(self.env[name], "bin"))
        entries = [entry for entry in self.env["PATH"].split(os.pathsep) if self._show_programs(Path(entry))]
        self.env["PATH"] = os.pathsep.join(entries) or os.defpath

    def _show_programs(self, folder: Path) -> bool:
        """Show a folder of programs, the installation that it belongs to, and what its symlinks lead to."""
        real = self._show(folder)
        if real is None or real in self._searched:
            return real is not None
        self._searched.add(real)
        self._show_installation_of(real)
        if not within(real, Path("/usr")) or within(real, Path("/usr/local")):
            with suppress(OSError):
                for link in filter(Path.is_symlink, real.iterdir()):
                    self._show_program(link)
        return True

    def _show_program(self, link: Path) -> None:
        with suppress(OSError):
            if link.is_file() and link.stat().st_mode & 0o111 and (real := self._show(link)):
                self._show_installation_of(real.parent)

    def _show_installation_of(self, path: Path) -> None:
        for folder in (path, *path.parents):
            if folder in self._examined or within(folder, Path("/usr")) or self._is_personal(folder):
                return
            self._examined.add(folder)
            if any(next(folder.glob(mark), None) for mark in _INSTALLATION_MARKS):
                self._show_installation(folder)
                return

    def _show_installation(self, folder: Path) -> None:
        self._show(folder)
        self._show_all(folder / name for name in _INSTALLATION_SETTINGS)
        for name in _INSTALLATION_SECRETS:
            if (route := self._route(folder / name)) and not route.links:
                self.access.setdefault(route.real, Access.HIDDEN)
        self._show_programs(folder / "bin")

    def _show_all(self, paths: Iterable[Path]) -> None:
        for path in paths:
            self._show(path)

    def _show(self, path: Path) -> Path | None:
        """Where it really is, or None if it is missing or must not be shown."""
        route = self._route(path)
        if route is None or self._is_personal(route.real):
            return None
        if not (route.real.is_dir() or route.real.is_file()):
            return None
        self._add(route)
        if path.name in _SETTINGS_NAMES and route.real.is_file():
            settings = route.real.read_text(errors="replace")
            if _CREDENTIALS.search(_COMMENT.sub("", settings)):
                self.access[route.real] = Access.HIDDEN
                return None
            self._show_all(map(Path, _FILE_IN_SETTINGS.findall(settings)))
        return route.real

    def _add(self, route: Route) -> None:
        self.links.update(route.links)
        self.access[route.real] = Access.READ

    def _route(self, path: Path) -> Route | None:
        if not path.is_absolute() or not os.access(path, os.R_OK):
            return None
        route = trace(path)
        return None if route.crosses(self._hidden) else route

    def _is_personal(self, folder: Path) -> bool:
        """A repository, or a folder that holds much more than a toolchain."""
        return os.access(folder / ".git", os.F_OK) or any(within(wide, folder) for wide in self._too_wide)
