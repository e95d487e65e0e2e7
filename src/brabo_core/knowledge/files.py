"""Which of a repository's files are searched, and as what text."""

import codecs
import re
from collections.abc import Collection

from brabo_core.delivery.dependencies import DEPENDENCY_FOLDERS

LEFT_OUT = "[A line that looks like a secret is left out.]"
_SECRET_FILE = re.compile(
    r"""(?:^|/)(?:
        \.env(?!\.(?:example|sample|template)$)[^/]* | [^/]*\.env | id_(?:rsa|dsa|ecdsa|ed25519)[^/]* | kubeconfig
      | [._](?:npmrc|pypirc|netrc|pgpass|htpasswd|git-credentials|dockercfg|s3cfg|boto|my\.cnf|dev\.vars|vault-token)
      | [^/]*\.(?:pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|ovpn|kubeconfig|tfstate|tfvars(?:\.json)?)
      | (?:[^/]*[._-])?(?:secrets?|credentials?|passwords|service[_-]?account)
        (?:(?:[._-][^/]*)?\.(?:json|ya?ml|toml|ini|cfg|conf|txt|properties|xml|csv))?
      | \.?secrets/(?:.*/)?[^/.]*(?:\.(?:json|ya?ml|toml|txt))?
      | \.(?:ssh|aws|gnupg|kube)/.* | \.docker/config\.json
    )(?:\.(?:bak|backup|old|orig)|~)?\Z""",
    re.IGNORECASE | re.VERBOSE | re.DOTALL,
)
_PRIVATE_KEY = re.compile(r"PRIVATE KEY(?: BLOCK)?-----|PuTTY-User-Key-File-|AGE-SECRET-KEY-1")
_GENERATED = re.compile(r"(?:\.lock|-lock\.(?:json|yaml)|go\.sum|\.min\.(?:js|css)|\.map|\.svg)$")


def is_searchable(path: str) -> bool:
    """Ignored files are in no commit, so they never come here."""
    installed = not set(path.split("/")[:-1]).isdisjoint(DEPENDENCY_FOLDERS)
    return not (installed or _SECRET_FILE.search(path) or _GENERATED.search(path))


def text_of(content: bytes) -> str:
    """Empty for a binary file, and for one that holds a private key under any name."""
    text = _decoded(content)
    return "" if "\0" in text[:8192] or _PRIVATE_KEY.search(text) else text


def without_lines(text: str, numbers: Collection[int]) -> str:
    """The others keep their numbers."""
    return "\n".join(LEFT_OUT if number in numbers else line for number, line in enumerate(text.split("\n"), 1))


def _decoded(content: bytes) -> str:
    if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return content.decode("utf-16", "replace")
    text = content.decode("utf-8-sig", "replace")
    # With no sound UTF-8 beyond ASCII in it, it is from the days before.
    legacy = "\ufffd" in text and text.replace("\ufffd", "").isascii()
    return content.decode("cp1252", "replace") if legacy and "\ufffd".encode() not in content else text
