"""Files go in and out as they are."""

import contextlib
import hashlib
import random

import pytest
from harness import eventually, refusal
from harness.api import ApiError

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


@pytest.mark.parametrize("count", [700, pytest.param(100_000, marks=pytest.mark.full)])
def test_a_listing_of_many_pieces_has_every_file_once(sandbox, cli, count):
    sandbox.sh(f"seq {count} | xargs touch")
    listed = [line.split()[-1] for line in cli("ls", sandbox.id).stdout.splitlines()]
    assert sorted(map(int, listed)) == list(range(1, count + 1))


def test_a_missing_file_and_a_folder_are_refused_by_name(sandbox):
    for path, code in (("missing.txt", "file_not_found"), ("/etc", "is_directory")):
        error = refusal(sandbox.read, path)
        assert error.code == code
        assert path in error.problem["detail"]


# The request for each kind of change, and a shell's test of its result.
CHANGES = {
    "create": ("PUT", "", {"path": "a/b/new"}, '[ "$(cat a/b/new)" = new ]'),
    "replace": ("PUT", "", {"path": "old"}, '[ "$(cat old)" = new ]'),
    "mkdir": ("POST", "/mkdir", {"path": "c/d"}, "[ -d c/d ]"),
    "symlink": ("POST", "/symlink", {"path": "link", "target": "old"}, "[ -L link ]"),
    "chmod": ("POST", "/chmod", {"path": "old", "mode": "755"}, "[ -x old ]"),
    "rename": ("POST", "/rename", {"path": "unsynced", "to": "e/moved"}, "grep -q text e/moved"),
    "remove": ("DELETE", "", {"path": "old"}, "[ ! -e old ]"),
}
FILES_TO_CHANGE = "echo old >old; sync; echo text >unsynced"


def change(service, sandbox, kind):
    method, route, params, _ = CHANGES[kind]
    content = b"new" if method == "PUT" else None
    service.api.checked(method, f"{sandbox.path}/files{route}", params=params, content=content)


def test_each_change_flushes_the_disk_before_it_is_acknowledged(service, sandbox):
    def flushes():
        return int(sandbox.read("/sys/block/vdb/stat").split()[15])

    sandbox.sh(FILES_TO_CHANGE)
    for kind in CHANGES:
        before = flushes()
        change(service, sandbox, kind)
        assert flushes() > before, kind


@pytest.mark.parametrize(
    "kind",
    [pytest.param(kind, marks=[] if kind == "replace" else pytest.mark.full) for kind in CHANGES],
)
def test_an_acknowledged_change_survives_a_crash(service, sandbox, kind):
    sandbox.sh(FILES_TO_CHANGE)
    monitor = sandbox.monitor_pid()
    change(service, sandbox, kind)
    service.host.run("kill", "-KILL", monitor)
    eventually(lambda: sandbox.info()["state"] == "crashed")
    sandbox.call("POST", "/wake", {})
    sandbox.sh(CHANGES[kind][3])


@pytest.mark.full
def test_a_write_survives_the_guests_reboot(sandbox):
    def boot_id():
        with contextlib.suppress(ApiError):
            sandbox.call("POST", "/wake", {})
            return sandbox.read("/proc/sys/kernel/random/boot_id")

    first = boot_id()
    body = {"command": "read go; reboot -nf", "user": "root", "openStdin": True, "id": "reboot"}
    sandbox.call("POST", "/processes", body)
    sandbox.write("note", b"kept")
    with contextlib.suppress(ApiError):
        sandbox.call("POST", "/processes/reboot/stdin", close="true")
    eventually(lambda: boot_id() not in (None, first))
    assert sandbox.read("note") == b"kept"


@pytest.mark.full
def test_a_write_survives_a_power_cut(service, sandbox):
    sandbox.write("note", b"kept")
    service.power_cycle()
    sandbox.call("POST", "/wake", {})
    assert sandbox.read("note") == b"kept"


def test_a_write_in_place_that_does_not_fit_keeps_the_old_contents(sandbox):
    """The user may write the file, but cannot replace it in root's folder."""
    small = "mkdir /small; mount -t tmpfs -o size=64k,mode=755 none /small"
    sandbox.sh(f"{small}; echo old >/small/file; chmod 666 /small/file", user="root")
    assert refusal(sandbox.write, "/small/file", bytes(1 << 20)).code == "no_space"
    assert sandbox.read("/small/file") == b"old\n"


def test_a_file_has_attributes_and_can_be_written_for_a_user_with_roots_rights(sandbox):
    path = "/etc/made/file"
    assert refusal(sandbox.write, path, b"").code == "permission_denied"
    sandbox.write(path, b"", user="+user", attribute=["user.a=b=c", "user.d="])
    assert sandbox.sh(f"stat -c %U {path} /etc/made").split() == ["user", "user"]
    [listed] = sandbox.call("GET", "/files/list", path="/etc/made", attributes=True)["entries"]
    assert listed["attributes"] == {"user.a": "b=c", "user.d": ""}
    assert refusal(sandbox.write, path, b"", attribute="trusted.a=b").code == "invalid_argument"
    assert refusal(sandbox.write, "/etc/other", b"").code == "permission_denied"
