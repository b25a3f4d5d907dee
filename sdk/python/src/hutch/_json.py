"""Converts between Python's names and types and those of the API."""

import dataclasses
import functools
import re
import types
import typing
from collections.abc import Callable, Mapping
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


@functools.cache
def _loader(kind: Any) -> Callable[[Any], Any]:
    """Looks into each type only once, which is most of the cost of a long listing."""
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        return _loader(typing.get_args(kind)[0])
    if typing.get_origin(kind) is list:
        load_item = _loader(typing.get_args(kind)[0])
        return lambda items: [load_item(item) for item in items]
    if kind is datetime:
        return datetime.fromisoformat
    if dataclasses.is_dataclass(kind):
        fields = [
            (f.name, _camel_case(f.name), _loader(cast(Any, f.type)))
            for f in dataclasses.fields(kind)
        ]
        make: Any = kind
        return lambda json: make(
            **{
                name: None if json.get(key) is None else load(json[key])
                for name, key, load in fields
            }
        )
    return lambda value: value


def from_json(kind: type[T], value: object) -> T:
    """Fills a dataclass, or a list of them. Fields that a newer service adds are left out."""
    return cast(T, _loader(cast(Any, kind))(value))
