"""Usage: bundle.py HEADER LICENSES DEPFILE

Bundles the console, and writes its files as a C++ header for api/console/pages.cc.
"""

import gzip
import hashlib
import subprocess
import sys
import tempfile
from pathlib import Path

from packages import CONSOLE, install, locked_packages

SOURCE = CONSOLE / "src"
MEDIA_TYPES = {
    ".css": "text/css; charset=utf-8",
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".svg": "image/svg+xml",
    ".txt": "text/plain; charset=utf-8",
}


def bundle(modules: Path) -> dict[str, bytes]:
    esbuild = modules / "@esbuild/linux-x64/bin/esbuild"
    options = ["--bundle", "--minify", "--target=es2022", "--log-level=warning"]
    # tsconfig.json finds the packages through build/, which need not be this build's folder.
    options += ["--tsconfig-raw={}", "--jsx=automatic", "--jsx-import-source=preact"]
    with tempfile.TemporaryDirectory() as folder:
        command = [str(esbuild), "main.tsx", "styles/main.css", "--entry-names=[name]", *options]
        environment = {"NODE_PATH": str(modules)}
        subprocess.run([*command, f"--outdir={folder}"], cwd=SOURCE, env=environment, check=True)
        return {file.name: file.read_bytes() for file in sorted(Path(folder).iterdir())}


def licenses(modules: Path) -> bytes:
    notices = [
        f"{name} {entry['version']}\n\n{(modules / name / 'LICENSE').read_text().strip()}\n"
        for name, entry in locked_packages().items()
        if not entry.get("dev")
    ]
    return "\n\n".join(["Hutch's web console includes these packages.", *notices]).encode()


def initializer(name: str, content: bytes) -> str:
    """Of a ConsoleFile."""
    is_gzipped = name.endswith((".js", ".css"))
    body = gzip.compress(content, mtime=0) if is_gzipped else content
    literal = "".join(f"\\{byte:o}" for byte in body)
    return (
        f'{{"{name}", "{MEDIA_TYPES[Path(name).suffix]}", '
        f'R"("{hashlib.sha256(body).hexdigest()[:16]}")", {str(is_gzipped).lower()}, '
        f'{{"{literal}", {len(body)}}}}},\n'
    )


def main(header: Path, notices: Path, depfile: Path) -> None:
    modules = install()
    files = bundle(modules) | {"licenses.txt": licenses(modules)}
    files |= {name: (SOURCE / name).read_bytes() for name in ("index.html", "icon.svg")}
    header.write_text("".join(initializer(*file) for file in files.items()))
    notices.write_bytes(files["licenses.txt"])
    sources = [str(file).replace(" ", "\\ ") for file in sorted(SOURCE.rglob("*.*"))]
    depfile.write_text(f"{header}: {' '.join(sources)}\n")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
