"""Holds the source to the table of folders in docs/architecture.md."""

import re
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
TABLE = re.findall(
    r"^\| ([\d.]+) \| `([\w/-]+)/` \|", (ROOT / "docs/architecture.md").read_text(), re.MULTILINE
)
ROWS = {folder: float(row) for row, folder in TABLE}
OUTSIDE_THE_TABLE = ("deploy/", "examples/", "tests/")


def sources():
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", "*.cc", "*.h"]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).splitlines()
    return [name for name in names if (ROOT / name).exists()]


def product_sources():
    return [name for name in sources() if not name.startswith(OUTSIDE_THE_TABLE)]


def folder_of(name):
    return next((folder for folder in ROWS if name.startswith(f"{folder}/")), None)


def includes_of(name):
    found = re.findall(r'^#include "(.+)"', (ROOT / name).read_text(), re.MULTILINE)
    return [f"include/{header}" if header.startswith("hutch/") else header for header in found]


def test_the_table_has_every_folder_and_no_other():
    assert {folder_of(name) or name for name in product_sources()} == set(ROWS)


def test_a_folder_includes_only_from_itself_and_from_lower_rows():
    upward = [
        f"{name} includes {header}"
        for name in product_sources()
        for header in includes_of(name)
        if folder_of(header) != folder_of(name)
        and ROWS.get(folder_of(header), float("inf")) >= ROWS[folder_of(name)]
    ]
    assert upward == []


def test_each_folder_of_unit_tests_mirrors_one_of_the_source():
    tested = {
        Path(name).parent.relative_to("tests/unit").as_posix()
        for name in sources()
        if name.startswith("tests/unit/") and name.endswith("_test.cc")
    }
    # The stored formats and protocols belong to many folders.
    assert {folder for folder in tested if not (ROOT / folder).is_dir()} == {"formats"}
