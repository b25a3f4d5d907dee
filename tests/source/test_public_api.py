"""include/hutch/ stands alone, and libhutch exports exactly what those headers offer."""

import os
import re
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

pytestmark = pytest.mark.batch

ROOT = Path(__file__).resolve().parents[2]
C_HEADER = ROOT / "include/hutch/hutch_c.h"
HEADERS = sorted(set((ROOT / "include/hutch").glob("*.h")) - {C_HEADER})
LIBRARY = ROOT / "build/libhutch.so"

# A program needs these to catch what the library throws.
ERROR_TYPE = [f"{part} for hutch::Error" for part in ("typeinfo", "typeinfo name", "vtable")]
FUNCTION_NAME = r"operator\(\)|operator[^(\s]+|~?\w+"


def includes_of(header):
    return re.findall(r'^#include [<"](.+)[>"]', header.read_text(), re.MULTILINE)


def public_statements(code):
    """Yields (scope, statement) for each public statement that ends in ';' and has no body."""
    # Each open brace, as [its namespace or class, whether what follows is public].
    scopes = []
    statement, parentheses = "", 0
    for token in re.split(r"([(){};]|\b(?:public|protected|private):)", code):
        parentheses += (token == "(") - (token == ")")
        if parentheses > 0 or not re.fullmatch(r"[{};]|\w+:", token):
            statement += token
            continue
        if token == "{":
            opened = re.match(r"\s*(namespace|class|struct) ([\w:]+)", statement)
            scopes.append([opened[2], opened[1] != "class"] if opened else [None, False])
        elif token == "}":
            scopes.pop()
        elif token != ";":
            scopes[-1][1] = token == "public:"
        elif all(is_public for _, is_public in scopes):
            yield "::".join(name for name, _ in scopes), statement.strip()
        statement = ""


def offered_functions():
    """Counts the overloads of each public function that the headers leave to the library."""
    code = re.sub(r"//.*|#.*", "", "".join(header.read_text() for header in HEADERS))
    declared = set(re.findall(r"(?:class|struct) (\w+);", code))
    defined = set(re.findall(r"(?:class|struct) (\w+) [{:]", code))
    offered = Counter()
    for scope, statement in public_statements(code):
        # A user cannot call a function that takes a type which no public header defines.
        is_internal = set(re.findall(r"\w+", statement)) & (declared - defined)
        has_no_symbol = re.search(r"= (default|delete|0)$", statement)
        # Without template arguments, so that a std::function member is not taken for a method.
        while (shorter := re.sub(r"<[^<>]*>", "", statement)) != statement:
            statement = shorter
        function = re.match(rf"[^=(]*?({FUNCTION_NAME})\(", statement)
        if function and not is_internal and not has_no_symbol:
            offered[f"{scope}::{function[1]}"] += 1
    return offered + Counter(re.findall(r"^\w[\w* ]* (hutch_\w+)\(", C_HEADER.read_text(), re.M))


def exported_functions():
    """Counts the overloads of each exported function. Other symbols count by their name."""
    listing = ["nm", "--dynamic", "--defined-only", "--demangle", "-j", LIBRARY]
    # A constructor or a destructor has two symbols, which demangle alike.
    symbols = set(subprocess.check_output(listing, text=True).splitlines())
    exported = Counter()
    for symbol in symbols:
        name = re.sub(r"\[abi:\w+\]|@.*", "", symbol)
        function = re.match(rf"((?:\w+::)+(?:{FUNCTION_NAME}))\(", name)
        exported[function[1] if function else name] += 1
    del exported["HUTCH_0"]
    return exported


def test_headers_include_only_the_standard_library_libc_and_each_other():
    siblings = {f"hutch/{header.name}" for header in HEADERS}
    for header in HEADERS:
        for name in includes_of(header):
            assert name in siblings or re.fullmatch(r"[a-z_]+|unistd\.h", name), header


def test_the_umbrella_header_reaches_every_other():
    reached = [ROOT / "include/hutch/hutch.h"]
    for header in reached:
        included = [ROOT / "include" / name for name in includes_of(header) if "/" in name]
        reached += [other for other in included if other not in reached]
    assert sorted(reached) == HEADERS


def test_each_header_compiles_alone():
    def errors_of(header):
        command = ["c++", "-std=c++20", "-fsyntax-only", "-Wall", "-Wextra", "-Wpedantic"]
        command += ["-I", ROOT / "include", "-x", "c++", "-"]
        source = f"#include <hutch/{header.name}>\n"
        return subprocess.run(command, input=source, capture_output=True, text=True).stderr

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        assert "".join(pool.map(errors_of, [*HEADERS, C_HEADER])) == ""


def test_every_export_is_offered_by_a_header():
    assert sorted(exported_functions() - offered_functions()) == sorted(ERROR_TYPE)


def test_every_function_that_a_header_offers_is_exported():
    offered = offered_functions()
    assert offered["hutch::Sandbox::create"] == 1
    assert sorted(offered - exported_functions()) == []


def test_the_c_abi_has_only_grown():
    """Each line of the sample is a function, or the fields that a struct begins with."""
    code = " ".join(re.sub(r"/\*.*?\*/|#[^\n]*", "", C_HEADER.read_text(), flags=re.S).split())
    promised = (ROOT / "tests/samples/c-abi.txt").read_text().splitlines()
    assert len(promised) > 40
    assert [line for line in promised if line not in code] == []
