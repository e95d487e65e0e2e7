"""Names as bytes, because no database's text type is safe for NUL and lone surrogates.

The bytes sort as the names do.
"""


def encode(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def decode(name: bytes) -> str:
    return name.decode("utf-8", "surrogatepass")


def prefix_range(prefix: str) -> tuple[bytes, bytes]:
    """The bounds of the names that start with it. No name holds the byte 255."""
    return encode(prefix), encode(prefix) + b"\xff"
