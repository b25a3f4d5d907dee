"""Writes a guest's records into a folder of this machine, and nowhere else."""

import contextlib
import errno
import os
import stat
import uuid
from typing import BinaryIO

from ._records import Record, is_newer
from .errors import HutchError, InvalidArgumentError
from .models import CopyReport


class Unpacker:
    """Follows no link below the root. A file that is replaced stays until the new one is whole."""

    def __init__(self, root: bytes, update: bool) -> None:
        self._root = root
        self._update = update
        self._files = self._bytes = self._replaced_newer = 0
        # The folders that are known to be no links, and the mode to end with of those that are new.
        self._folders: dict[bytes, tuple[Record, int | None]] = {}
        self._draft: BinaryIO | None = None
        self._is_mid_file = False

    def add(self, records: list[Record]) -> None:
        for record in records:
            target = self._locate(record)
            if record.kind == "directory":
                self._add_folder(target, record)
            elif record.kind == "symlink" and self._may_write(target, record):
                draft = self._draft_beside(target)
                os.symlink(record.data, draft)
                self._publish(draft, target, record)
            elif record.kind in ("part", "file"):
                self._add_piece(target, record)

    def report(self) -> CopyReport:
        return CopyReport(self._files, self._bytes, self._replaced_newer)

    def close(self) -> None:
        """Removes a file that is not whole, and gives the folders their times and modes."""
        if self._draft:
            self._draft.close()
            os.unlink(self._draft.name)
        for path, (record, mode) in reversed(self._folders.items()):
            with contextlib.suppress(PermissionError):
                os.utime(self._root + b"/" + path, ns=(record.modified_ns, record.modified_ns))
            if mode is not None:
                os.chmod(self._root + b"/" + path, mode)

    def _locate(self, record: Record) -> bytes:
        if not record.path:
            if record.kind != "directory":
                raise InvalidArgumentError("that is no folder; use download", "not_directory")
            return self._root
        parent, slash, name = record.path.rpartition(b"/")
        is_plain = name not in (b"", b".", b"..") and os.path.basename(name) == name
        if parent not in self._folders or (slash and not parent) or not is_plain:
            raise HutchError(f"{record.path!r} lies outside the folder", "malformed_data")
        return self._root + b"/" + record.path

    def _add_folder(self, target: bytes, record: Record) -> None:
        is_new = not os.path.lexists(target)
        if is_new:
            os.makedirs(target, record.mode & 0o777 | 0o700)
        present = os.stat(target, follow_symlinks=not record.path).st_mode
        if not stat.S_ISDIR(present):
            raise NotADirectoryError(errno.ENOTDIR, "a file or a link is in the way", target)
        mode = present & (record.mode & 0o777 | stat.S_ISGID) if is_new else None
        if not present & stat.S_IWUSR:
            mode = stat.S_IMODE(present)
            os.chmod(target, mode | stat.S_IWUSR)
        self._folders[record.path] = (record, mode)

    def _may_write(self, target: bytes, record: Record) -> bool:
        try:
            old = os.lstat(target)
        except FileNotFoundError:
            return True
        if self._update:
            return is_newer(record.modified_ns, old.st_mtime_ns)
        self._replaced_newer += is_newer(old.st_mtime_ns, record.modified_ns)
        return True

    def _draft_beside(self, target: bytes) -> bytes:
        return os.path.dirname(target) + f"/.hutch-{uuid.uuid4().hex}".encode()

    def _add_piece(self, target: bytes, record: Record) -> None:
        def create(path: str, flags: int) -> int:
            return os.open(path, flags, record.mode & 0o777)

        if not self._is_mid_file and self._may_write(target, record):
            self._draft = open(self._draft_beside(target), "xb", opener=create)  # noqa: SIM115
        self._is_mid_file = record.kind == "part"
        if self._draft:
            self._bytes += self._draft.write(record.data)
            if not self._is_mid_file:
                self._draft.close()
                draft, self._draft = os.fsencode(self._draft.name), None
                self._publish(draft, target, record)

    def _publish(self, draft: bytes, target: bytes, record: Record) -> None:
        try:
            times = (record.modified_ns, record.modified_ns)
            os.utime(draft, ns=times, follow_symlinks=record.kind != "symlink")
            os.replace(draft, target)
        except OSError:
            os.unlink(draft)
            raise
        self._files += 1
