"""A command's environment: a short allow-list of the host's, so that no key gets in under any name."""

import os
import re

from brabo_adapters.runners.managers import installed_managers
from brabo_core.ports.runner import Command

CERTIFICATES = frozenset({
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "PIP_CERT",
    "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "NPM_CONFIG_CAFILE", "CARGO_HTTP_CAINFO", "HEX_CACERTS_PATH",
})  # fmt: skip
REGISTRIES = frozenset({
    "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "PIP_FIND_LINKS", "PIP_TRUSTED_HOST", "PIP_DEFAULT_TIMEOUT",
    "UV_DEFAULT_INDEX", "UV_INDEX", "UV_INDEX_URL", "UV_EXTRA_INDEX_URL", "UV_NATIVE_TLS",
    "NPM_CONFIG_REGISTRY", "YARN_REGISTRY", "YARN_NPM_REGISTRY_SERVER", "COREPACK_NPM_REGISTRY",
    "GOPROXY", "GOSUMDB", "HEX_MIRROR",
})  # fmt: skip
_PROXIES = frozenset({"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"})
_ADDRESSES = REGISTRIES | _PROXIES
_PLAIN = CERTIFICATES | {
    "LANG", "LC_ALL", "LC_CTYPE", "TZ", "USER", "LOGNAME", "JAVA_HOME", "GOROOT", "DOTNET_ROOT",
    "PYENV_VERSION", "RBENV_VERSION", "NODENV_VERSION", "GOENV_VERSION", "RUSTUP_TOOLCHAIN",
}  # fmt: skip
_SELECTED_VERSION = re.compile(r"(ASDF|MISE)_\w+_VERSION")
_CREDENTIALS_IN_ADDRESS = re.compile(r"[@?]")
_PORTABLE = _ADDRESSES | {"TZ", "USER", "LOGNAME"}
_ON_THE_HOST = re.compile(r"(^|\s)(/|file:)|(^|\s|//)(localhost\b|127\.|\[::1\])")

_UNATTENDED = {
    "TERM": "dumb",
    "NO_COLOR": "1",
    "PAGER": "cat",
    "GIT_PAGER": "cat",
    "EDITOR": "false",
    "GIT_EDITOR": "true",
    "GIT_TERMINAL_PROMPT": "0",
    "DEBIAN_FRONTEND": "noninteractive",
    "PIP_NO_INPUT": "1",
    "PIP_DISABLE_PIP_VERSION_CHECK": "1",
    "NPM_CONFIG_UPDATE_NOTIFIER": "false",
    "COREPACK_ENABLE_DOWNLOAD_PROMPT": "0",
    "PYTHONUNBUFFERED": "1",  # or a command killed for its timeout would lose what it had printed
}


def host_environment() -> dict[str, str]:
    """What every command gets of this machine. It looks at the disk, so keep the result."""
    env = {name: value for name, value in os.environ.items() if _passes(name.upper(), value)}
    env.update((variable, str(folder)) for variable, folder, _ in installed_managers())
    # A relative entry would let a file in the worktree stand in for any command.
    env["PATH"] = os.pathsep.join(dict.fromkeys(e for e in os.get_exec_path() if e.startswith("/")))
    return _completed(env)


def image_environment() -> dict[str, str]:
    """What still means something in a container, which has its own paths, locales and loopback."""
    env = {
        name: value
        for name, value in os.environ.items()
        if name.upper() in _PORTABLE
        and _passes(name.upper(), value)
        and (name.upper() == "NO_PROXY" or not _ON_THE_HOST.search(value))
    }
    return _completed(env)


def _completed(env: dict[str, str]) -> dict[str, str]:
    env.setdefault("LANG", "C.UTF-8")
    if any(name.upper() in _PROXIES for name in env):
        # A server that the command itself starts is not behind the proxy.
        direct = (env.get("no_proxy") or env.get("NO_PROXY"), "localhost,127.0.0.1")
        env["no_proxy"] = env["NO_PROXY"] = ",".join(filter(None, direct))
    return env | _UNATTENDED


def command_environment(host: dict[str, str], command: Command) -> dict[str, str]:
    return {
        **host,
        "HOME": str(command.home.absolute()),
        "PWD": str(command.folder.absolute()),
        **command.env,
    }


def _passes(name: str, value: str) -> bool:
    if name in _ADDRESSES:
        return not _CREDENTIALS_IN_ADDRESS.search(value)
    return name in _PLAIN or bool(_SELECTED_VERSION.fullmatch(name))
