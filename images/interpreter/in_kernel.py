"""Runs in Python's kernel. It adds results as data, and makes a copied kernel its sandbox's."""

import functools
import json
import os
import random
import runpy
import ssl
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy  # type: ignore[import-not-found]
import pandas  # type: ignore[import-untyped]
from IPython.core.formatters import JSONFormatter  # type: ignore[import-not-found]

TABLE = "application/vnd.hutch.table+json"
CHART = "application/vnd.hutch.chart+json"
DEFAULT_ROWS = 1000
# The service drops an output that is much larger than these.
MAX_CELLS = 300_000
MAX_JSON_SIZE = 500_000


def table_of(data: Any) -> dict[str, Any]:
    frame = pandas.DataFrame(data)
    rows = int(os.environ.get("HUTCH_TABLE_ROWS", DEFAULT_ROWS))
    head = frame.iloc[: min(rows, MAX_CELLS // (len(frame.columns) + 2))]
    options = {"date_format": "iso", "default_handler": str, "double_precision": 15}
    split = json.loads(head.to_json(orient="split", **options))
    return {
        "columns": [str(name) for name in head.columns],
        "index": split["index"],
        "rows": split["data"],
        "totalRows": len(data),
    }


def json_of(value: list[Any] | dict[Any, Any]) -> object:
    try:
        text = json.dumps(value, allow_nan=False) if len(value) < MAX_JSON_SIZE else ""
        return json.loads(text) if 0 < len(text) < MAX_JSON_SIZE else None
    except (TypeError, ValueError, RecursionError):
        return None


class Generator:
    """A module's random generator. A copy seeds it anew, unless the user has chosen a seed."""

    def __init__(self, module: Any, *setters: str) -> None:
        self._seed = module.seed
        self._is_chosen = False
        for name in setters:
            setattr(module, name, self._noting(getattr(module, name)))

    def renew(self) -> None:
        if not self._is_chosen:
            self._seed()

    def _noting(self, setter: Callable[..., object]) -> Callable[..., object]:
        @functools.wraps(setter)
        def noted(*arguments: object, **options: object) -> object:
            self._is_chosen = any(each is not None for each in (*arguments, *options.values()))
            return setter(*arguments, **options)

        return noted


class Identity:
    """Before each cell, takes up what has changed in the sandbox's variables and its name."""

    def __init__(self) -> None:
        self._generators = [
            Generator(random, "seed", "setstate"),
            Generator(numpy.random, "seed", "set_state"),
        ]
        self._variables: dict[str, str] = {}
        self._host_name = os.uname().nodename
        self._file = f"/run/interpreter/environment-{os.getpid()}"

    def refresh(self, _: object) -> None:
        if self._host_name != os.uname().nodename:
            self._host_name = os.uname().nodename
            ssl.RAND_add(os.urandom(32), 32)
            for generator in self._generators:
                generator.renew()
        with open(self._file) as file:
            variables: dict[str, str] = json.load(file)
        if variables == self._variables:
            return
        for name in self._variables.keys() - variables.keys():
            os.environ.pop(name, None)
        changed = dict(variables.items() - self._variables.items())
        self._variables = variables
        os.environ.update(changed)
        time.tzset()
        if "PWD" in changed:
            os.chdir(changed["PWD"])


@functools.cache
def chart_reader() -> object:
    """Loaded at the first figure, since it imports matplotlib."""
    return runpy.run_path("/usr/lib/hutch/charts.py")["chart_of"]


class ChartFormatter(JSONFormatter):  # type: ignore[misc]
    """for_type() would not last: IPython takes Figure from each formatter to set up its backend."""

    def lookup(self, value: object) -> object:
        if not isinstance(value, getattr(sys.modules.get("matplotlib.figure"), "Figure", ())):
            raise KeyError(type(value))
        return chart_reader()


def set_up(shell: Any) -> None:
    formatters = shell.display_formatter.formatters
    formatters[CHART] = ChartFormatter(parent=shell.display_formatter, format_type=CHART)
    formatters[CHART].print_method = "_repr_chart_"
    formatters[TABLE] = JSONFormatter(parent=shell.display_formatter, format_type=TABLE)
    formatters[TABLE].print_method = "_repr_table_"
    for data in (pandas.DataFrame, pandas.Series):
        formatters[TABLE].for_type(data, table_of)
    for container in (list, dict):
        formatters["application/json"].for_type(container, json_of)
    shell.events.register("pre_run_cell", Identity().refresh)
