"""Usage: with_defaults.py PROGRAM

Runs an example from the docs, and fills in the settings that it leaves out. Each shape needs a
template of its own, which is slow to make.
"""

import functools
import json
import os
import runpy
import sys

from hutch import AsyncSandbox

defaults = json.loads(os.environ["SANDBOX_DEFAULTS"])
AsyncSandbox.create = functools.partial(AsyncSandbox.create, **defaults)
runpy.run_path(sys.argv[1], run_name="__main__")
