import json
import shutil

import anyio
import httpx
import pytest
from starlette.applications import Starlette
from starlette.routing import Mount, WebSocketRoute
from support import absent
from support.remote import PROJECT, Host, background, fails, listening, until
from support.sandbox import working_bubblewrap
from websockets.asyncio.client import connect
from websockets.exceptions import ConnectionClosed

from brabo_adapters.brokers.bubblewrap import BubblewrapBroker
from brabo_adapters.contracts.repository import commit_as_person, write
from brabo_adapters.remote.dialling import Address
from brabo_adapters.remote.grounds import Grounds
from brabo_adapters.remote.handshake import MAX_JOIN_BYTES, PROTOCOL
from brabo_core.errors import InfraError, Refusal
from brabo_core.ports.runner import Command

pytestmark = pytest.mark.anyio


async def join(host, **changes):
    """As another version of the runner might. Gives the reply, and what the hub then said of it."""
    message = {"protocol": PROTOCOL, "project": PROJECT, "ticket": host.ticket(), "folder": "/app", "broker": None}
    async with connect(host.url, proxy=None) as socket:
        await socket.send(json.dumps(message | {"remote_git_host": False} | changes))
        return json.loads(await socket.recv()), host.link.info


async def test_the_host_learns_what_the_runner_is(host):
    link = host.link
    assert (link.info, link.git_host.remote, link.broker.capabilities.images) == (None, True, False)
    async with host.joined():
        assert link.info == host.hub.info(PROJECT)
        assert link.info.capabilities == {"exec", "workspace"}
        assert (link.info.folder, link.info.sandboxed, link.git_host.remote) == (str(host.grounds.folder), False, False)
    async with host.joined(broker=await working_bubblewrap()):
        assert link.info.sandboxed and link.broker.capabilities == BubblewrapBroker.capabilities
    await until(lambda: host.events == ["join", "leave", "join", "leave"])


@pytest.mark.rule("RN-420")
async def test_with_no_runner_nothing_runs_anywhere(host):
    link, place = host.link, host.work / "tree"
    command = Command(f"mkdir {host.nominal}", place, place)
    for call in (link.runner.run(command), link.repository.open(), link.open_terminal(), link.mirror()):
        assert "brabo runner" in await fails("runner_offline", call, InfraError)


@pytest.mark.rule("RN-419")
async def test_a_refused_ticket_ends_the_runner_with_the_reason(host):
    spent = host.ticket()
    async with host.joined(ticket=spent):
        pass
    for ticket in (spent, host.ticket("another")):
        assert await fails("invalid_ticket", host.serve(ticket=ticket), Refusal) == "That ticket is spent or unknown."
    assert host.events.count("join") == 1


@pytest.mark.rule("RN-419")
async def test_a_second_runner_is_refused_and_the_first_goes_on(host, link):
    assert PROJECT in await fails("runner_already_connected", host.serve(), Refusal)
    assert await link.repository.open() == "main"
    assert host.events == ["join"]


async def test_a_runner_serves_only_its_own_project(host, link):
    await fails("runner_offline", host.hub.link("another", host.folder, host.work).repository.open())


@pytest.mark.rule("RN-514")
async def test_unknown_capabilities_and_fields_are_ignored(host):
    reply, info = await join(host, capabilities=["teleport", "exec"], colour="red")
    assert reply["welcome"]["capabilities"] == ["exec"] and info.capabilities == {"exec"}


@pytest.mark.rule("RN-514")
async def test_a_missing_capability_refuses_the_join_before_registering(host):
    reply, info = await join(host, capabilities=["pty"])
    assert "`exec`" in reply["refused"]["message"] and info is None
    host.mirror = "/anywhere"
    assert "`mirror`" in await fails("missing_capability", host.serve(), Refusal)
    assert host.events == []


@pytest.mark.rule("RN-514")
async def test_a_request_without_its_capability_is_refused_by_name(host):
    message = {"protocol": PROTOCOL, "project": PROJECT, "ticket": host.ticket(), "folder": "/app", "broker": None}
    # This runner would never answer.
    async with connect(host.url, proxy=None) as socket:
        await socket.send(json.dumps(message | {"remote_git_host": False, "capabilities": ["exec"]}))
        await socket.recv()
        link = host.link
        calls = {"pty": link.open_terminal(), "mirror": link.mirror(), "workspace": link.create_workspace(host.folder)}
        for name, call in calls.items():
            assert f"`{name}`" in await fails("missing_capability", call, Refusal)


@pytest.mark.rule("RN-514")
async def test_a_host_cannot_grant_what_the_runner_did_not_declare(host, monkeypatch):
    monkeypatch.setattr("brabo_adapters.remote.endpoint.negotiate", lambda *_, **__: frozenset({"exec", "pty"}))
    async with host.joined() as link:
        assert "pty" in link.info.capabilities
        assert "--terminal" in await fails("missing_capability", link.open_terminal(), Refusal)


@pytest.mark.parametrize(
    ("changes", "code"),
    [
        ({"protocol": PROTOCOL + 1}, "runner_version"),
        ({"broker": 7}, "invalid_join"),
        ({"folder": "relative"}, "invalid_join"),
        ({"folder": "/a\x1b[2J"}, "invalid_join"),
        ({"ticket": "a\0"}, "invalid_join"),
    ],
)
async def test_a_bad_join_is_refused_by_name(host, changes, code):
    reply, info = await join(host, **changes)
    assert (reply["refused"]["code"], info, len(host.tickets)) == (code, None, 1)


