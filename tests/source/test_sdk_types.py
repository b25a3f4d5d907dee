"""Holds the Python SDK's models and options to api/openapi.yaml: no field more, and none fewer.

Each side is reduced to a shape: the set of the kinds of value that it allows. An object is a dict
of its fields' shapes. The TypeScript SDK needs no such test, because its types are generated.
"""

import dataclasses
import functools
import types
import typing
from collections.abc import Mapping
from datetime import datetime
from pathlib import Path

import pytest
import yaml
from hutch import models, options
from hutch._json import _camel_case, to_json

DOCUMENT = yaml.safe_load((Path(__file__).parents[2] / "api/openapi.yaml").read_text())
SCHEMAS = DOCUMENT["components"]["schemas"]


def request_of(method, path):
    return DOCUMENT["paths"][path][method]["requestBody"]["content"]["application/json"]["schema"]


def reply_of(method, path, status="200"):
    reply = DOCUMENT["paths"][path][method]["responses"][status]
    return reply["content"]["application/json"]["schema"]


PULL_BODY = request_of("post", "/v1/image-pulls")

# Each class, its schema, and the schema's fields that it leaves out on purpose. A class that is
# the type of a field is checked with the class that has the field.
CLASSES = {
    models.SandboxInfo: (SCHEMAS["Sandbox"], {"keptSnapshot"}),
    models.WokenSandbox: (SCHEMAS["Sandbox"], set()),
    models.ExecResult: (SCHEMAS["Result"], set()),
    models.ProcessInfo: (SCHEMAS["Process"], set()),
    models.FileInfo: (SCHEMAS["File"], set()),
    models.SnapshotInfo: (SCHEMAS["Snapshot"], set()),
    models.VolumeInfo: (SCHEMAS["Volume"], set()),
    models.ImageInfo: (SCHEMAS["Image"], set()),
    models.PrunedImages: (SCHEMAS["PrunedImages"], set()),
    models.UsageReport: (SCHEMAS["UsageReport"], set()),
    models.NetworkInfo: (SCHEMAS["Network"], set()),
    models.Denial: (SCHEMAS["Denial"], set()),
    models.SecretInfo: (SCHEMAS["Secret"], set()),
    models.Preview: (SCHEMAS["Preview"], set()),
    models.CopyReport: (SCHEMAS["CopyReport"], set()),
    models.Change: (SCHEMAS["Change"], set()),
    models.ContextInfo: (SCHEMAS["Context"], set()),
    models.CodeResult: (SCHEMAS["CodeResult"], set()),
    models.CodeError: (SCHEMAS["CodeError"], set()),
    models.GuestStats: (reply_of("get", "/v1/sandboxes/{id}/stats"), set()),
    models.FleetStats: (reply_of("get", "/v1/stats"), set()),
    models.RecordedEvent: (SCHEMAS["RecordedEvent"], set()),
    models.KeyInfo: (SCHEMAS["Key"], set()),
    models.NewKey: (reply_of("post", "/v1/keys", "201") | {"allOf": [SCHEMAS["Key"]]}, set()),
    models.Quota: (SCHEMAS["Quota"], set()),
    options.SandboxSize: (request_of("post", "/v1/sandboxes/{id}/resize"), set()),
    options.KeyOptions: (request_of("post", "/v1/keys"), set()),
    options.QuotaLimits: (request_of("patch", "/v1/quotas/{owner}"), set()),
    # The SDK fills in what these leave out, from a method's other arguments or from its lease.
    options.SandboxSettings: (SCHEMAS["CreateSandbox"], {"name", "getOrCreate"}),
    options.SandboxChanges: (SCHEMAS["UpdateSandbox"], {"leaseSeconds"}),
    options.ForkOptions: (request_of("post", "/v1/sandboxes/{id}/fork"), {"count"}),
    options.PullOptions: (PULL_BODY | {"allOf": [SCHEMAS["RegistryAccess"]]}, {"reference"}),
    options.CommandOptions: (SCHEMAS["Command"], {"command", "argv", "id"}),
    options.CodeOptions: (SCHEMAS["Cell"], {"code"}),
}
# These are the SDK's own, and are never sent.
CALLBACKS = options.FollowOptions.__optional_keys__ | {"on_result"}

