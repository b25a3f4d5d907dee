"""A folder as the records that the service's folder routes carry."""

import json
from dataclasses import dataclass

from ._problem import error_of
from .errors import HutchError, ServiceUnavailableError

PIECE_SIZE = 256 << 10


@dataclass(frozen=True)
class Record:
    kind: str
    path: bytes = b""
    mode: int = 0
    modified_ns: int = 0
    data: bytes = b""

    def encode(self) -> bytes:
        head = f"{self.kind} {self.mode:o} {self.modified_ns} {len(self.path)} {len(self.data)}\n"
        return head.encode() + self.path + self.data


def is_newer(one_ns: int, other_ns: int) -> bool:
    """By whole milliseconds, since not every client and file system keeps more."""
    return one_ns // 1_000_000 > other_ns // 1_000_000


class RecordParser:
    def __init__(self) -> None:
        self._pending = b""
        self._has_ended = False

    def feed(self, chunk: bytes) -> list[Record]:
        """The records that are now whole. Raises the stream's error."""
        data, start, records = self._pending + chunk, 0, []
        while not self._has_ended and (path := data.find(b"\n", start) + 1):
            try:
                kind, mode, time, path_size, size = data[start:path].decode().split()
                body = path + int(path_size)
                end = body + int(size)
                record = Record(kind, data[path:body], int(mode, 8), int(time), data[body:end])
                if not path <= body <= end <= path + 2 * PIECE_SIZE:
                    raise ValueError
            except ValueError:
                raise HutchError("a folder's stream is malformed", "malformed_data") from None
            if end > len(data):
                break
            start = end
            if kind == "error":
                raise error_of(json.loads(record.data))
            self._has_ended = kind == "end"
            records += [] if self._has_ended else [record]
        self._pending = data[start:]
        return records

    def finish(self) -> None:
        if not self._has_ended:
            raise ServiceUnavailableError("the folder's stream broke off")
