"""Converts between Python's names and types and those of the API."""

import dataclasses
import functools
import re
import types
import typing
from collections.abc import Mapping
from datetime import datetime
from typing import Any, TypeVar, cast

Json = dict[str, Any]
T = TypeVar("T")

# These fields are maps whose keys the user chose, so the keys are not put in camel case.
_VERBATIM = {"env", "labels"}


@functools.cache
def _camel_case(name: str) -> str:
    return re.sub(r"_([a-z])", lambda match: match[1].upper(), name)


def _dump(value: object) -> object:
    if isinstance(value, Mapping):
        return to_json(value)
    if isinstance(value, list | tuple):
        return [_dump(item) for item in value]
    return value


def to_json(fields: Mapping[str, Any]) -> Json:
    return {
        _camel_case(name): dict(value) if name in _VERBATIM else _dump(value)
        for name, value in fields.items()
        if value is not None
    }


def _load(kind: Any, value: Any) -> Any:
    if value is None:
        return None
    if isinstance(kind, types.UnionType):
        return _load(typing.get_args(kind)[0], value)
    if typing.get_origin(kind) is list:
        return [_load(typing.get_args(kind)[0], item) for item in value]
    if kind is datetime:
        return datetime.fromisoformat(value)
    if dataclasses.is_dataclass(kind):
        fields = dataclasses.fields(kind)
        make: Any = kind
        return make(**{f.name: _load(f.type, value.get(_camel_case(f.name))) for f in fields})
    return value


def from_json(kind: type[T], value: object) -> T:
    """Fills a dataclass, or a list of them. Fields that a newer service adds are left out."""
    return cast(T, _load(kind, value))
