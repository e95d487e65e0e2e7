import pytest

from brabo_core.knowledge.files import is_searchable, text_of

SECRET = """.env.local a/prod.env k/id_rsa a/tls.key secrets.yaml .aws/config gcp-credentials.json secrets.prod.yaml
    client_secret_123.apps.json tls.KEY.bak terraform.tfstate.backup prod.tfvars.json deploy/secrets/db_password
    .docker/config.json _netrc .dev.vars kubeconfig a.ppk credentials.csv"""
GENERATED = "web/node_modules/a.js uv.lock package-lock.json"
PLAIN = ".env.example src/secrets.py docs/credentials.md environment.py keys.go app/secrets/store.py secretary.json"


@pytest.mark.parametrize("path", f"{SECRET} {GENERATED} {PLAIN}".split())
def test_what_is_searchable(path):
    assert is_searchable(path) is (path in PLAIN.split())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_text_is_read_in_its_encoding_and_a_private_key_in_none(encoding):
    assert text_of("o coração\n".encode(encoding)) == "o coração\n"
    for kind in ("RSA PRIVATE KEY", "PGP PRIVATE KEY BLOCK"):
        assert text_of(f"-----BEGIN {kind}-----".encode(encoding)) == ""


def test_one_bad_byte_does_not_change_the_encoding():
    assert text_of("ação".encode() + b"\xff") == "ação\ufffd"
    assert text_of(b"\x89PNG\0") == ""