SCALARS = {
    typing.Any: "any",
    str: "string",
    typing.AnyStr: "string",
    int: "integer",
    float: "number",
    bool: "boolean",
    datetime: "date-time",
    types.NoneType: "null",
}


def shape(*kinds):
    """A list in a fixed order, since a set cannot hold the dict of an object."""
    return sorted({repr(kind): kind for kind in kinds}.values(), key=repr)


def union(shapes):
    return shape(*(kind for one in shapes for kind in one))


def literal(value):
    return "null" if value is None else f"={value}"


def resolved(schema):
    while "$ref" in schema:
        schema = functools.reduce(dict.__getitem__, schema["$ref"].split("/")[1:], DOCUMENT)
    return schema


def schema_fields(schema, is_reply):
    """A reply's field that may be absent is None in a model. A request's is an optional key."""
    fields = {}
    for base in schema.get("allOf", []):
        fields |= schema_fields(resolved(base), is_reply)
    for name, field in schema["properties"].items():
        absent = [] if name in schema.get("required", []) else ["null" if is_reply else "absent"]
        fields[name] = shape(*schema_shape(field, is_reply), *absent)
    return dict(sorted(fields.items()))


def schema_shape(schema, is_reply):
    schema = resolved(schema)
    if not schema:
        return shape("any")
    if "properties" in schema:
        return shape(schema_fields(schema, is_reply))
    if "oneOf" in schema:
        return union(schema_shape(choice, is_reply) for choice in schema["oneOf"])
    if "enum" in schema or "const" in schema:
        return shape(*map(literal, schema.get("enum") or [schema["const"]]))
    if schema["type"] == "array":
        return shape(("list", schema_shape(schema["items"], is_reply)))
    if schema["type"] == "object":
        return shape(("map", schema_shape(schema["additionalProperties"], is_reply)))
    kinds = schema["type"] if isinstance(schema["type"], list) else [schema["type"]]
    is_time = schema.get("format") == "date-time"
    return shape(*("date-time" if is_time and kind == "string" else kind for kind in kinds))


def class_fields(cls, seen):
    seen.update(cls.__mro__)
    fields = {}
    for name, hint in typing.get_type_hints(cls).items():
        if name not in CALLBACKS:
            absent = ["absent"] if name in getattr(cls, "__optional_keys__", ()) else []
            fields[_camel_case(name)] = shape(*hint_shape(hint, seen), *absent)
    return dict(sorted(fields.items()))


def is_record(hint):
    return dataclasses.is_dataclass(hint) or typing.is_typeddict(hint)


def hint_shape(hint, seen):
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if is_record(hint):
        return shape(class_fields(hint, seen))
    if origin in (typing.Union, types.UnionType):
        return union(hint_shape(choice, seen) for choice in arguments)
    if origin is typing.Literal:
        return shape(*map(literal, arguments))
    if origin is list:
        return shape(("list", hint_shape(arguments[0], seen)))
    if origin in (dict, Mapping):
        return shape(("map", hint_shape(arguments[1], seen)))
    return shape(SCALARS[hint])


@pytest.mark.parametrize("cls", CLASSES, ids=lambda cls: cls.__name__)
def test_a_class_has_the_fields_of_its_schema(cls):
    schema, left_out = CLASSES[cls]
    expected = schema_fields(schema, is_reply=dataclasses.is_dataclass(cls))
    for name in left_out:
        del expected[name]
    assert class_fields(cls, set()) == expected


def test_every_class_is_checked():
    seen = set()
    for cls in CLASSES:
        class_fields(cls, seen)
    defined = {
        cls for module in (models, options) for cls in vars(module).values() if is_record(cls)
    }
    # A TypedDict does not record its bases, which these two are.
    bases = {options.FollowOptions, options.SandboxPolicy}
    # These are the SDK's own.
    assert defined - seen == bases | {models.Execution, options.CopyOptions, options.EventFilter}


def test_the_keys_of_a_map_are_sent_as_the_user_wrote_them():
    maps = {
        name
        for cls in filter(typing.is_typeddict, vars(options).values())
        for name, hint in typing.get_type_hints(cls).items()
        if typing.get_origin(hint) is Mapping
    }
    assert "labels" in maps
    for name in maps:
        assert to_json({name: {"my_key": "a"}}) == {_camel_case(name): {"my_key": "a"}}
