"""Tokens, rate limits and failing servers."""

import socket
import subprocess
import traceback
from base64 import b64encode

import pytest
from support.git import Project, refused
from support.hosts.fixtures import on, published
from support.hosts.github import FakeGitHub
from support.hosts.gitlab import FakeGitLab

from brabo_adapters.hosts import api
from brabo_core.errors import InfraError
from brabo_core.ports.git import Comment, Remote

pytestmark = pytest.mark.anyio

NOON = {"Date": "Thu, 01 Jan 2026 12:00:00 GMT"}
NOON_SECONDS = 1767268800


async def fails(code, call):
    with pytest.raises(InfraError) as caught:
        await call
    assert caught.value.code == code
    assert "\n" not in caught.value.message
    return "".join(traceback.format_exception(caught.value))


@pytest.fixture
async def project(forge, tmp_path):
    return await published(forge, tmp_path)


async def test_a_wrong_token_or_name_is_named(hosted, tmp_path):
    paths = (await Project.adopting(tmp_path)).paths
    remotes = {
        "git_host_auth": Remote(hosted.url, "a-wrong-token"),
        "git_host_not_found": Remote(f"{hosted.url}-missing", hosted.token),
    }
    for code, remote in remotes.items():
        host = hosted.adapter(paths, remote)
        for call in (host.check(), host.follow_trunk(), host.get(1), host.list()):
            assert remote.token not in await fails(code, call)


async def test_a_token_that_only_reads_fails_the_check(forge, project):
    forge.may_push = False
    await fails("git_host_auth", project.host.check())
    await fails("git_host_auth", project.propose({"a.txt": "a\n"}))


async def test_gitea_is_checked_for_scopes_and_settings(gitea, tmp_path):
    hosted, paths = gitea.create(), Project(tmp_path).paths
    await fails("git_host_auth", hosted.adapter(paths, Remote(hosted.url, gitea.new_token("read:repository"))).check())
    host = hosted.adapter(paths, Remote(hosted.url, gitea.new_token("write:repository,write:issue")))
    await host.check()
    hosted.call("PATCH", "", {"has_pull_requests": False})
    await refused("git_host_refused", host.check())


async def test_the_token_comes_from_the_environment(forge, tmp_path, monkeypatch):
    host = forge.adapter(Project(tmp_path).paths, Remote(forge.url))
    variable = host.dialect.token_variables[-1]
    assert variable in await fails("git_host_auth", host.check())
    monkeypatch.setenv(variable, "two\nlines")
    await fails("git_host_auth", host.check())
    assert not forge.exchanges
    monkeypatch.setenv(variable, f"{forge.token}\n")
    await host.check()


async def test_the_token_reaches_no_file_url_argument_or_error(forge, tmp_path, monkeypatch, waits):
    commands, popen = [], subprocess.Popen

    def recording(command, **options):
        commands.append(command)
        return popen(command, **options)

    monkeypatch.setattr(subprocess, "Popen", recording)
    project = await published(forge, tmp_path)
    await project.land({"a.txt": "a\n"})
    await project.repository.advance_folder()
    secrets = [forge.token, b64encode(f"{project.host.dialect.git_user}:{forge.token}".encode()).decode()]
    forge.faults += [("/api/", 401, {}, {"message": f"Bad: {secrets}"})]
    forge.faults += [(".git/", 403, {"Content-Type": "text/plain"}, f"Bad: {secrets}".encode())]
    errors = [await fails("git_host_auth", call) for call in (project.host.list(), project.host.follow_trunk())]
    assert all("[token]" in error for error in errors)
    files = [path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()]
    seen = repr([commands, errors, files, vars(project.host), [(each.path, each.query) for each in forge.exchanges]])
    assert any("push" in command for command in commands)
    assert not any(secret in seen for secret in secrets)


async def test_no_redirect_or_link_is_followed(forge, project, tmp_path_factory):
    await project.propose({"a.txt": "a\n"})
    with type(forge)(tmp_path_factory.mktemp("elsewhere")) as elsewhere:
        away = f"{elsewhere.url}.git/info/refs?service=git-upload-pack"
        forge.faults += [(part, 307, {"Location": away}, b"") for part in ("/api/", ".git/")]
        for call in (project.host.list(), project.host.follow_trunk()):
            assert "present address" in await fails("git_host_not_found", call)
        forge.faults += [("/api/", 200, {"Link": f'<{away}>; rel="next"'}, forge_page(forge))]
        assert len(await project.host.list()) == 1
        assert not elsewhere.exchanges


