"""Usage: tidy.py BUILD CACHE

Runs clang-tidy on each unity batch of BUILD that it has not already passed with the same inputs.
"""

import functools
import hashlib
import json
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

# The flags are gcc's, and warnings are its job. A batch includes its sources, so to clang-tidy
# they are headers.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w", "--header-filter=.*"]


def sources_of(batch: Path) -> set[Path]:
    """The checkout's own, not the generated ones. With -Dunity=off a source is its own batch."""
    paths = re.findall(r"^#include<(.+)>", batch.read_text(), re.MULTILINE)
    sources = {Path(os.path.relpath(path)) for path in paths or [batch]}
    return {source for source in sources if source.parts[0] != "build"}


@functools.cache
def includes_of(file: Path) -> set[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
    return {
        path for name in names for path in (Path(name), "include" / Path(name)) if path.exists()
    }


def fingerprint(batch: Path, command: str) -> str:
    inputs = sources_of(batch)
    unread = list(inputs)
    while unread:
        found = includes_of(unread.pop()) - inputs
        inputs |= found
        unread.extend(found)
    digest = hashlib.sha256(repr((TIDY, command)).encode())
    for file in [Path(".clang-tidy"), *sorted(inputs)]:
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(build: Path, batch: Path, passed: Path) -> bool:
    result = subprocess.run([*TIDY, "-p", str(build), str(batch)], capture_output=True, text=True)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build, cache = (Path(argument) for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    marks = {
        build / entry["file"]: cache / fingerprint(build / entry["file"], entry["command"])
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    changed = [batch for batch, mark in marks.items() if not mark.exists()]
    print(f"{len(changed)} of {len(marks)} batches need checking", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda batch: check(build, batch, marks[batch]), changed))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
