"""A user's project, with the packed SDKs installed, that runs the examples in the docs."""

import json
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from harness import BUILD, ROOT
from harness.host import run_captured

PACKAGES = ROOT / "sdk/node_modules"
SUPPORT = ROOT / "sdk/typescript/tests/support"


@dataclass
class Program:
    language: str
    source: str


def example(page, heading, language="ts"):
    """The first block of code in a language under a heading."""
    section = (ROOT / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    return Program(language, re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1])


def install_packed_sdks(folder):
    """Packs both and installs them under `folder`, with no registry."""

    def run(*argv, cwd):
        path = f"{BUILD}/node/bin{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "npm_config_update_notifier": "false"}
        run_captured(argv, None, check=True, text=True, cwd=cwd, env=environment)

    sources = folder / "sources"
    unwanted = shutil.ignore_patterns("node_modules", "dist", "*.tgz")
    shutil.copytree(ROOT / "sdk", sources, ignore=unwanted)
    (sources / "node_modules").symlink_to(PACKAGES)

    run("npm", "pack", "--offline", "--pack-destination", folder, cwd=sources / "typescript")
    (tarball,) = folder.glob("hutch-*.tgz")
    (folder / "installed").mkdir()
    (folder / "installed/package.json").write_text('{"type": "module"}')
    run("npm", "install", "--offline", "--no-audit", tarball, cwd=folder / "installed")

    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps"]
    run(
        *pip, "--no-build-isolation", "--target", "installed/python", sources / "python", cwd=folder
    )
    return folder / "installed"


class App:
    def __init__(self, installation, folder, environment):
        shutil.copytree(installation, folder)
        shutil.copy(SUPPORT / "defaults.ts", folder)
        self.folder = folder
        self.environment = environment | {"PYTHONPATH": str(folder / "python")}

    def add_frameworks(self):
        (self.folder.parent / "node_modules").symlink_to(PACKAGES)

    def run(self, program, *arguments, defaults=None, check=True, **options):
        """Runs it to its end, and returns a CompletedProcess. `defaults` are sandbox settings."""
        argv, environment = self._prepare(program, defaults)
        options |= {"cwd": self.folder, "env": environment}
        return run_captured([*argv, *arguments], None, check, text=True, **options)

    def start(self, program, defaults=None):
        argv, environment = self._prepare(program, defaults)
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        return subprocess.Popen(argv, cwd=self.folder, env=environment, text=True, **pipes)

    def _prepare(self, program, defaults):
        if program.language == "ts":
            name, runner, filler = "main.ts", BUILD / "node/bin/node", "--import=./defaults.ts"
        else:
            name, runner = "main.py", sys.executable
            filler = Path(__file__).with_name("with_defaults.py")
        (self.folder / name).write_text(program.source)
        argv = [runner, filler, name] if defaults else [runner, name]
        return argv, self.environment | {"SANDBOX_DEFAULTS": json.dumps(defaults)}
