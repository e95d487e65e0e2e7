"""Every secret here is generated when the tests run, and opens nothing."""

import random
import string
import subprocess
import sys

import pytest

from brabo_adapters.scanners.secrets import SecretScanner
from brabo_core.errors import InfraError
from brabo_core.ports.scanner import AddedLine, Finding

pytestmark = pytest.mark.anyio

ALNUM = string.ascii_letters + string.digits
HEX = "0123456789abcdef"
NAMED = "Random value under a secret's name"
URL = "Password in a URL"


def noise(length, alphabet=ALNUM):
    return "".join(random.Random(length).choices(alphabet, k=length))


def header(kind):
    return f"-----BEGIN {kind}PRIVATE KEY-----"


async def kinds(*texts, path="app.py"):
    lines = [AddedLine(path, number, text) for number, text in enumerate(texts, 1)]
    return [finding.kind for finding in await SecretScanner().scan(lines)]


@pytest.mark.parametrize(
    ("prefix", "rest", "kind"),
    [
        ("AKIA", noise(16, string.ascii_uppercase + "234567"), "AWS Access Key"),
        ("AccountKey=", noise(86) + "==", "Azure Storage Account access key"),
        ("AIza", noise(35), "Google Credential"),
        ("sk-", noise(48), "OpenAI API Key"),
        ("sk-proj-", noise(156, ALNUM + "-_"), "OpenAI API Key"),
        ("sk-ant-api03-", noise(95, ALNUM + "-_"), "Anthropic API Key"),
        ("sk-or-v1-", noise(64, HEX), "OpenRouter API Key"),
        ("gsk_", noise(52), "Model API Key"),
        ("hf_", noise(34, string.ascii_letters), "Hugging Face Token"),
        ("ghp_", noise(36), "GitHub Token"),
        ("github_pat_", f"{noise(22)}_{noise(59)}", "GitHub Token"),
        ("glpat-", noise(20), "GitLab Token"),
        ("npm_", noise(36), "npm Token"),
        ("xoxb-", f"{noise(12, string.digits)}-{noise(13, string.digits)}-{noise(24)}", "Slack Token"),
        ("https://hooks.slack.com/services/", f"T{noise(8)}/B{noise(9)}/{noise(24)}", "Slack Token"),
        ("sk_live_", noise(99), "Stripe Access Key"),
        ("whsec_", noise(32), "Stripe Secret"),
    ],
    ids=lambda value: value[:8],
)
async def test_a_vendors_format_needs_no_name(prefix, rest, kind):
    assert await kinds(f'connect("{prefix}{rest}")') == [kind]
    assert await kinds(f'connect("{prefix}{"X" * len(rest)}")') == []


@pytest.mark.parametrize("value", [noise(32), noise(40, HEX), noise(43, ALNUM + "+/") + "="], ids=len)
@pytest.mark.parametrize(
    "template",
    [
        'API_KEY = "@"',
        "api_key: str = '@'",
        "const clientSecret = `@`;",
        'token := "@"',
        '  "password": "@",',
        "'db_pass' => '@',",
        "  POSTGRES_PASSWORD: @",
        "export NEXTAUTH_SECRET=@",
        "CACHE_PASSWORD=@",
        "SECRET_KEY_BASE=@",
        "MAILGUN_KEY=@",
        'app.config["SECRET_KEY"] = "@"',
        'os.environ.get("API_TOKEN", "@")',
        'process.env.JWT_SECRET || "@"',
        '{"Authorization": "Bearer @"}',
        "https://api.shop.io/v1?access_token=@&page=2",
    ],
)
async def test_a_random_value_under_a_secrets_name(template, value):
    assert await kinds(template.replace("@", value)) == [NAMED]


@pytest.mark.parametrize(
    ("user", "password", "host"),
    [("app", noise(20), "localhost"), ("", noise(24, HEX), "cache:6379"), ("app", "Summer" + "2031!", "db.shop.io")],
)
async def test_a_password_in_a_url(user, password, host):
    assert await kinds(f"postgres://{user}:{password}@{host}/shop") == [URL]


@pytest.mark.parametrize("kind", ["", "RSA ", "EC ", "OPENSSH ", "ENCRYPTED "])
async def test_a_private_key_is_a_header_with_material(kind):
    assert await kinds(header(kind), noise(64), noise(63)) == ["Private Key"]
    assert await kinds(f'{{"pem": "{header(kind)}\\n{noise(64)}\\n"}}') == ["Private Key"]
    assert await kinds(f'if pem.startswith("{header(kind)}"):', "    return load(pem)") == []


