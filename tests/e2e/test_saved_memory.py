"""Memory, processes and streams through pauses and forks."""

import hashlib
import random
import threading

import pytest
from harness import eventually

MEGABYTE = 1000 * 1000

# Answers each line on its stdin: "add N" changes its counter, and "hash" shows its data.
KEEPER = """
import random, sys, zlib
data = random.randbytes(200 * 1000 * 1000)
counter = 0
for line in sys.stdin:
    answer, verb, *number = line.split()
    counter += sum(map(int, number))
    with open(answer, "w") as out:
        print(counter, zlib.crc32(data if verb == "hash" else data[::4096]), file=out)
"""


def ask(sandbox, question):
    return sandbox.sh(f"echo answers {question} >questions; cat answers", timeoutSeconds=0).split()


def fork(service, sandbox, count):
    reply = sandbox.call("POST", "/fork", {"count": count})
    return [service.sandbox(copy["id"]) for copy in reply["sandboxes"]]


@pytest.mark.parametrize("copies", [2, pytest.param(10, marks=pytest.mark.full)])
def test_a_python_process_survives_a_pause_a_restart_and_forks(service, default_sandbox, copies):
    sandbox = default_sandbox
    sandbox.write("keeper.py", KEEPER)
    sandbox.sh("mkfifo questions answers; python3 keeper.py <>questions >/dev/null 2>&1 &")
    _, whole = ask(sandbox, "hash")
    _, sample = ask(sandbox, "add 100")

    sandbox.call("POST", "/pause")
    service.restart()
    assert ask(sandbox, "hash") == ["100", whole]

    children = fork(service, sandbox, copies)
    for number, child in enumerate(children):
        assert ask(child, f"add {number}") == [str(100 + number), sample]
    assert ask(sandbox, "add 50") == ["150", sample]
    sandbox.stop()
    assert ask(children[-1], "hash") == [str(100 + copies - 1), whole]


# Writes a file, and checks what it reads back from the disk itself.
CHURN = """
while [ ! -e stop ]; do
  head -c 256k /dev/urandom >/dev/shm/$0
  dd if=/dev/shm/$0 of=file-$0 bs=16k oflag=direct conv=fsync 2>/dev/null
  dd if=file-$0 bs=16k iflag=direct 2>/dev/null | cmp - /dev/shm/$0 || exit 1
  echo >>rounds-$0
done
"""


def test_four_busy_vcpus_with_writes_in_flight_survive_a_pause_and_a_fork(service):
    sandbox = service.create(cpus=4)
    assert sandbox.sh("cat /sys/devices/system/cpu/cpu*/topology/core_id").split() == list("0123")
    for cpu in range(4):
        argv = ["taskset", "-c", str(cpu), "sh", "-c", CHURN, str(cpu)]
        sandbox.call("POST", "/processes", {"argv": argv, "id": f"churn-{cpu}"})

    def each_makes_a_round(guest):
        guest.sh(
            "rm -f rounds-*; for n in 0 1 2 3; do until [ -e rounds-$n ]; do sleep 0.2; done; done",
            timeoutSeconds=250,
        )

    each_makes_a_round(sandbox)
    sandbox.call("POST", "/pause")
    service.restart()
    each_makes_a_round(sandbox)
    for guest in [*fork(service, sandbox, 1), sandbox]:
        each_makes_a_round(guest)
        guest.sh("touch stop")
        for cpu in range(4):
            assert guest.call("GET", f"/processes/churn-{cpu}/result")["exitCode"] == 0


@pytest.mark.parametrize("change", ["/fork", "/pause"])
def test_a_stream_and_an_upload_pass_through_with_no_byte_lost_or_repeated(
    service, sandbox, change
):
    upload = random.Random(1).randbytes(8 * MEGABYTE)
    expected = "".join(f"{number}\n" for number in range(1, 300001)).encode()
    halfway, changed = threading.Event(), threading.Event()

    def upload_in_halves():
        yield upload[: len(upload) // 2]
        halfway.set()
        changed.wait()
        yield upload[len(upload) // 2 :]

    uploader = threading.Thread(target=sandbox.write, args=("upload", upload_in_halves()))
    uploader.start()
    with service.cli.popen("exec", sandbox.id, "--", "seq", "300000") as stream:
        received = stream.stdout.read(1000)
        halfway.wait()
        try:
            sandbox.call("POST", change, {})
            sandbox.call("POST", "/wake", {})
        finally:
            changed.set()
        received += stream.stdout.read()
    uploader.join()

    assert stream.returncode == 0
    assert hashlib.md5(received).hexdigest() == hashlib.md5(expected).hexdigest()
    assert sandbox.sh("md5sum <upload").split()[0] == hashlib.md5(upload).hexdigest()


def test_a_snapshot_writes_what_changed_and_a_paused_sandbox_has_no_process(service, sandbox, host):
    sandbox.sh("head -c 10000000 /dev/urandom >/dev/shm/change")
    monitor = sandbox.monitor_pid()
    assert 10 * MEGABYTE < sandbox.call("POST", "/pause")["lastSnapshotBytes"] < 30 * MEGABYTE
    eventually(lambda: host.run("test", "-e", f"/proc/{monitor}", check=False).returncode)

    forget = 'for layer in "$0"/*; do dd if="$layer" iflag=nocache count=0 status=none; done'
    host.run("sh", "-c", forget, service.home / "layers", check=False)
    sandbox.sh("cat /dev/shm/change >/dev/null")
    assert sandbox.call("POST", "/pause")["lastSnapshotBytes"] < 5 * MEGABYTE

    sandbox.sh("head -c 10000000 /dev/urandom >change")
    sandbox.call("POST", "/fork", {})
    sandbox.call("POST", "/fork", {})
    assert sandbox.info()["lastSnapshotBytes"] < 5 * MEGABYTE
