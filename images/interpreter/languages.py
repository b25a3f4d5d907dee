"""How to start each language's kernel, and how to give it a call's variables and folder."""

import json
import shlex
from collections.abc import Callable
from dataclasses import dataclass

from events import Json

# The new value of each variable that has changed, or None for one that has gone.
Changes = dict[str, str | None]


def javascript_update(changes: Changes) -> str:
    lines = [
        f"Deno.env.{'delete' if value is None else 'set'}(...{json.dumps([name, value])});"
        for name, value in changes.items()
    ]
    return "".join(lines) + ("Deno.chdir(Deno.env.get('PWD'));" if changes.get("PWD") else "")


def bash_update(changes: Changes) -> str:
    lines = [
        f"unset {name}" if value is None else f"export {name}={shlex.quote(value)}"
        for name, value in changes.items()
        if name.isascii() and name.isidentifier()
    ]
    return "\n".join([*lines, 'cd "$PWD"' if changes.get("PWD") else ":"])


@dataclass(frozen=True)
class Language:
    spec: Json
    transport: str
    first_cell: str
    # Gives the code that applies the changes. Python's kernel reads them itself: see in_kernel.py.
    update: Callable[[Changes], str] | None = None
    # Follows each cell, to send a message through the queue in which its output may still be.
    flush: str = ""
    # Names an interrupt that the kernel does not report, as when a repeat cuts the report short.
    interruption: str = "Interrupted"


PYTHON = ["python3", "-m", "ipykernel_launcher", "-f", "{connection_file}"]
PYTHON_OPTIONS = ["--HistoryManager.enabled=False", "--InteractiveShell.colors=NoColor"]
DENO = ["deno", "jupyter", "--kernel", "--conn", "{connection_file}"]

# A template's key is in all of its sandboxes, so Python's kernel listens in a folder that only its
# user can enter.
LANGUAGES = {
    "python": Language(
        {"argv": PYTHON + PYTHON_OPTIONS},
        "ipc",
        "__import__('runpy').run_path('/usr/lib/hutch/in_kernel.py')['set_up'](get_ipython())",
        interruption="KeyboardInterrupt",
    ),
    "javascript": Language(
        {"argv": DENO, "interrupt_mode": "message"},
        "tcp",
        "globalThis.require = (await import('node:module')).createRequire(Deno.cwd() + '/');",
        javascript_update,
        flush="void Deno.jupyter.broadcast('flushed', {})",
    ),
    "bash": Language(
        {"argv": ["python3", "-m", "bash_kernel", "-f", "{connection_file}"], "env": {"PS1": "$"}},
        "ipc",
        ":",
        bash_update,
    ),
}
