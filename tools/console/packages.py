"""Fetches the npm packages of the console's lock file, with no Node.js, and prints their folder."""

import base64
import fcntl
import hashlib
import json
import os
import shutil
import sys
import tarfile
import urllib.request
from pathlib import Path
from typing import Any

CONSOLE = Path(__file__).resolve().parents[2] / "api/console"
LOCK = CONSOLE / "package-lock.json"


def cache_folder() -> Path:
    """Under the cache that tools/common.sh names. Meson may run without that script."""
    caches = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HUTCH_CACHE") or caches / "hutch").resolve() / "console"


def registry() -> str:
    """As npm finds it: in the environment, or else in the user's settings."""
    variables = {name.lower(): value for name, value in os.environ.items() if value}
    if "npm_config_registry" in variables:
        return variables["npm_config_registry"]
    settings = Path(variables.get("npm_config_userconfig", Path.home() / ".npmrc"))
    for line in reversed(settings.read_text().splitlines() if settings.is_file() else []):
        name, _, value = line.partition("=")
        if name.strip() == "registry":
            return os.path.expandvars(value.strip().strip("\"'"))
    return "https://registry.npmjs.org"


def locked_packages() -> dict[str, Any]:
    """By name. Of esbuild's programs, only the one for x86-64 Linux."""
    return {
        path.removeprefix("node_modules/"): entry
        for path, entry in json.loads(LOCK.read_text())["packages"].items()
        if path and "linux" in entry.get("os", ["linux"]) and "x64" in entry.get("cpu", ["x64"])
    }


def fetch(name: str, version: str, integrity: str) -> Path:
    # `npm pack` gives a tarball this name too.
    tarball = cache_folder() / f"{name.removeprefix('@').replace('/', '-')}-{version}.tgz"
    url = f"{registry().rstrip('/')}/{name}/-/{name.split('/')[-1]}-{version}.tgz"
    if not tarball.exists():
        try:
            with urllib.request.urlopen(url, timeout=120) as reply:
                tarball.write_bytes(reply.read())
        except OSError as error:
            sys.exit(
                f"cannot fetch {url}: {error}. Set npm_config_registry to a registry that you can "
                f"reach, or run `npm pack {name}@{version}` in {tarball.parent}"
            )
    digest = base64.b64encode(hashlib.sha512(tarball.read_bytes()).digest()).decode()
    if f"sha512-{digest}" != integrity:
        tarball.unlink()
        sys.exit(f"{tarball.name} lacked the hash that {LOCK} gives, and was deleted. Try again.")
    return tarball


def unpack(tarball: Path, folder: Path) -> None:
    with tarfile.open(tarball) as archive:
        for member in archive:
            if member.isfile() and (content := archive.extractfile(member)):
                file = folder / member.name.partition("/")[2]
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(content.read())
                file.chmod(member.mode & 0o755)


def install() -> Path:
    """The node_modules folder, which is made if the cache lacks it."""
    folder = cache_folder() / hashlib.sha256(LOCK.read_bytes()).hexdigest()[:16]
    modules, done = folder / "node_modules", folder / "done"
    if done.exists():
        return modules
    folder.mkdir(parents=True, exist_ok=True)
    with (cache_folder() / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not done.exists():
            shutil.rmtree(modules, ignore_errors=True)
            for name, entry in locked_packages().items():
                unpack(fetch(name, entry["version"], entry["integrity"]), modules / name)
            done.touch()
    return modules


if __name__ == "__main__":
    print(install())
