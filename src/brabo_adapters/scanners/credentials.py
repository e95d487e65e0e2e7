"""What a credential looks like: a vendor's format, a private key, a URL's password, a named random value.

The detectors of detect-secrets lend their patterns. Their `analyze_line` is never called, because it reads
process-wide settings and may send what it finds to the vendor.
"""

import re
from collections.abc import Iterator, Sequence

from detect_secrets.plugins.aws import AWSKeyDetector
from detect_secrets.plugins.azure_storage_key import AzureStorageKeyDetector
from detect_secrets.plugins.discord import DiscordBotTokenDetector
from detect_secrets.plugins.github_token import GitHubTokenDetector
from detect_secrets.plugins.gitlab_token import GitLabTokenDetector
from detect_secrets.plugins.mailchimp import MailchimpDetector
from detect_secrets.plugins.private_key import PrivateKeyDetector
from detect_secrets.plugins.pypi_token import PypiTokenDetector
from detect_secrets.plugins.sendgrid import SendGridDetector
from detect_secrets.plugins.slack import SlackDetector
from detect_secrets.plugins.square_oauth import SquareOAuthDetector
from detect_secrets.plugins.stripe import StripeDetector
from detect_secrets.plugins.telegram_token import TelegramBotTokenDetector

from brabo_adapters.scanners.randomness import MIN_BITS, entropy, is_placeholder, looks_random
from brabo_core.ports.scanner import AddedLine, Finding

# A long line is read in overlapping windows, which bounds the time that any pattern can take.
_WINDOW = 2048
_OVERLAP = 512
_LINES_BEFORE_KEY_MATERIAL = 6

_DETECTORS = (
    AWSKeyDetector(),
    AzureStorageKeyDetector(),
    DiscordBotTokenDetector(),
    GitHubTokenDetector(),
    GitLabTokenDetector(),
    MailchimpDetector(),
    PypiTokenDetector(),
    SendGridDetector(),
    SlackDetector(),
    SquareOAuthDetector(),
    StripeDetector(),
    TelegramBotTokenDetector(),
)
_NEWER_FORMATS = {
    "Anthropic API Key": r"sk-ant-[a-z]+\d\d-[\w-]{40,}",
    "OpenRouter API Key": r"sk-or-v\d-[0-9a-f]{64}",
    "OpenAI API Key": r"sk-(?:proj|svcacct|admin)-[\w-]{40,}|sk-[A-Za-z0-9]{48}",
    "Model API Key": r"\b(?:sk-[0-9a-f]{32}\b|gsk_[A-Za-z0-9]{52}|xai-[A-Za-z0-9]{80})",
    "GitHub Token": r"github_pat_\w{82}",
    "Google Credential": r"\b(?:AIza[\w-]{35}|GOCSPX-[\w-]{28})",
    "Hugging Face Token": r"\bhf_[A-Za-z]{34}\b",
    "npm Token": r"\bnpm_[A-Za-z0-9]{36}\b",
    "Slack Token": r"(?:xox[abeprs]|xapp-\d)-(?:[A-Z0-9]+-){1,4}[A-Za-z0-9]{24,}",
    "Stripe Secret": r"(?:whsec|[rs]k_test)_[A-Za-z0-9]{32,}",
}
_FORMATS = (
    *((kind, re.compile(pattern)) for kind, pattern in _NEWER_FORMATS.items()),
    *((detector.secret_type, pattern) for detector in _DETECTORS for pattern in detector.denylist),
)
_LONG_TOKEN = re.compile(r"[\w+/-]{20}")
_BASE64 = re.compile(r"(?=.{0,23}[G-Z])[\w+/-]{24}")

_KEY_HEADER = re.compile(
    "|".join([*(pattern.pattern for pattern in PrivateKeyDetector().denylist), "BEGIN ENCRYPTED PRIVATE KEY"])
)
_KEY_MATERIAL = re.compile(r"[A-Za-z0-9+/]{40,}")

_URL_PASSWORD = re.compile(r"""://[^\s:/@"']*:(?P<password>[^\s/@,"']{8,})@(?P<host>[\w.-]*)""")
_PUBLIC_HOST = re.compile(r"(?!127\.|0\.|.*(?:example|local|\.test$|\.invalid$)).+\..+")
_LETTER_AND_DIGIT = re.compile(r"[A-Za-z]\W?\d|\d\W?[A-Za-z]")

