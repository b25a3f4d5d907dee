"""The Python SDK's blocking API."""

import io
import random
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import hutch
import pytest
from harness import eventually
from harness.api import MINIMAL
from hutch import Hutch, Sandbox
from network.test_previews import visitor

BYTES = random.Random(1).randbytes(300_000)


def sh(box, command):
    return box.exec(command, check=True).stdout.rstrip()


def test_a_command_gives_its_status_and_output_and_its_words_stay_text(box):
    command = 'echo "$snake_case" $PWD; id -u >&2; exit 3'
    result = box.exec(command, cwd="/tmp", env={"snake_case": "$(b)"}, user="root")
    assert (result.exit_code, result.stdout, result.stderr) == (3, "$(b) /tmp\n", "0\n")

    text = '\'; touch x; echo "$HOME" `é`'
    assert box.exec(["printf", "%s", text]).stdout == text

    late = box.exec("sleep 1000", timeout_seconds=0.1)
    assert (late.exit_code, late.timed_out) == (124, True)

    spun = box.exec("while :; do :; done", limits={"cpu_seconds": 0.2, "memory": "8MiB"})
    assert spun.out_of_cpu_time and spun.cpu_time_ms >= 200 and 0 < spun.peak_memory < 8 << 20

    with pytest.raises(hutch.CommandError, match="exited with 2: why") as failure:
        box.exec("echo why >&2; exit 2", check=True)
    assert failure.value.result.exit_code == 2


def test_bytes_pass_unaltered_and_long_output_is_marked_as_cut(box):
    for data in (b"\0\xff\r\n", BYTES):
        assert box.exec_bytes("cat", stdin=data).stdout == data

    pieces = []
    long = box.exec("head -c 1500000 /dev/zero", on_stdout=pieces.append)
    assert (long.stdout_truncated, long.stdout_bytes) == (True, 1500000)
    assert sum(map(len, pieces)) == 1500000


def test_a_streamed_result_is_the_one_that_the_service_gives(box):
    # Both cuts fall inside a character.
    command = "yes 世界世 | head -c 1100003; printf 'a\\377' >&2; exit 3"
    varying = {"id": "", "duration_ms": 0, "cpu_time_ms": 0, "peak_memory": 0}
    whole, streamed = (box.exec(command, **options) for options in ({}, {"on_stdout": len}))
    assert whole.stdout_truncated
    assert vars(streamed) | varying == vars(whole) | varying


def test_a_streamed_exec_wakes_a_sandbox_that_was_paused_under_it(service, box):
    sandbox = service.sandbox(box.id)
    command = "echo up; sleep 1; echo on"
    result = box.exec(
        command, on_stdout=lambda text: "up" in text and sandbox.call("POST", "/pause")
    )
    assert result.stdout == "up\non\n"


def test_a_process_takes_live_input_and_another_client_attaches_to_it(client, box):
    process = box.spawn(r"printf 'one\n\303'; read word; printf '\251 %s\n' $word; exec sleep 1000")
    lines = process.stdout.lines()
    assert next(lines) == "one"
    process.stdin.write("two\n")
    assert next(lines) == "é two"
    process.detach()

    other = Sandbox.connect(box.id, client=client)
    assert [(each.id, each.exit) for each in other.processes()] == [(process.id, None)]
    attached = other.attach(process.id)
    attached.signal("SIGTERM")
    assert (attached.stdout.read(), attached.wait().signal) == ("one\né two\n", 15)
    with pytest.raises(hutch.ConflictError):
        attached.stdin.write("late")

    terminal = box.spawn("read _; stty size", pty={"rows": 10, "columns": 20})
    terminal.resize(rows=30, columns=90)
    terminal.stdin.write("\n")
    assert terminal.stdout.read().split() == ["30", "90"]


def test_files_keep_their_bytes_and_their_odd_names(box, tmp_path):
    name = "a b+c&d=e#f?%41/é\n"
    assert box.files.write(name, BYTES).path == f"/workspace/{name}"
    assert b"".join(box.files.stream(name)) == BYTES
    assert box.files.read_bytes(name, offset=7, length=3) == BYTES[7:10]
    box.files.write("text", "\ufeffone\r\n")
    assert box.files.read("text") == "\ufeffone\r\n"

    local, back = tmp_path / "local", tmp_path / "back"
    local.write_bytes(BYTES)
    local.chmod(0o700)
    assert box.files.upload(local, "copy").mode == "0700"
    box.files.download("copy", back)
    with pytest.raises(FileNotFoundError, match="missing"):
        box.files.download("missing", back)
    assert back.read_bytes() == BYTES


def test_files_are_listed_moved_and_removed(box):
    files = box.files
    files.mkdir("a/b")
    files.write("one", "1")
    files.rename("one", "a/one")
    files.chmod("a/one", 0o600)
    files.symlink("one", "a/link")
    assert [each.path for each in files.list(depth=2)] == ["a", "a/b", "a/link", "a/one"]
    assert files.stat("a/link").mode == "0600"
    assert files.stat("a/link", follow_links=False).link_target == "one"

    with pytest.raises(hutch.PermissionDeniedError):
        files.write("/etc/note", BYTES * 7)
    assert files.write("/etc/note", "", user="root").uid == 0
    files.remove("a", recursive=True)
    assert not files.exists("a")