@pytest.mark.parametrize(
    "text",
    [
        'password = "secret123"',
        'password = "SuperSecret123!"',
        'password = "MyS3cur3P@ssw0rd!"',
        'password = "correct-horse-battery-staple"',
        'JWT_SECRET = "test-jwt-signing-key-for-unit-tests-only"',
        'token = "a1b2c3d4e5f6a7b8c9d0"',
        'token = "550e8400-e29b-41d4-a716-446655440000"',
        "token = base64.urlsafe_b64encode(os.urandom(32))",
        "private_key: ed25519.Ed25519PrivateKey,",
        'TOKEN = "https://id.shop.io/v2/oauth2/t0k3n9x"',
        "arn:aws:secretsmanager:us-east-1:*:secret:rds-pw-7Kq2Zx",
        "token = self.oauth2_client.accessToken",
        'token = r"[A-Za-z0-9_-]{20,64}\\.[0-9a-f]+"',
        'STORAGE_KEY = "shoppingCartItemsV2"',
        'PRIVATE_KEY = "/etc/ssl/private/server.pem"',
        "OPENAI_API_KEY=sk-your-api-key-here",
        "API_KEY=<paste the key>",
        "SECRET_KEY=${SECRET_KEY_V2:-k8s}",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        "AWS_ACCESS_KEY_ID=AKIA" + "IOSFODNN7EXAMPLE",
        "postgres://user:password@localhost:5432/app",
        "postgres://postgres:postgres@db.shop.io/app",
        "postgres://app:devpass123@db:5432/app",
        "postgres://app:${DB_PASSWORD_1}@db.shop.io/app",
        f'"integrity": "sha512-{noise(86)}==",',
        f'"registry-auth-token": "sha512-{noise(86)}==",',
        f"itsdangerous==2.2.0 --hash=sha256:{noise(64, HEX)}",
        f"golang.org/x/oauth2 v0.21.0 h1:{noise(43)}=",
        f"uses: actions/checkout@{noise(40, HEX)}",
        f'commit = "{noise(40, HEX)}"',
        f'password = "$2b$12${noise(53)}"',
        f'PUBLIC_KEY = "{noise(44)}"',
        f'"nextPageToken": "{noise(30)}"',
        f'wasm = "{noise(50)}AKIA{noise(16, string.ascii_uppercase)}{noise(60)}"',
    ],
)
async def test_ordinary_code_passes(text):
    assert await kinds(text) == []


async def test_no_file_name_is_exempt():
    for path in (".env.example", "tests/test_app.py", "package-lock.json"):
        assert await kinds(f"API_KEY={noise(32)}", path=path) == [NAMED]


async def test_a_secret_is_found_anywhere_in_a_long_line():
    texts = [f'{" " * offset}"sk-proj-{noise(156)}"{" " * 3000}' for offset in range(0, 5000, 37)]
    assert await kinds(*texts) == ["OpenAI API Key"] * len(texts)


async def test_a_large_commit_is_read_to_the_end():
    lines = [AddedLine("data.txt", number, "x = 1") for number in range(1, 20_000)]
    lines.append(AddedLine("bundle.js", 1, "sk-" * 100_000 + f' token="{noise(32)}"'))
    assert await SecretScanner().scan(lines) == [Finding("bundle.js", 1, NAMED)]


async def test_a_scan_that_cannot_run_is_not_a_pass(monkeypatch):
    monkeypatch.setitem(sys.modules, "brabo_adapters.scanners.credentials", None)
    with pytest.raises(InfraError) as raised:
        await kinds("x = 1")
    assert raised.value.code == "scanner_unavailable"


def test_the_host_process_is_left_alone():
    program = f"""
import asyncio, sys, warnings
from brabo_adapters.scanners.secrets import SecretScanner
from brabo_core.ports.scanner import AddedLine

scanner = SecretScanner()
assert "detect_secrets" not in sys.modules
assert asyncio.run(scanner.scan([AddedLine("a", 1, "ghp_{noise(36)}")]))
from detect_secrets.settings import get_settings
assert get_settings.cache_info().currsize == 0
warnings.warn("still shown")
"""
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    assert "still shown" in done.stderr
