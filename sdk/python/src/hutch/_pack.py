"""Reads a folder of this machine as records."""

import dataclasses
import os
import stat
from collections.abc import Iterator, Mapping, Sequence

from ._ignore import Rule, is_named, read_rules, rules_above, rules_of
from ._records import PIECE_SIZE, Record, is_newer


def _pieces_of(file: bytes, head: Record) -> Iterator[Record]:
    with open(file, "rb") as opened:
        while len(data := opened.read(PIECE_SIZE)) == PIECE_SIZE:
            yield dataclasses.replace(head, kind="part", data=data)
    yield dataclasses.replace(head, data=data)


def pack(
    root: bytes, exclude: Sequence[str], gitignore: bool, theirs: Mapping[bytes, int]
) -> Iterator[Record]:
    """Leaves out sockets, pipes and devices, and each file that is no newer than `theirs` says."""
    excluded = rules_of(os.fsencode(line[1:] if line[:2] == "./" else line) for line in exclude)
    way, above = rules_above(root) if gitignore else (b"", [])

    def visit(path: bytes, status: os.stat_result, ignored: list[Rule]) -> Iterator[Record]:
        local = root + b"/" + path
        head = Record("file", path, status.st_mode & 0o777, max(status.st_mtime_ns, 0))
        if stat.S_ISLNK(status.st_mode):
            yield dataclasses.replace(head, kind="symlink", data=os.readlink(local))
        elif stat.S_ISDIR(status.st_mode):
            yield dataclasses.replace(head, kind="directory")
            prefix = path and path + b"/"
            if gitignore:
                ignored = ignored + read_rules(local + b"/.gitignore", way + prefix)
            for entry in list(os.scandir(local)):
                name = prefix + entry.name + (b"/" if entry.is_dir(follow_symlinks=False) else b"")
                # A rule such as "logs" must not damage the repository itself.
                is_gits = b".git" in (way + name).split(b"/")
                if not is_named(excluded, name) and (is_gits or not is_named(ignored, way + name)):
                    yield from visit(
                        prefix + entry.name, entry.stat(follow_symlinks=False), ignored
                    )
        elif stat.S_ISREG(status.st_mode) and (
            path not in theirs or is_newer(head.modified_ns, theirs[path])
        ):
            yield from _pieces_of(local, head)

    return visit(b"", os.stat(root + b"/"), above)