def forge_page(forge):
    return [next(each.reply for each in forge.exchanges if each.status == 201)]


async def test_https_needs_a_trusted_certificate(tmp_path, monkeypatch, waits):
    forge = FakeGitHub(tmp_path)
    certificate = forge.secure(tmp_path)
    with forge:
        project = on(forge, await Project.adopting(tmp_path))
        for call in (project.host.check(), project.host.follow_trunk()):
            assert "certificate" in await fails("git_host_unavailable", call)
        assert not forge.exchanges
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        await on(forge, project).host.follow_trunk()
        assert (await project.land({"a.txt": "a\n"})).merge_commit == forge.tip("main")


async def test_a_gitlab_prefix_is_found_without_the_token(tmp_path):
    for index, prefix in enumerate(("", "/tools/gitlab")):
        (folder := tmp_path / str(index)).mkdir()
        with FakeGitLab(folder, prefix) as forge:
            await forge.adapter(Project(folder).paths, forge.remote).check()
        assert all(each.path.startswith(prefix) for each in forge.exchanges if each.headers["Authorization"])


@pytest.mark.parametrize(
    ("status", "headers", "message", "seconds"),
    [
        (429, {"Retry-After": "7"}, "", 7),
        (429, {"Retry-After": "Thu, 01 Jan 2026 12:00:09 GMT"}, "", 9),
        (429, {"RateLimit-Remaining": "0", "RateLimit-Reset": NOON_SECONDS + 20}, "", 20),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": NOON_SECONDS + 30}, "", 30),
        (403, {"X-RateLimit-Remaining": "9", "X-RateLimit-Reset": NOON_SECONDS + 999}, "A secondary rate limit", 60),
        (429, {"Retry-After": "nan"}, "", 60),
        (429, {"Retry-After": "-5"}, "", 1),
    ],
)
async def test_a_rate_limit_is_waited_out(forge, tmp_path, waits, status, headers, message, seconds):
    forge.faults.append((forge.api, status, {**NOON, **headers}, {"message": message}))
    assert await forge.adapter(Project(tmp_path).paths, forge.remote).list() == []
    assert waits == [seconds]


async def test_the_wait_is_bounded(forge, project, waits):
    forge.faults = [("/api/", 429, {"Retry-After": "3600"}, b"")]
    assert "60 min" in await fails("git_host_rate_limit", project.host.list())
    assert not waits
    for call in (project.host.list, project.host.follow_trunk):
        forge.faults, waits[:] = [("", 429, {"Retry-After": "0"}, b"")] * 100, []
        await fails("git_host_rate_limit", call())
        assert 0 < sum(waits) <= 120


async def test_a_passing_failure_is_retried_unless_it_could_post_twice(forge, project, waits):
    forge.faults = [(part, 502, {}, b"<html>") for part in ("git-receive-pack", f"POST {forge.api}", "/merge")]
    merged = await project.land({"a.txt": "a\n"})
    assert not forge.faults and len(forge.pulls) == 1
    forge.faults = [("POST", 502, {}, b"")]
    await fails("git_host_unavailable", project.host.comment(merged.number, Comment("qa[bot]", "Once")))
    assert not await project.host.comments(merged.number)


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"[1]", b'{"a": 1}', b"[" * 100_000])
async def test_an_answer_of_another_shape_is_named(forge, tmp_path, body):
    host = forge.adapter(Project(tmp_path).paths, forge.remote)
    for call in (host.check(), host.get(1), host.list()):
        forge.faults = [(forge.api, 200, {}, body)]
        await fails("git_host_unavailable", call)


async def test_an_endless_list_or_answer_is_refused(forge, project, monkeypatch):
    await project.propose({"a.txt": "a\n"})
    monkeypatch.setattr(api, "MAX_PAGES", 3)
    forge.faults = [("/api/", 200, {"X-Next-Page": "2"}, forge_page(forge))] * 3
    await refused("list_too_long", project.host.list())
    monkeypatch.setattr(api, "MAX_REPLY_BYTES", 10)
    await fails("git_host_unavailable", project.host.list())


async def test_a_server_that_is_down_or_silent_is_named(forge, project, waits, monkeypatch):
    monkeypatch.setattr(api, "TIMEOUT_SECONDS", 0.05)
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        host = forge.adapter(project.paths, Remote(f"http://127.0.0.1:{server.getsockname()[1]}/acme/app", "unused"))
        for call in (host.check(), host.follow_trunk()):
            await fails("git_host_unavailable", call)
        server.listen()
        await fails("git_host_unavailable", host.check())
