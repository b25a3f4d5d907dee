"""Files go in and out as they are."""

import hashlib
import random

import pytest
from harness import refusal

MEGABYTE = 1000 * 1000
NAMES = ["a b", 'it\'s "quoted"', "two\nlines", "данные/世界.txt", "-rf", "%41+&?#", "$(id)"]


@pytest.mark.parametrize("megabytes", [40, pytest.param(200, marks=pytest.mark.full)])
def test_a_large_random_file_returns_unchanged_in_bounded_memory(service, sandbox, megabytes):
    chance = random.Random(1)
    sent, received = hashlib.sha256(), hashlib.sha256()

    def chunks():
        for _ in range(megabytes):
            chunk = chance.randbytes(MEGABYTE)
            sent.update(chunk)
            yield chunk

    with service.growing_by_at_most(16):
        sandbox.write("random", chunks())
        with service.api.stream("GET", sandbox.path + "/files?path=random") as response:
            for chunk in response.iter_bytes():
                received.update(chunk)
    assert received.digest() == sent.digest()
    assert sandbox.sh("stat -c %s random") == str(megabytes * MEGABYTE)


def test_names_with_spaces_quotes_newlines_and_other_scripts(sandbox, cli):
    for name in NAMES:
        content = f"{name}\r\n\0".encode()
        sandbox.write(name, content)
        assert sandbox.exec(["cat", "--", name]).stdout == content
        assert cli("read", sandbox.id, f"./{name}", text=False).stdout == content
    listed = sandbox.call("GET", "/files/list", depth=2)["entries"]
    assert sorted(entry["path"] for entry in listed if entry["type"] == "file") == sorted(NAMES)
    assert "two\\nlines" in cli("ls", sandbox.id).stdout


def test_a_missing_file_and_a_folder_are_refused_by_name(sandbox):
    for path, code in (("missing.txt", "file_not_found"), ("/etc", "is_directory")):
        error = refusal(sandbox.read, path)
        assert error.code == code
        assert path in error.problem["detail"]
