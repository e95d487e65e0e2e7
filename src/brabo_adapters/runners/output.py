"""A command's output, cut in constant memory."""

import codecs

from brabo_core.ports.runner import MAX_OUTPUT_BYTES

_HALF = MAX_OUTPUT_BYTES // 2
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))


class Output:
    def __init__(self) -> None:
        self._head = b""
        self._tail = b""
        self._size = 0

    def add(self, chunk: bytes) -> None:
        room = _HALF - len(self._head)
        self._head += chunk[:room]
        self._tail = (self._tail + chunk[room:])[-_HALF:]
        self._size += len(chunk)

    def text(self) -> str:
        if self._size <= MAX_OUTPUT_BYTES:
            return (self._head + self._tail).decode(errors="replace")
        head, head_size = codecs.utf_8_decode(self._head, "replace", False)
        tail = self._tail[:3].lstrip(_CONTINUATION_BYTES) + self._tail[3:]
        note = f"[output cut: {head_size + len(tail)} of {self._size} bytes shown, the start and the end]"
        return f"{head}\n{note}\n{tail.decode(errors='replace')}"