@pytest.mark.parametrize("frame", ["[]", b"\xff", "[" * 9000, json.dumps({"protocol": "x" * MAX_JOIN_BYTES})], ids=len)
async def test_what_is_not_a_join_is_hung_up_on(host, frame):
    async with connect(host.url, proxy=None) as socket:
        await socket.send(frame)
        with pytest.raises(ConnectionClosed) as closed:
            await socket.recv()
    assert closed.value.rcvd.code == 1000


async def test_a_browser_is_told_what_the_address_is_for(host):
    async with httpx.AsyncClient(trust_env=False) as client:
        assert (await client.get(host.url.replace("ws:", "http:"))).status_code == 426


@pytest.mark.rule("RN-419")
async def test_it_mounts_in_a_framework_and_the_ticket_is_not_in_the_request(tmp_path):
    host, scopes = Host(tmp_path), []
    app = Starlette(routes=[Mount("/brabo", routes=[WebSocketRoute("/runner", host.endpoint())])])

    async def watched(scope, receive, send):
        scopes.append(repr([scope["raw_path"], scope["query_string"], scope["headers"]]))
        await app(scope, receive, send)

    ticket = host.ticket()
    async with listening(watched) as port, host.joined(url=f"http://127.0.0.1:{port}/brabo/runner", ticket=ticket):
        assert await host.link.repository.open() == "main"
    assert len(scopes) == 1 and ticket not in scopes[0]


async def test_a_redirect_is_not_followed(host):
    async def redirect(scope, receive, send):
        await receive()
        headers = [(b"location", host.url.encode())]
        await send({"type": "websocket.http.response.start", "status": 307, "headers": headers})
        await send({"type": "websocket.http.response.body", "body": b""})

    async with listening(redirect) as port:
        message = await fails("host_unreachable", host.serve(f"ws://me:canary@127.0.0.1:{port}"), InfraError)
    assert "307" in message and "canary" not in message and host.events == []


@pytest.mark.parametrize(
    ("url", "code"),
    [
        *((url, "insecure_url") for url in ("ws://host.invalid", "http://192.0.2.1", "ws://127.0.0.1.invalid")),
        *((url, "invalid_url") for url in ("host.invalid", "ftp://localhost", "wss://", "wss://a:port", "ws://[")),
    ],
)
def test_an_unsafe_or_broken_address_is_refused_before_dialling(url, code):
    with pytest.raises(Refusal) as caught:
        Address.of(url)
    assert caught.value.code == code


def test_plain_on_loopback_and_tls_anywhere():
    urls = ("ws://localhost/r", "ws://[::1]:1/r", "https://host.invalid/r")
    assert [Address.of(url).url for url in urls] == [*urls[:2], "wss://host.invalid/r"]


async def test_no_sandbox_is_a_choice_never_a_fallback(host):
    class Unusable(BubblewrapBroker):
        async def problem(self):
            return "Install it."

    await fails("sandbox_not_chosen", host.serve(broker=None))
    assert "Install it." in await fails("no_sandbox", host.serve(broker=Unusable()))
    assert host.events == []


async def test_a_state_folder_that_cannot_be_made_spends_no_ticket(host):
    write(host.grounds.home, {"runner": "a file"})
    await fails("folder_not_usable", host.serve(ticket=(ticket := host.ticket())), Refusal)
    assert host.tickets == {(PROJECT, ticket)}


async def test_tls_needs_a_certificate_that_the_machine_trusts(tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        absent("openssl is not installed")
    host, key, certificate = Host(tmp_path), tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "openssl req -x509 -newkey ed25519 -nodes -subj /CN=host -addext subjectAltName=IP:127.0.0.1"
    await anyio.run_process([*request.split(), "-keyout", key, "-out", certificate])
    async with listening(host.endpoint(), ssl_keyfile=key, ssl_certfile=certificate) as port:
        url = f"wss://127.0.0.1:{port}"
        assert "certificate" in await fails("host_unreachable", host.serve(url), InfraError)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        async with host.joined(url=url) as link:
            assert await link.repository.open() == "main"


async def test_a_projects_history_stays_with_its_folder(host, link):
    folder, home = host.grounds.folder, host.grounds.home
    commit_as_person(folder, {"a": "a"})
    for project, other, code in (
        (PROJECT, folder.with_name("other"), "other_folder"),
        ("../up", folder, "invalid_project"),
        ("second", home.parent, "folder_not_usable"),
    ):
        with pytest.raises(Refusal) as caught:
            Grounds.at(project, other, home)
        assert caught.value.code == code
    moved = folder.rename(folder.with_name("moved"))
    assert Grounds.at(PROJECT, moved, home).state == host.grounds.state


async def test_a_join_that_the_host_could_not_handle_is_tried_again(tmp_path, caplog):
    host, trunks = Host(tmp_path), []

    async def on_join(project, info):
        if not host.events:
            raise OSError("The disk is full.")
        trunks.append(await host.link.repository.open())
        await anyio.sleep_forever()

    host.on_join = on_join
    async with host.listening(), background(host.serve):
        await until(lambda: trunks)
    assert trunks == ["main"] and "The disk is full." in caplog.text