def test_an_error_in_its_scope_stops_an_unnamed_sandbox_which_then_says_so(client, service):
    with pytest.raises(KeyError), Sandbox.create(client=client, **MINIMAL) as box:
        raise KeyError
    assert box.id not in service.sandbox_ids()
    with pytest.raises(hutch.SandboxNotFoundError, match=r"(?i)stopped.*create"):
        box.exec("true")
    box.stop()
    assert box.usage().runs == 1


def test_a_second_turn_after_an_idle_pause_finds_its_files_and_its_running_process(client):
    def open_chat(_=None):
        return Sandbox.get_or_create("..", client=client, idle_pause_seconds=1, **MINIMAL)

    with ThreadPoolExecutor(5) as pool:
        assert len({box.id for box in pool.map(open_chat, range(5))}) == 1
    with open_chat() as box:
        box.files.write("notes", "turn one")
        counter = box.spawn("while read _; do echo $((count += 1)); done")
        counter.stdin.write("\n")
    watcher = Sandbox.connect("..", client=client)
    eventually(lambda: watcher.info().pause_reason == "idle")

    with open_chat() as box:
        assert box.files.read("notes") == "turn one"
        again = box.attach(counter.id)
        again.stdin.close("\n")
        assert again.stdout.read() == "1\n2\n"


def test_a_pause_keeps_streams_and_ends_the_lease_and_the_next_call_takes_a_new_one(box):
    cat = box.spawn("cat")
    box.pause()
    paused = box.info()
    assert (paused.state, paused.lease) == ("paused", None)
    cat.stdin.close("still here")
    assert cat.stdout.read() == "still here"
    assert box.info().lease.seconds == 60
    assert box.extend_lease(86_400).ends_at - paused.created_at >= timedelta(days=1)


def test_forks_and_snapshots_have_the_memory_and_files_of_their_source(client, service, box):
    pid = sh(box, "echo first >note; sleep 1000 & echo $!")
    assert box.update(labels={"the_app": "a=b&c"}).labels == {"the_app": "a=b&c"}
    with box.fork(labels={"role": "copy"}) as copy:
        (listed,) = client.list_sandboxes(labels={"the_app": "a=b&c", "role": "copy"})
        assert (listed.id, listed.forked_from) == (copy.id, box.id)
        assert sh(copy, "echo changed >note; pidof sleep") == pid
    assert copy.id not in service.sandbox_ids()

    snapshot = box.snapshot("from python")
    box.files.write("note", "second")
    box.rollback("from python")
    with Sandbox.create(client=client, snapshot=snapshot.id) as restored:
        assert (sh(box, "cat note"), sh(restored, "cat note")) == ("first", "first")
    assert snapshot.id in [each.id for each in client.list_snapshots()]
    client.delete_snapshot(snapshot.id)


def test_a_volume_outlives_its_sandbox(client):
    volume = client.create_volume("from python", size="128MiB")
    mount = {"volume": volume.id, "path": "/data"}
    with Sandbox.create(client=client, volumes=[mount], **MINIMAL) as writer:
        writer.files.write("/data/note", "kept")
        (held,) = [each for each in client.list_volumes() if each.id == volume.id]
        assert held.mounts[0].sandbox_id == writer.id
        with pytest.raises(hutch.ConflictError, match="pause"):
            client.resize_volume(volume.id, "192MiB")
    with Sandbox.create(client=client, volumes=[mount | {"read_only": True}], **MINIMAL) as reader:
        assert sh(reader, "cat /data/note; ! touch /data/other") == "kept"
    assert client.resize_volume("from python", "192MiB").size == 192 << 20
    client.delete_volume("from python")


def test_a_sandbox_gives_its_stats_and_while_paused_its_console_and_a_larger_disk(client, box):
    box.exec(r"printf '<2>not UTF-8: \377\n' >/dev/kmsg", user="root", check=True)
    assert 0 < box.stats().memory_used < 256 << 20
    (load,) = client.stats(sandbox=box.id).busiest
    assert (load.id, load.memory) == (box.id, 256 << 20)

    box.pause()
    assert "not UTF-8: \ufffd" in box.logs()
    grown = box.resize(disk="11GiB")
    assert (grown.disk, grown.state, grown.lease) == (11 << 30, "paused", None)


@pytest.mark.full
def test_a_resize_that_boots_a_paused_sandbox_takes_its_lease_again(box):
    box.pause()
    resized = box.resize(memory="192MiB")
    assert (resized.memory, resized.state, resized.lease.seconds) == (192 << 20, "running", 60)


