"""Commands that go wrong in other sandboxes."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import refusal
from harness.events import events, output

MEGABYTE = 1000 * 1000
KEPT = 1 << 20


def test_a_background_child_does_not_hold_up_its_parent_and_can_go_on_writing(sandbox):
    child = "until [ -e go ]; do sleep 0.1; done; seq 50000 && touch wrote; sleep 300"
    assert sandbox.sh(f"({child}) & echo up") == "up"
    sandbox.sh("touch go; until [ -e wrote ]; do sleep 0.1; done")


def test_a_timeout_ends_the_whole_tree_and_keeps_the_output(sandbox):
    listening = "netstat -ltn | grep -q :8000"
    server = f"setsid httpd -p 8000; until {listening}; do sleep 0.1; done; echo serving; sleep 999"

    def time_out(seconds):
        result = sandbox.exec(server, timeoutSeconds=seconds)
        assert (result.status, result.reply["timedOut"]) == (124, True)
        return result.stdout

    # On a slow host the time can run out before the server has started.
    assert any(time_out(seconds) == b"serving\n" for seconds in (2, 10, 60))
    assert sandbox.exec(listening).status == 1
    assert "httpd" not in sandbox.sh("ps -o comm")


def test_output_is_bytes_and_only_its_text_view_replaces_any(sandbox, cli):
    line = r"printf 'a\000b\377\376c'"
    assert sandbox.exec(line).stdout == b"a\0b\xff\xfec"
    assert cli("exec", sandbox.id, "--", "sh", "-c", line, text=False).stdout == b"a\0b\xff\xfec"
    assert sandbox.call("POST", "/exec", {"command": line})["stdout"] == "a\0b\ufffd\ufffdc"


def test_a_character_in_two_chunks_arrives_as_one(sandbox, api):
    body = {"command": r"printf '\344\270'; read x; printf '\226'", "openStdin": True, "id": "two"}
    with api.stream("POST", sandbox.path + "/exec/stream", json=body) as response:
        stream = events(response)
        _, first = next(stream), next(stream)
        api.post(sandbox.path + "/processes/two/stdin", content=b"\n")
        assert (output([first]), output(stream)) == (b"\xe4\xb8", b"\x96")
    assert sandbox.call("GET", "/processes/two/result")["stdout"] == "世"


def test_both_streams_flow_at_once_with_input_open_and_in_bounded_memory(service, sandbox, cli):
    size = 50 * MEGABYTE
    zeros = "dd if=/dev/zero bs=100000 count=500 status=none"
    arguments = ["exec", sandbox.id, "--", "sh", "-c", f"{zeros} >&2 & {zeros}; wait"]
    with (
        service.growing_by_at_most(16),
        cli.popen(*arguments, stdin=subprocess.PIPE) as command,
        ThreadPoolExecutor() as pool,
    ):
        sizes = list(pool.map(lambda pipe: len(pipe.read()), (command.stdout, command.stderr)))
        assert (sizes, command.wait()) == ([size, size], 0)
    assert sandbox.call("GET", "/footprint")["privateMemory"] < size


def test_more_output_than_is_kept_is_marked_with_its_true_size(sandbox):
    result = sandbox.exec("echo first; dd if=/dev/zero bs=100000 count=30; echo last")
    assert result.reply["stdoutTruncated"]
    assert result.reply["stdoutBytes"] == 3 * MEGABYTE + len("first\nlast\n")
    assert result.stdout == b"first\n" + bytes(KEPT - 11) + b"last\n"
    assert not result.reply["stderrTruncated"]


def test_a_new_client_finds_follows_and_signals_a_process_whose_client_went_away(sandbox, api):
    line = "trap 'echo caught; exit 7' TERM; echo ready; while :; do sleep 0.2; done"
    body = {"command": line, "id": "job"}
    with api.stream("POST", sandbox.path + "/exec/stream", json=body) as response:
        assert any(event["type"] == "stdout" for event in events(response))

    assert [entry["id"] for entry in sandbox.call("GET", "/processes")["processes"]] == ["job"]
    path = sandbox.path + "/processes/job/output"
    with api.stream("GET", path, params={"stdoutOffset": 2}) as response:
        sandbox.call("POST", "/processes/job/signal", {"signal": "SIGTERM"})
        *rest, last = events(response)
    assert (output(rest), last["exit"]["exitCode"]) == (b"ady\ncaught\n", 7)


def test_many_commands_run_at_once(sandbox):
    count = 12
    meet = f"touch here-$0; until [ $(ls | wc -l) = {count} ]; do sleep 1; done; echo $0"
    with ThreadPoolExecutor(count) as pool:
        answers = pool.map(lambda n: sandbox.sh(["sh", "-c", meet, str(n)]), range(count))
    assert list(answers) == [str(n) for n in range(count)]


@pytest.mark.parametrize("text", ["$(touch injected)", "a b 'c' \"d\"\n;e", "世界"])
def test_arguments_and_variables_stay_text(sandbox, text):
    argv = ["sh", "-c", 'printf "%s|%s" "$0" "$TEXT"', text]
    assert sandbox.sh(argv, env={"TEXT": text}) == f"{text}|{text}"
    assert sandbox.sh("ls") == ""


def test_an_id_joins_the_same_command_and_refuses_another(sandbox):
    padding = " " * 600
    line = f"echo first; echo ran >>runs{padding}"
    assert [sandbox.sh(line, id="step-1") for _ in range(2)] == ["first"] * 2
    others = [
        ("echo second; exit 7", {}),
        (f"{line}; exit 7", {}),
        (line, {"cwd": "/tmp"}),
        (line, {"env": {"KEY": "value"}}),
        (line, {"user": "root"}),
        (line, {"stdin": "input"}),
    ]
    for command, fields in others:
        error = refusal(sandbox.exec, command, id="step-1", **fields)
        assert (error.code, "step-1" in error.problem["detail"]) == ("conflict", True)
    assert sandbox.read("runs") == b"ran\n"


def test_in_a_new_sandbox_the_id_of_a_finished_command_is_free(service, sandbox):
    sandbox.sh("hostname", id="step-1")
    sandbox.sh("echo first", id="step-2")
    server = {"argv": ["sleep", "1000"], "id": "server"}
    pid = sandbox.call("POST", "/processes", server)["pid"]
    snapshot = sandbox.call("POST", "/snapshots", {})["id"]
    [fork] = sandbox.call("POST", "/fork", {})["sandboxes"]
    restored = service.api.call("POST", "/v1/sandboxes", {"snapshot": snapshot})

    for copy in (service.sandbox(fork["id"]), service.sandbox(restored["id"])):
        assert copy.sh("hostname", id="step-1") == copy.id
        assert copy.exec("echo second; exit 7", id="step-2").status == 7
        assert refusal(copy.exec, "echo third", id="step-2").code == "conflict"
        assert copy.call("POST", "/processes", server)["pid"] == pid
    sandbox.call("POST", "/rollback", {"snapshot": snapshot})
    assert refusal(sandbox.exec, "echo second", id="step-2").code == "conflict"
    service.api.call("DELETE", f"/v1/snapshots/{snapshot}")


def test_a_result_has_the_cpu_time_and_peak_memory_of_the_whole_tree_and_of_no_other(sandbox):
    meet = "head -c 1; : >$0; until [ -e $1 ]; do :; done"
    hold = f"dd if=/dev/zero bs=20M count=1 2>/dev/null | ({meet})"
    both = sandbox.exec(f"sh -c '{hold}' a b & sh -c '{hold}' b a; wait").reply
    assert 40 << 20 < both["peakMemory"] < 50 << 20
    assert both["durationMs"] / 4 < both["cpuTimeMs"] < both["durationMs"] * 1.1
    # Whatever earlier commands have left in memory is not the next one's.
    sandbox.sh("dd if=/dev/zero of=/dev/shm/file bs=1M count=10")
    for _ in range(3):
        idle = sandbox.exec("sleep 1").reply
        assert 0 < idle["peakMemory"] < 2 << 20 and 0 < idle["cpuTimeMs"] < 500
    assert sandbox.call("GET", f"/processes/{idle['id']}")["exit"]["cpuTimeMs"] == idle["cpuTimeMs"]


def test_each_limit_ends_only_a_command_that_passes_it_and_says_so(sandbox, cli):
    def causes(command, **limits):
        reply = sandbox.exec(command, limits=limits).reply
        names = ["timedOut", "outOfCpuTime", "outOfMemory", "outOfProcesses"]
        return [reply["exitCode"], *(name for name in names if reply[name])]

    allocate = "dd if=/dev/zero of=/dev/null bs=20M count=1; true"
    assert causes(allocate, memory="10MiB") == [137, "outOfMemory"]
    assert causes(allocate, memory="30MiB", cpuSeconds=60, processes=2) == [0]
    spin = "setsid sh -c 'while :; do :; done' & sleep 1000"
    assert causes(spin, cpuSeconds=0.5) == [124, "timedOut", "outOfCpuTime"]
    assert causes("sleep 2", cpuSeconds=1) == [0]
    assert causes("sleep 9 & sleep 9 & sleep 9 & wait", processes=3)[1:] == ["outOfProcesses"]
    assert refusal(sandbox.exec, "true", limits={"memory": 1000}).code == "invalid_argument"

    # A limit also holds for what a command leaves running.
    pid = sandbox.sh("(while :; do :; done) >/dev/null 2>&1 & echo $!", limits={"cpuSeconds": 1})
    sandbox.sh(f"while [ -e /proc/{pid} ]; do sleep 0.2; done")

    flags = ["--max-memory", "10M", "--max-cpu-time", "60", "--max-processes", "9"]
    killed = cli("exec", sandbox.id, *flags, "--", "sh", "-c", allocate, check=False)
    assert (killed.returncode, "--max-memory" in killed.stderr) == (137, True)


def test_a_command_can_wait_for_its_output_and_keep_a_note(sandbox):
    line = "(sleep 1; echo late) &"
    assert sandbox.sh(line, waitForOutput=True, id="noted", note="any text") == "late"
    assert sandbox.call("GET", "/processes/noted")["note"] == "any text"
    assert sandbox.exec("sleep 1000 &", waitForOutput=True, timeoutSeconds=1).status == 124
    assert sandbox.call("GET", "/stats")["memoryTotal"] < 256 << 20
