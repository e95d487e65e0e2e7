"""Docker's multiplexed stream: each frame is a stream's number, three zeros, a 32-bit length and the data."""

from brabo_adapters.runners.output import Output

_HEADER_BYTES = 8
_STDOUT = 1


class Frames:
    """Holds no frame whole, however long it is."""

    def __init__(self) -> None:
        self.stdout = Output()
        self.stderr = Output()
        self._header = b""
        self._target = self.stdout
        self._remaining = 0

    def add(self, chunk: bytes) -> None:
        position = 0
        while position < len(chunk):
            part = chunk[position : position + (self._remaining or _HEADER_BYTES - len(self._header))]
            position += len(part)
            if self._remaining:
                self._target.add(part)
                self._remaining -= len(part)
                continue
            self._header += part
            if len(self._header) == _HEADER_BYTES:
                self._target = self.stdout if self._header[0] == _STDOUT else self.stderr
                self._remaining = int.from_bytes(self._header[4:])
                self._header = b""
