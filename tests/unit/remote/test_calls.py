"""How calls, values and errors cross."""

import inspect
import random
from pathlib import Path
from typing import get_args, get_type_hints

import anyio
import attrs
import pytest
from support.remote import fails

from brabo_adapters.remote.channel import FRAME_BYTES
from brabo_adapters.remote.codec import decode_error, encode_error
from brabo_adapters.remote.methods import ALLOWED, PORTS, method
from brabo_core.errors import BraboError, InfraError, Refusal
from brabo_core.ports.files import MAX_FILE_BYTES
from brabo_core.ports.llm import ProviderError
from brabo_core.ports.runner import Command

pytestmark = pytest.mark.anyio


def test_the_list_of_methods_keeps_up_with_the_ports():
    declared = {
        f"{port}.{name}"
        for port, (protocol, _, _) in PORTS.items()
        for name, _ in inspect.getmembers(protocol, inspect.iscoroutinefunction)
    }
    assert declared == ALLOWED


def test_every_path_that_a_host_can_send_is_one_that_the_runner_checks():
    def paths(hint, trail):
        if hint is Path:
            yield trail
        for name, member in get_type_hints(hint).items() if attrs.has(hint) else ():
            yield from paths(member, f"{trail}.{name}")
        for member in get_args(hint):
            yield from paths(member, trail)

    hints = {hint for call in ALLOWED for name, hint in method(call).types.items() if name != "return"}
    found = {trail for hint in hints for trail in paths(hint, getattr(hint, "__name__", str(hint)))}
    assert found == {"Path", "Command.folder", "Command.home", "SandboxSpec.hidden", "SandboxSpec.folders"}


async def test_a_method_off_the_list_is_refused(host, link):
    assert not hasattr(link.repository, "_on_trunk")
    for name in ("_on_trunk", "__init__", "teleport"):
        await fails("unknown_call", link.call(attrs.evolve(method("repository.sync"), name=name)), Refusal)
    await fails("runner_protocol", link.call(attrs.evolve(method("repository.sync"), name="stage")))
    assert await link.repository.open() == "main"


def test_an_error_keeps_the_nearest_class_that_can_be_rebuilt():
    class Unknown(Refusal):
        pass

    sent = encode_error(Unknown("code", "Why."))
    sent["classes"][0] = "os.system"
    provider = encode_error(InfraError("code", "Why."))
    provider["classes"].insert(0, f"{ProviderError.__module__}.ProviderError")
    for value, kind in (
        (sent, Refusal),
        (provider, InfraError),
        (encode_error(BraboError("code", "Why.")), BraboError),
    ):
        error = decode_error(value)
        assert (type(error), error.code, error.message) == (kind, "code", "Why.")
    assert type(decode_error(encode_error(Unknown("code", "Why.")))) is Unknown
    assert decode_error({"code": 7}).code == "runner_protocol"


async def test_a_bug_on_the_runner_fails_one_call(host):
    class Broken:
        async def run(self, command):
            raise KeyError("surprise")

    async with host.joined(runner=Broken()) as link:
        command = Command("true", host.work / "a", host.work / "a")
        assert "surprise" in await fails("runner_failed", link.runner.run(command), InfraError)
        assert await link.repository.open() == "main"


async def test_large_and_small_calls_at_once_keep_their_own_bytes(host, link):
    await link.create_workspace(place := host.work / "place")
    sizes = [MAX_FILE_BYTES, 0, 1, *(FRAME_BYTES * 3 // 4 + offset for offset in range(-90, 3, 3))]
    contents, back = {str(size): random.Random(size).randbytes(size) for size in sizes}, {}

    async def there_and_back(name):
        await link.files.write(place, name, contents[name])
        back[name] = await link.files.read(place, name)

    async with anyio.create_task_group() as tasks:
        for name in contents:
            tasks.start_soon(there_and_back, name)
    assert back.keys() == contents.keys() and all(back[name] == contents[name] for name in contents)


async def test_the_largest_change_crosses(host, link):
    await link.repository.open()
    tree = host.grounds.work / (await link.repository.work_on("dev", "brabo/t1")).path.relative_to(host.work)
    (tree / "big.txt").write_text(f"{'x' * 1023}\n" * 31 * 1024)
    staged = await link.repository.stage("dev")
    assert len(staged.diff) > 31 * 2**20 and len(staged.added) == 31 * 1024


async def test_a_message_past_the_limit_fails_alone(host, link, monkeypatch):
    await link.create_workspace(place := host.work / "place")
    await link.files.write(place, "big", bytes(2**20))
    monkeypatch.setattr("brabo_adapters.remote.channel.MAX_MESSAGE_BYTES", 2**20)
    await fails("message_too_large", link.files.read(place, "big"), InfraError)
    await fails("message_too_large", link.files.write(place, "other", bytes(2**20)), InfraError)
    assert await link.files.list(place) == ["big"] and host.events == ["join"]
