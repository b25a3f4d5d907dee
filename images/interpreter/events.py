"""Turns a kernel's messages into the events of api/openapi.yaml."""

import re
from typing import Any

Json = dict[str, Any]

FORMATS = {
    "text/plain": "text",
    "text/html": "html",
    "text/markdown": "markdown",
    "text/latex": "latex",
    "application/javascript": "javascript",
    "application/pdf": "pdf",
    "image/svg+xml": "svg",
    "image/png": "png",
    "image/jpeg": "jpeg",
    "application/json": "json",
    "application/vnd.hutch.table+json": "table",
    "application/vnd.hutch.chart+json": "chart",
}
COLOUR = re.compile(r"\x1b\[[0-9;]*m")


def result_of(data: Json, is_last_value: bool) -> Json:
    result = {name: data[kind] for kind, name in FORMATS.items() if kind in data}
    if "text" in result:
        result["text"] = COLOUR.sub("", result["text"])
    for name in result.keys() & {"png", "jpeg", "pdf"}:
        result[name] = "".join(result[name].split())
    return {"type": "result", "isLastValue": is_last_value} | result


def exception_event(name: str, message: str, traceback: str = "") -> Json:
    return {"type": "exception", "name": name, "message": message, "traceback": traceback}


def event_of(kind: str, content: Json) -> Json | None:
    match kind:
        case "stream":
            return {"type": content["name"], "text": content["text"]}
        case "execute_result" | "display_data" | "update_display_data" if content["data"]:
            return result_of(content["data"], kind == "execute_result")
        case "error":
            traceback = COLOUR.sub("", "\n".join(content["traceback"]))
            return exception_event(content["ename"], content["evalue"], traceback)
    return None
