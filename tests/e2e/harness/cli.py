import os
import subprocess
from subprocess import DEVNULL, PIPE

from .host import run_captured
from .paths import BUILD


class Cli:
    """build/hutch on this machine. `settings` gives its HUTCH_ variables; it inherits none."""

    def __init__(self, settings):
        self._settings = settings

    def environment(self, more=None):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith("HUTCH_")
        }
        return inherited | self._settings() | (more or {})

    def argv(self, *arguments):
        return [str(word) for word in (BUILD / "hutch", *arguments)]

    def __call__(self, *arguments, input=None, check=True, text=True, env=None, **options):
        """Runs it to its end, and returns a CompletedProcess."""
        argv = self.argv(*arguments)
        return run_captured(argv, input, check, text, env=self.environment(env), **options)

    def popen(self, *arguments, env=None, **options):
        options = {"stdin": DEVNULL, "stdout": PIPE, "stderr": PIPE} | options
        return subprocess.Popen(self.argv(*arguments), env=self.environment(env), **options)
