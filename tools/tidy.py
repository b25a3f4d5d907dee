"""Usage: tidy.py BUILD CACHE SOURCE...

Runs clang-tidy on the sources that it has not already passed with the same inputs.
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

# The flags are gcc's, and warnings are its job.
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-w"]


@functools.cache
def includes_of(file: Path) -> list[Path]:
    names = re.findall(r'^#include "(.+)"', file.read_text(), re.MULTILINE)
    return [Path(name) for name in names if Path(name).is_file()]


def fingerprint(source: Path, command: str) -> str:
    inputs = {Path(".clang-tidy"), source}
    unread = [source]
    while unread:
        found = set(includes_of(unread.pop())) - inputs
        inputs |= found
        unread.extend(found)
    digest = hashlib.sha256(repr((TIDY, command)).encode())
    for file in sorted(inputs):
        digest.update(file.read_bytes())
    return digest.hexdigest()


def check(build: Path, source: Path, passed: Path) -> bool:
    result = subprocess.run([*TIDY, "-p", str(build), str(source)], capture_output=True, text=True)
    if result.returncode == 0:
        passed.touch()
    else:
        print(result.stdout or result.stderr, end="", flush=True)
    return result.returncode == 0


def main() -> int:
    build, cache, *sources = (Path(argument) for argument in sys.argv[1:])
    cache.mkdir(parents=True, exist_ok=True)
    commands = {
        (build / entry["file"]).resolve(): entry["command"]
        for entry in json.loads((build / "compile_commands.json").read_text())
    }
    marks = {
        source: cache / fingerprint(source, commands[source.resolve()])
        for source in sources
        if source.resolve() in commands
    }
    changed = [source for source, mark in marks.items() if not mark.exists()]
    print(f"{len(changed)} of {len(marks)} files need checking", flush=True)
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        results = list(pool.map(lambda source: check(build, source, marks[source]), changed))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
