"""Version managers whose shims look under `HOME`, which for a command is not the person's."""

import os
from collections.abc import Iterator
from pathlib import Path

from attrs import frozen


@frozen
class Manager:
    variable: str
    default: str
    """Its folder, relative to the person's home, when the variable is not set."""
    parts: tuple[str, ...]
    """Patterns for what its tools need in order to run. The rest of the folder may hold credentials."""


_SHIMMED = ("bin", "libexec", "shims", "plugins", "versions", "version", "*env.d")

MANAGERS = (
    Manager("PYENV_ROOT", ".pyenv", _SHIMMED),
    Manager("RBENV_ROOT", ".rbenv", _SHIMMED),
    Manager("NODENV_ROOT", ".nodenv", _SHIMMED),
    Manager("GOENV_ROOT", ".goenv", _SHIMMED),
    Manager("ASDF_DATA_DIR", ".asdf", ("bin", "lib", "shims", "plugins", "installs")),
    Manager("MISE_DATA_DIR", ".local/share/mise", ("shims", "plugins", "installs")),
    Manager("MISE_CONFIG_DIR", ".config/mise", ("config.toml",)),
    Manager("VOLTA_HOME", ".volta", ("bin", "tools", "layout.v*")),
    Manager("RUSTUP_HOME", ".rustup", ("toolchains", "settings.toml", "update-hashes", "downloads", "tmp")),
    Manager("PYTHONUSERBASE", ".local", ("lib/python*",)),
)


def installed_managers() -> Iterator[tuple[str, Path, list[Path]]]:
    """The variable, the folder and the parts of each manager that this machine has."""
    home = Path.home()
    for manager in MANAGERS:
        folder = home / (os.environ.get(manager.variable) or manager.default)
        if os.access(folder, os.R_OK | os.X_OK) and (
            parts := [part for pattern in manager.parts for part in folder.glob(pattern)]
        ):
            yield manager.variable, folder, parts
