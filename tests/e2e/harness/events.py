"""Reading the API's streams of events."""

import base64
import json

from . import contract


def events(response):
    assert response.status_code == 200
    for line in response.iter_lines():
        event = json.loads(line)
        contract.validate(event, {"$ref": "#/components/schemas/Event"})
        if event["type"] != "ping":
            yield event


def output(stream, name="stdout"):
    return b"".join(base64.b64decode(event["data"]) for event in stream if event["type"] == name)
