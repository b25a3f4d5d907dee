"""What a copy leaves out, by the rules of gitignore(5)."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass

_TOKEN = re.compile(rb"\*+|\[([!^]?+)(\]?(?:\\.|[^\]\\])*)\]|\\?(.)", re.DOTALL)


def _translate(token: re.Match[bytes]) -> bytes:
    if token[2] is not None:
        letters = re.sub(rb"\\(.)|([^-])", lambda m: re.escape(m[1] or m[2]), token[2])
        return b"(?!/)[" + (b"^" if token[1] else b"") + letters + b"]"
    if token[0] == b"?":
        return b"[^/]"
    return re.escape(token[3]) if token[3] else b"[^/]*"


@dataclass(frozen=True)
class Rule:
    # Matches a path from the top. A folder's path ends in a slash.
    pattern: re.Pattern[bytes]
    is_exception: bool


def rules_of(lines: Iterable[bytes], folder: bytes = b"") -> list[Rule]:
    rules = []
    for whole in lines:
        line = re.sub(rb"(?<!\\) +$", b"", whole.removesuffix(b"\r"))
        body = line.removeprefix(b"!").removesuffix(b"/")
        names = [name for name in body.split(b"/") if name]
        if not names:
            continue
        names = ([] if b"/" in body else [b"**"]) + names + ([b"*"] if names[-1] == b"**" else [])
        parts = (b"(?:[^/]+/)*" if n == b"**" else _TOKEN.sub(_translate, n) + b"/" for n in names)
        text = re.escape(folder) + b"".join(parts) + (b"" if line.endswith(b"/") else b"?")
        try:
            rules.append(Rule(re.compile(text), line.startswith(b"!")))
        except re.error:
            continue  # Such as [z-a], which matches nothing.
    return rules


def read_rules(file: bytes, folder: bytes) -> list[Rule]:
    if os.path.islink(file) or not os.path.isfile(file):
        return []
    with open(file, "rb") as opened:
        lines = opened.read().removeprefix(b"\xef\xbb\xbf").split(b"\n")
    return rules_of((line for line in lines if not line.startswith(b"#")), folder)


def rules_above(root: bytes) -> tuple[bytes, list[Rule]]:
    """The way from the top of the folder's repository to it, and the rules along that way."""
    top = os.path.realpath(root)
    names: list[bytes] = []
    while not os.path.exists(top + b"/.git"):
        top, name = os.path.split(top)
        if not name:
            return b"", []
        names.insert(0, name)
    way = b""
    rules = read_rules(top + b"/.git/info/exclude", way)
    for name in names:
        rules += read_rules(top + b"/" + way + b".gitignore", way)
        way += name + b"/"
    return way, rules


def is_named(rules: list[Rule], path: bytes) -> bool:
    last = next((rule for rule in reversed(rules) if rule.pattern.fullmatch(path)), None)
    return last is not None and not last.is_exception
