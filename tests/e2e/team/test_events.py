"""The record of what happened, and the commands that look at a sandbox."""

import json
import signal

from harness import eventually, refusal

PANIC = "sysctl vm.panic_on_oom=2; echo 1M >/sys/fs/cgroup/commands/memory.max; tail /dev/zero"
SECRET = "s3cret-of-the-tenant"
VARIABLES = {"ONE": "value-at-create", "TWO": "value-of-a-call", "THREE": "it's in two"}

# Has a process that waits in a system call make a forbidden one instead, as an exploit would.
CALL_PTRACE = """
import ctypes, os, sys
ATTACH, GET_REGISTERS, SET_REGISTERS, DETACH = 16, 12, 13, 17
RAX, ORIG_RAX, RIP, SYS_PTRACE = 10, 15, 16, 101
ptrace, pid = ctypes.CDLL(None).ptrace, int(sys.argv[1])
registers = (ctypes.c_long * 27)()
assert ptrace(ATTACH, pid, None, None) == 0
os.waitpid(pid, 0)
ptrace(GET_REGISTERS, pid, None, registers)
assert registers[ORIG_RAX] >= 0
registers[RAX], registers[ORIG_RAX], registers[RIP] = SYS_PTRACE, -1, registers[RIP] - 2
ptrace(SET_REGISTERS, pid, None, registers)
ptrace(DETACH, pid, None, None)
"""


def events(holder, *flags):
    return [json.loads(line) for line in holder.cli("events", "--json", *flags).stdout.splitlines()]


def test_the_record_says_who_did_what_and_has_no_value(service, host, tenant, new_tenant):
    tenant.cli("secret", "set", "TOKEN", "--host", "api.test", input=SECRET)
    sandbox = tenant.create(
        name="chat", env={"ONE": VARIABLES["ONE"]}, network={"mode": "allow-list"}
    )
    with tenant.cli.popen("events", "chat", "--follow", "--type", "stopped", "--json") as follower:
        try:
            words = [SECRET, VARIABLES["ONE"], VARIABLES["TWO"], tenant.key["token"]]
            sandbox.sh("echo " + " ".join(words), env={"TWO": VARIABLES["TWO"]})
            sandbox.sh(["env", f"THREE={VARIABLES['THREE']}", "true"])
            sandbox.write("note", SECRET.encode())
            sandbox.exec("wget -q http://denied.test/")
            assert sandbox.call("GET", "/network/denials")["denials"]
            service.sandbox(sandbox.id).call("PATCH", body={"labels": {"team": "a"}})
            sandbox.call("POST", "/pause")
            assert events(tenant, "-n", 1)[0]["type"] == "paused"
            service.restart(signal.SIGKILL)
            sandbox.stop()
            assert json.loads(follower.stdout.readline())["sandbox"] == sandbox.id
        finally:
            follower.kill()

    record = events(tenant, "chat")
    kept = [event for event in record if event["type"] != "denied"]
    assert [(event["type"], event["by"]) for event in kept] == [
        *[(type, tenant.name) for type in ("created", "ran", "ran", "wrote", "ran")],
        ("changed", "admin"),
        *[(type, tenant.name) for type in ("paused", "stopped")],
    ]
    assert kept[1]["key"] == tenant.key["id"]
    assert kept[1]["details"]["command"] == "echo $TOKEN $ONE $TWO hutch_***"
    assert kept[2]["details"]["command"] == "env 'THREE=***' true"
    assert "denied.test" in tenant.cli("events", "--type", "denied", "--since", "1h").stdout
    stored = host.run(f"cat {service.home}/fleet.events*", text=False).stdout
    assert sandbox.id.encode() in stored
    for value in (SECRET, *VARIABLES.values(), tenant.key["token"]):
        assert value.encode() not in stored

    query = {"cursor": record[-3]["id"], "sandbox": sandbox.id}
    with tenant.api.stream("GET", "/v1/events/stream", params=query) as response:
        lines = (json.loads(line) for line in response.iter_lines())
        streamed = (line["event"] for line in lines if line["type"] == "event")
        assert [next(streamed), next(streamed)] == record[-2:]
    assert events(new_tenant(), sandbox.id) == []


def test_an_argument_that_looks_like_an_assignment_shows_no_part_of_a_value(tenant):
    sandbox = tenant.create(env={"KEY": "c2VjcmV0IQ=="})
    for word in ("c2VjcmV0IQ==", "https://ann:p=w@example.com", 'A=it\'s "so" secret'):
        sandbox.sh(["true", word])
    assert [event["details"]["command"] for event in events(tenant, "--type", "ran")] == [
        "true $KEY",
        "true https://***@example.com",
        "true 'A=***'",
    ]


def test_a_crash_says_why_and_the_console_outlasts_it(service, host, cli):
    def crash_of(sandbox):
        [event] = eventually(lambda: events(service, sandbox.id, "--type", "crashed"))
        inspected = json.loads(cli("inspect", sandbox.id).stdout)
        assert inspected["state"] == "crashed"
        assert event["details"]["reason"] in json.dumps(inspected, ensure_ascii=False)
        return event["details"]["reason"]

    panicking, confined, greedy = (service.create() for _ in range(3))
    assert panicking.id in eventually(lambda: cli("stats", "--json", panicking.id).stdout)
    panicking.sh(r"printf '<2>last \033[2Jwords\n' | sudo tee /dev/kmsg")
    assert refusal(panicking.exec, PANIC, user="root").code == "sandbox_crashed"

    host.run("python3", "-c", CALL_PTRACE, confined.monitor_pid())

    path = host.read(f"/proc/{greedy.monitor_pid()}/cgroup").decode().strip().removeprefix("0::")
    host.write(f"/sys/fs/cgroup{path}/memory.max", "32M")
    refusal(greedy.sh, "dd if=/dev/zero of=/dev/null bs=128M count=1")

    assert "panic" in crash_of(panicking)
    assert "seccomp" in crash_of(confined)
    assert "more memory" in crash_of(greedy)
    service.restart()
    eventually(lambda: service.log.read_text().count(f'crashed sandbox="{greedy.id}"') == 2)
    assert "seccomp" in crash_of(confined)
    assert "more memory" in crash_of(greedy)
    log = cli("logs", panicking.id).stdout
    assert "words" in log
    assert "Kernel panic" in log
    assert "\033" not in log