_NAMED_VALUE = re.compile(
    r"""
    (?P<name>
        (?i: secret | pass(?:word|wd|phrase)? | pwd | token | credentials? | auth(?:orization)?
           | (?:api|access|secret|private|signing|encryption|master|auth|account|service|role|app)[_.-]?key )
        | _KEY
    )
    (?i: [_-]? (?:\d|base|prod|production|live|hex|b64) )?
    (?: ["'\]]{0,2} (?: :\ ?\w{1,20}\ ?= | \ {0,40}(?: := | => | [:=] | \|\| | \?\? ) ) | ["'],(?=\ ?["']) )
    \ {0,40} (?: b?["'`] (?:(?:Bearer|Basic|Token)\ )? (?P<quoted>[^\s"'`]{12,}+) ["'`]
               | (?:(?:Bearer|Basic|Token)\ )? (?P<bare>[\w+/~-][\w+/=.~!@#$%^*-]{11,}+) (?![(\[]) )
    """,
    re.VERBOSE,
)
_NOT_SECRET_NAME = re.compile(
    r"(?i)(?:pub|public|publishable|publickey|page|next|cache|idempotency|anon|site)[_.-]?(?:key|token)$"
    r"|[\d*}]:secret$"  # in an ARN, what follows is the secret's name
)
_NOT_SECRET_VALUE = re.compile(
    r"pk_|sha\d+[-:]|0x[0-9a-fA-F]{40}$|\w+://"  # a publishable key, a digest, an address
    r"|[\w.]*25519"  # a key's type, such as Ed25519PrivateKey
    r"|[\w-]+\.eyJzdWIiOiIxMjM0NTY3ODkwIi"  # the sample token of every JWT tutorial
)
_MIN_TOKEN_LENGTH = 16


def find_credentials(lines: Sequence[AddedLine]) -> Iterator[Finding]:
    for index, line in enumerate(lines):
        for start in range(0, len(line.text), _WINDOW - _OVERLAP):
            text = line.text[start : start + _WINDOW]
            kind = _private_key(text, lines, index) or _vendor_format(text) or _url(text) or _named_value(text)
            if kind:
                yield Finding(line.path, line.line, kind)
                break


def _private_key(text: str, lines: Sequence[AddedLine], index: int) -> str | None:
    """A header alone is what code that parses keys contains; a key has material after it."""
    header = _KEY_HEADER.search(text)
    if header is None:
        return None
    following = lines[index + 1 : index + 1 + _LINES_BEFORE_KEY_MATERIAL]
    after = [
        text[header.end() :],
        *(line.text[:_OVERLAP] for line in following if line.path == lines[index].path),
    ]
    found = any(entropy(run) > 4 for run in _KEY_MATERIAL.findall("\n".join(after)))
    return PrivateKeyDetector.secret_type if found else None


def _vendor_format(text: str) -> str | None:
    if _LONG_TOKEN.search(text):  # every format has one, and few lines do
        for kind, pattern in _FORMATS:
            for match in pattern.finditer(text):
                # Inside base64 it is a coincidence. A database's neighbouring columns touch it too, but are short.
                inside = _BASE64.match(text[: match.start()][::-1]) and _BASE64.match(text, match.end())
                if not inside and not is_placeholder(match[0]) and entropy(match[0]) >= MIN_BITS:
                    return kind
    return None


def _url(text: str) -> str | None:
    for password, host in _URL_PASSWORD.findall(text):
        # A person's own choice of password matters once it opens a real server.
        chosen = _PUBLIC_HOST.match(host) and _LETTER_AND_DIGIT.search(password)
        if (chosen and not is_placeholder(password)) or (len(password) >= 12 and looks_random(password)):
            return "Password in a URL"
    return None


def _named_value(text: str) -> str | None:
    for match in _NAMED_VALUE.finditer(text):
        value = match["quoted"] or match["bare"]
        if (
            (len(value) >= _MIN_TOKEN_LENGTH or match["name"].lower().startswith("p"))
            and not _NOT_SECRET_NAME.search(text, max(match.start() - 16, 0), match.end("name"))
            and not _NOT_SECRET_VALUE.match(value)
            and looks_random(value)
        ):
            return "Random value under a secret's name"
    return None
