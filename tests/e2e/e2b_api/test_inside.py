"""Commands, terminals, files, watches and ports, through E2B's published Python SDK."""

import asyncio
import io
import random

import pytest
from e2b import (
    AsyncSandbox,
    CommandExitException,
    FileNotFoundException,
    FileType,
    InvalidArgumentException,
    PtySize,
    Sandbox,
    TimeoutException,
)
from e2b.sandbox.filesystem.watch_handle import FilesystemEventType as Event
from harness import eventually

from .front_end import SIZE, sh

SERVER = "python3 -m http.server 8000"


def test_a_command_runs_in_a_login_shell_until_its_output_closes(box):
    line = "shopt -q login_shell && echo $USER $PWD $E2B_SANDBOX_ID; (sleep 1; echo late) &"
    assert sh(box, line) == f"user /home/user {box.sandbox_id}\nlate"
    assert sh(box, "echo $USER $PWD $A", user="root", envs={"A": "$(id)"}) == "root /root $(id)"
    with pytest.raises(CommandExitException) as raised:
        sh(box, "echo no >&2; kill -9 $$")
    assert (raised.value.exit_code, raised.value.stderr) == (-1, "no\n")
    with pytest.raises(InvalidArgumentException, match="/missing"):
        sh(box, "true", cwd="/missing")


def test_a_timeout_kills_the_shell_and_leaves_what_it_started(box):
    with pytest.raises(TimeoutException):
        box.commands.run("sleep 1001 & exec sleep 1002", timeout=5)
    eventually(lambda: not box.commands.list())
    assert sh(box, "pgrep -a sleep | cut -d' ' -f2-") == "sleep 1001"


def test_a_command_outlives_its_client_and_is_found_by_its_pid(box):
    line = "cat # " + "long " * 200
    started = box.commands.run(line, background=True, stdin=True, envs={"A": "b"}, timeout=0)
    started.disconnect()
    [found] = box.commands.list()
    assert (found.pid, found.args, found.envs) == (started.pid, ["-l", "-c", line], {"A": "b"})
    again = box.commands.connect(started.pid, timeout=0)
    box.commands.send_stdin(started.pid, "one ")
    box.commands.stream_input(started.pid, [b"two ", b"three"])
    box.commands.close_stdin(started.pid)
    assert again.wait().stdout == "one two three"
    assert not box.commands.kill(started.pid)


def test_a_terminal_is_resized(box):
    terminal, shown = box.pty.create(PtySize(rows=24, cols=80), timeout=0), []
    box.pty.resize(terminal.pid, PtySize(rows=31, cols=97))
    box.pty.send_stdin(terminal.pid, b"stty size; exit\n")
    terminal.wait(on_pty=shown.append)
    assert b"31 97" in b"".join(shown)


def test_files_go_anywhere_unchanged_and_belong_to_the_user(box):
    data = random.Random(1).randbytes(1 << 20) + b"\r\n--\r\n"
    box.files.write("/app/form", data, metadata={"Kind": "random"})
    box.files.write("/app/packed", io.BytesIO(data), gzip=True)
    box.files.write_files([{"path": "/app/a b;c", "data": ""}, {"path": "~/é", "data": "text"}])
    assert [box.files.read(f"/app/{name}", "bytes") for name in ("form", "packed")] == [data] * 2
    sh(box, "ln -s ../home/user/é /app/link")
    entries = {entry.name: entry for entry in box.files.list("/app")}
    assert list(entries) == ["a b;c", "form", "link", "packed"]
    form = entries["form"]
    assert (form.owner, form.permissions, form.metadata) == (
        "user",
        "-rw-r--r--",
        {"kind": "random"},
    )
    assert (entries["link"].type, entries["link"].symlink_target) == (
        FileType.SYMLINK,
        "/home/user/é",
    )
    assert box.files.make_dir("made/here") and not box.files.make_dir("made")
    assert box.files.rename("é", "made/moved").path == "/home/user/made/moved"
    box.files.remove("made")
    box.files.remove("made")
    with pytest.raises(FileNotFoundException):
        box.files.read("made/moved")


def test_a_polled_watch_has_each_change_at_once_and_outlasts_a_pause(box):
    box.files.write("watched/old", "old")
    watch = box.files.watch_dir("watched", recursive=True)
    assert watch.get_new_events() == []
    box.files.write("watched/old", "new")
    assert (Event.WRITE, "old") in [(each.type, each.name) for each in watch.get_new_events()]
    box.pause()
    box.connect()
    sh(box, "cd watched; chmod 600 old; mv old new; rm new")
    seen = [(each.type, each.name) for each in watch.get_new_events()]
    assert seen == [
        (Event.CHMOD, "old"),
        (Event.RENAME, "old"),
        (Event.CREATE, "new"),
        (Event.REMOVE, "new"),
    ]
    watch.stop()


def test_the_async_sdk_streams_a_watch():
    async def main():
        box, events = await AsyncSandbox.create(**SIZE), asyncio.Queue()
        await box.files.watch_dir(".", events.put_nowait, include_entry=True, timeout=0)
        await box.commands.run("mkdir new")
        return await events.get()

    event = asyncio.run(main())
    assert (event.type, event.entry.path) == (Event.CREATE, "/home/user/new")


def test_a_port_is_public_unless_the_create_says_otherwise(web, box):
    private = Sandbox.create(network={"allow_public_traffic": False}, **SIZE)

    def visit(sandbox, token=None):
        headers = {"E2B-Traffic-Access-Token": token} if token else {}
        return web.get("/page", headers={"Host": sandbox.get_host(8000)} | headers)

    assert "port is not open" in visit(box).json()["message"]
    for each in (box, private):
        each.files.write("page", each.sandbox_id)
        each.commands.run(SERVER, background=True, timeout=0)
    eventually(lambda: visit(box).text == box.sandbox_id)
    eventually(lambda: visit(private, private.traffic_access_token).text == private.sandbox_id)
    assert visit(private).status_code == visit(private, box.traffic_access_token).status_code == 403
    box.pause()
    assert "was not found" in visit(box).json()["message"]
