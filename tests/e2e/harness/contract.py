"""Holds every reply that any test gets to api/openapi.yaml."""

import functools
import re
from urllib.parse import urlsplit

import jsonschema
import yaml

from .paths import ROOT

DOCUMENT = yaml.safe_load((ROOT / "api/openapi.yaml").read_text())
METHODS = ("get", "put", "post", "patch", "delete")
OPERATIONS = {
    (method.upper(), path): item[method]
    for path, item in DOCUMENT["paths"].items()
    for method in METHODS
    if method in item
}
PROBLEM = {"$ref": "#/components/responses/Problem"}


def resolved(node):
    if "$ref" not in node:
        return node
    return functools.reduce(dict.__getitem__, node["$ref"].split("/")[1:], DOCUMENT)


def validate(value, schema):
    """Also fails on a field that the schema does not mention."""
    closed = {"unevaluatedProperties": False} if {"properties", "$ref"} & schema.keys() else {}
    whole = schema | closed | {"components": DOCUMENT["components"]}
    jsonschema.Draft202012Validator(whole).validate(value)


def find_operation(request):
    path = urlsplit(request.url.raw_path.decode()).path
    for (method, pattern), operation in OPERATIONS.items():
        if method == request.method and re.fullmatch(re.sub(r"\{\w+\}", "[^/]+", pattern), path):
            return operation
    return {"responses": {"default": PROBLEM}}


def check_response(response):
    """An httpx hook. It leaves streamed bodies unread."""
    responses = find_operation(response.request)["responses"]
    described = responses.get(str(response.status_code), response.is_error and responses["default"])
    assert described, f"{response.request} gave the undocumented status {response.status_code}"
    media_type = response.headers.get("Content-Type", "").split(";")[0]
    content = {
        name.split(";")[0]: body
        for name, body in resolved(described).get("content", {"": {}}).items()
    }
    assert media_type in content, f"{response.request} gave the undocumented type {media_type!r}"
    if media_type in ("application/json", "application/problem+json"):
        response.read()
        validate(response.json(), content[media_type]["schema"])