def test_keys_are_narrowed_and_a_quota_refuses_with_its_own_error(service, client, box):
    tenant = Hutch(service.url, api_key=client.create_key(owner="python").token)
    assert client.set_quota("python", sandboxes=0, stored_bytes="1GiB").limits.sandboxes == 0
    with pytest.raises(hutch.QuotaExceededError, match="quota of 0 sandboxes"):
        Sandbox.create(client=tenant, **MINIMAL)
    (quota,) = tenant.list_quotas()
    assert (quota.limits.stored_bytes, quota.limits.cpus, quota.used.cpus) == (1 << 30, None, 0)
    assert client.list_sandboxes(owner="python") == []

    key = client.create_key(sandbox=box.id, read_only=True, expires_in_seconds=3600)
    assert key.expires_at > key.created_at and key.token not in repr(key)
    assert key.id in [each.id for each in client.list_keys()]
    onlooker = Sandbox.connect(box.id, client=Hutch(service.url, api_key=key.token))
    with pytest.raises(hutch.PermissionDeniedError, match="read-only"):
        onlooker.exec("true")
    with client.follow_events(key=key.id, since=key.created_at) as events:
        assert next(events).type == "refused"
    client.revoke_key(key.id)
    with pytest.raises(hutch.AuthenticationError):
        onlooker.info()


def test_a_spending_cap_ends_a_wait_with_its_own_error_and_can_be_lifted(client, box):
    busy = box.spawn("while :; do :; done")
    since = box.update(spending_cap=0.000001).created_at - timedelta(hours=1)
    with pytest.raises(hutch.SpendingCapError):
        busy.wait()
    (used,) = client.usage(sandbox=box.id, since=since).sandboxes
    assert used.cost.total >= 0.000001
    box.update(spending_cap="none")
    assert sh(box, "echo back") == "back"


def test_a_sandbox_has_a_policy_secrets_and_previews(client, host):
    secret = client.set_secret("PY_TOKEN", "the real value", hosts=["api.test"])
    network = {"allow": ["api.test"], "secrets": ["PY_TOKEN"], "max_connections": 7}
    with Sandbox.create(client=client, network=network, **MINIMAL) as box:
        assert sh(box, "echo $PY_TOKEN") == secret.placeholder
        assert secret in client.list_secrets()
        assert box.exec("wget -q http://other.test").exit_code != 0
        assert box.denials()[0].name == "other.test"
        assert (box.network().mode, box.network().max_connections) == ("allow-list", 7)
        assert box.set_network(mode="none", secrets=[]).mode == "none"
        client.delete_secret("PY_TOKEN")

        sh(box, "echo welcome >index.html; httpd -p 127.0.0.1:8080")
        preview = box.preview(8080)
        assert box.previews() == [preview]
        with visitor(host, preview.url) as browser:
            assert browser.get("/").text == "welcome\n"
            box.revoke_preview(8080)
        assert box.previews() == []


def test_a_remote_service_takes_its_key_and_a_wrong_one_says_what_to_do(remote, monkeypatch):
    for name in ("HUTCH_URL", "HUTCH_API_KEY", "HUTCH_CA_FILE"):
        monkeypatch.setenv(name, remote[name])
    with Sandbox.create(client=Hutch(), **MINIMAL) as box:
        assert (sh(box, "hostname"), box.info().owner) == (box.id, "ann")
    for key in ("wrong", ""):
        with pytest.raises(hutch.AuthenticationError, match="HUTCH_API_KEY"):
            Sandbox.create(client=Hutch(api_key=key))
    with pytest.raises(hutch.ServiceUnavailableError, match="HUTCH_CA_FILE"):
        Hutch(ca_file=remote["OTHER_CA_FILE"]).tools()


def test_bad_input_is_refused_by_name(client):
    with pytest.raises(hutch.InvalidArgumentError, match="cpus"):
        Sandbox.create(client=client, cpus=99)
    with pytest.raises(hutch.InvalidArgumentError, match="memroy"):
        Sandbox.create(client=client, memroy=1)
    with pytest.raises(hutch.InvalidArgumentError, match="empty"):
        Sandbox.connect("", client=client)
    with pytest.raises(hutch.InvalidArgumentError, match="write https:"):
        Hutch("localhost:80")


def test_files_and_buffers_are_written_and_async_callbacks_awaited(box, tmp_path):
    (tmp_path / "file").write_bytes(b"skipped" + BYTES)
    with open(tmp_path / "file", "rb") as file:
        file.read(7)
        for content in (file, io.BytesIO(BYTES), bytearray(BYTES), memoryview(BYTES), [BYTES]):
            box.files.write("copy", content)
            assert box.files.read_bytes("copy") == BYTES
    assert box.files.write("text", io.StringIO("é")).size == 2
    heard = []

    async def listen(*what):
        heard.append(what)

    box.exec("cat", stdin=bytearray(b"hi"), on_stdout=listen)
    box.files.upload_folder(tmp_path, "folder", on_progress=listen)
    assert (heard[0], heard[-1]) == (("hi",), (1, len(BYTES) + 7))
