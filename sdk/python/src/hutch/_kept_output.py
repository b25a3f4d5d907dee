"""Makes a command's result from its streamed output, as the service would (api/format.cc)."""

import re

_HALF = 512 << 10

# The part of a UTF-8 character that is left on each side of a cut.
_SPLIT_END = re.compile(
    rb"(?:[\xc0-\xff]|[\xe0-\xff][\x80-\xbf]|[\xf0-\xff][\x80-\xbf]{2})\Z",
)
_SPLIT_START = re.compile(rb"\A[\x80-\xbf]{1,3}")


class KeptOutput:
    """The first and the last 512 KiB of a stream."""

    def __init__(self) -> None:
        # How much the process wrote.
        self.size = 0
        self._head = bytearray()
        self._tail = bytearray()

    def add(self, offset: int, chunk: bytes) -> None:
        room = _HALF - len(self._head)
        self._head += chunk[:room]
        self._tail += chunk[room:]
        del self._tail[:-_HALF]
        self.size = offset + len(chunk)

    @property
    def is_cut(self) -> bool:
        return self.size > len(self._head) + len(self._tail)

    def as_bytes(self) -> bytes:
        return bytes(self._head + self._tail)

    def as_text(self) -> str:
        if not self.is_cut:
            return self.as_bytes().decode(errors="replace")
        head = _SPLIT_END.sub(b"", self._head)
        tail = _SPLIT_START.sub(b"", self._tail)
        note = f"\n[... {self.size - len(head) - len(tail)} of {self.size} bytes cut here ...]\n"
        return (head + note.encode() + tail).decode(errors="replace")
