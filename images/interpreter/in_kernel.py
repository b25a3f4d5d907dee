"""Runs in Python's kernel. It adds tables as data, and makes a copied kernel the new sandbox's."""

import functools
import json
import os
import random
import ssl
import time
from collections.abc import Callable
from typing import Any

import numpy  # type: ignore[import-not-found]
import pandas  # type: ignore[import-untyped]
from IPython.core.formatters import JSONFormatter  # type: ignore[import-not-found]

TABLE = "application/vnd.hutch.table+json"
MAX_ROWS = 1000


def table_of(data: Any) -> dict[str, Any]:
    head = pandas.DataFrame(data.iloc[:MAX_ROWS])
    options = {"date_format": "iso", "default_handler": str, "double_precision": 15}
    split = json.loads(head.to_json(orient="split", **options))
    return {
        "columns": [str(name) for name in head.columns],
        "index": split["index"],
        "rows": split["data"],
        "totalRows": len(data),
    }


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

    def refresh(self, _: object) -> None:
        with open("/run/interpreter/environment") as file:
            variables: dict[str, str] = json.load(file)
        if variables == self._variables:
            return
        for name in self._variables.keys() - variables.keys():
            os.environ.pop(name, None)
        changed = dict(variables.items() - self._variables.items())
        self._variables = variables
        os.environ.update(changed)
        time.tzset()
        if "HOSTNAME" in changed:
            ssl.RAND_add(os.urandom(32), 32)
            for generator in self._generators:
                generator.renew()


def set_up(shell: Any) -> None:
    tables = JSONFormatter(parent=shell.display_formatter, format_type=TABLE)
    tables.print_method = "_repr_table_"
    for kind in (pandas.DataFrame, pandas.Series):
        tables.for_type(kind, table_of)
    shell.display_formatter.formatters[TABLE] = tables
    shell.events.register("pre_run_cell", Identity().refresh)
