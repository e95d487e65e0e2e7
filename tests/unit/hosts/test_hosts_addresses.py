"""Nothing here sends a request."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from brabo_adapters.contracts.repository import commit_as_person, git
from brabo_adapters.hosts import address, signature
from brabo_adapters.hosts.gitea import Gitea
from brabo_adapters.hosts.github import GitHub
from brabo_adapters.hosts.gitlab import GitLab
from brabo_core.errors import Refusal
from brabo_core.ports.git import Remote
from brabo_core.ports.repository import RepositoryPaths

pytestmark = pytest.mark.anyio
quick = settings(max_examples=300, derandomize=True, deadline=None, database=None)


@pytest.fixture(autouse=True)
def no_requests(monkeypatch):
    monkeypatch.setattr("brabo_adapters.hosts.api.Api._send", lambda *_: pytest.fail("A request was made."))


async def api_of(adapter, folder, url="", origin=""):
    if origin:
        commit_as_person(folder, {"a": "a"})
        git(folder, "remote", "add", "origin", origin)
    return (await adapter(RepositoryPaths(folder, folder / "b", folder / "w"), Remote(url, "unused"))._site()).url


@pytest.mark.parametrize(
    ("adapter", "url", "api"),
    [
        (GitHub, "https://GitHub.com/acme/app.git/", "https://api.github.com/repos/acme/app"),
        (GitHub, "https://acme.ghe.com/acme/app", "https://api.acme.ghe.com/repos/acme/app"),
        (GitHub, "https://git.example:8443/acme/app", "https://git.example:8443/api/v3/repos/acme/app"),
        (GitLab, "https://gitlab.com/acme/tools/app", "https://gitlab.com/api/v4/projects/acme%2Ftools%2Fapp"),
        (GitLab, "git@git.example:acme/app.git", "https://git.example/api/v4/projects/acme%2Fapp"),
        (Gitea, "http://[::1]:3000/a/b/acme/.app", "http://[::1]:3000/a/b/api/v1/repos/acme/.app"),
    ],
)
async def test_the_api_is_found_from_the_address(adapter, url, api, tmp_path):
    assert await api_of(adapter, tmp_path, url) == api


@pytest.mark.parametrize(
    "origin",
    [
        "git@github.com:acme/app.git",
        "ssh://git@ssh.github.com:443/acme/app.git",
        "https://me:secret@github.com/acme/app",
        "http://www.github.com/acme/app",
    ],
)
async def test_the_origin_stands_in_for_an_address(origin, tmp_path):
    assert await api_of(GitHub, tmp_path, origin=origin) == "https://api.github.com/repos/acme/app"


@pytest.mark.parametrize(
    ("adapter", "url", "origin", "code"),
    [
        (GitHub, "", "", "missing_remote"),
        (GitHub, "", "/srv/git/app.git", "missing_remote"),
        (GitHub, "", "https://github.com.example/acme/app", "unconfirmed_remote"),
        (GitHub, "", "https://github.com:secret@git.example/acme/app", "unconfirmed_remote"),
        (GitHub, "", "https://github.com:8443/acme/app", "unconfirmed_remote"),
        (GitLab, "", "git@github.com:acme/app.git", "unconfirmed_remote"),
        (Gitea, "", "https://git.example/acme/app", "unconfirmed_remote"),
        (Gitea, "http://git.example/acme/app", "", "invalid_remote"),
        (Gitea, "https://me:secret@git.example/acme/app", "", "invalid_remote"),
        (Gitea, "https://git.example/acme/app?token=secret", "", "invalid_remote"),
        (Gitea, "https://git.example/acme/../app", "", "invalid_remote"),
        (Gitea, "https://git.example/app", "", "invalid_remote"),
        (Gitea, "https://git.example:secret/acme/app", "", "invalid_remote"),
        (Gitea, "file:///srv/acme/app", "", "invalid_remote"),
    ],
)
async def test_a_doubtful_address_gets_no_token(adapter, url, origin, code, tmp_path):
    with pytest.raises(Refusal) as caught:
        await api_of(adapter, tmp_path, url, origin)
    assert caught.value.code == code
    assert "secret" not in caught.value.message


@quick
@given(st.lists(st.sampled_from(["https://", "ssh://", "github.com", "a", "/", "/a/b", *":@.#?\\[]%- "])).map("".join))
def test_an_origin_only_ever_leads_to_the_vendor(origin):
    try:
        found = address.of_origin(origin, GitHub.dialect.public_hosts)
    except Refusal:
        return
    assert re.fullmatch(r"https://github\.com(/[\w.-]+){2,}", str(found))


@quick
@given(st.text("a /\\@\n\r`\u2060"))
def test_signed_text_is_inert_and_reads_back(text):
    posted = signature.signed("qa[bot]", text)
    assert not re.search(r"(?m)^\s*/|(?<!\w)@\w", posted)
    assert signature.unsigned("person", posted) == ("qa[bot]", text)


def test_long_or_odd_text_fits_every_host():
    posted = signature.signed("a`\nb", "\0\udcff" + "x" * 100_000 + "/merge".ljust(signature.MAX_TEXT // 2))
    assert len(posted.encode()) < 65_536 and "\n/merge" not in posted
    assert signature.unsigned("person", posted)[0] == "a b"
    assert len(signature.title_of("word\n" * 100)) <= 255
