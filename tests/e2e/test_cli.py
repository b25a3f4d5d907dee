"""The hutch command, as a shell sees it."""

import fcntl
import json
import os
import pty
import random
import re
import signal
import struct
import subprocess
import termios
from subprocess import PIPE

from harness import eventually

SHAPE = ["--image", "minimal", "--cpus", "1", "--memory", "256M"]
WAITS = ["sh", "-c", "echo up; exec sleep 1000"]


def tree(root):
    def describe(path):
        if path.is_symlink():
            return os.readlink(path)
        return (path.stat().st_mode & 0o700, path.is_dir() or path.read_bytes())

    return {str(path.relative_to(root)): describe(path) for path in root.rglob("*")}


def test_help_version_and_misuse(cli):
    assert re.fullmatch(r"hutch \d+\.\d+\.\d+\n", cli("--version").stdout)
    for name in re.findall(r"^  (\w+) ", cli("--help").stdout, re.MULTILINE):
        assert f"hutch {name}" in cli(name, "--help").stdout
    for arguments, status, mention in [
        ([], 2, "Usage"),
        (["frobnicate"], 2, '"frobnicate"'),
        (["read", "box"], 2, "PATH"),
        (["create", "--cpus", "two"], 2, "--cpus"),
        (["create", "--memory", "1T"], 1, "64 GiB"),
        (["cp", "a", "b"], 2, "NAME:PATH"),
        (["stop", "nobody"], 1, "nobody"),
        (["run", "--bogus", "true"], 125, "--bogus"),
        (["exec", "box"], 125, "command is required"),
        (["exec", "nobody", "--", "true"], 125, "nobody"),
        (["exec", "box", "--", "cat", os.fsdecode(b"\xff")], 125, "not UTF-8"),
    ]:
        result = cli(*arguments, check=False)
        assert (result.returncode, result.stdout) == (status, ""), arguments
        assert mention in result.stderr


def test_an_unreachable_service_is_named(cli, tmp_path):
    for url, mention in [(f"unix://{tmp_path}/none", "hutch serve"), ("nonsense", "https://")]:
        result = cli("ps", env={"HUTCH_URL": url}, check=False)
        assert result.returncode == 1 and url in result.stderr and mention in result.stderr


def test_run_passes_on_the_streams_and_status_and_cleans_up(cli, service):
    before = service.sandbox_ids()
    data = random.Random(1).randbytes(1 << 20)
    command = ["sh", "-c", "cat; echo oh >&2; exit 7"]
    result = cli("run", *SHAPE, "--", *command, input=data, text=False, check=False)
    assert (result.returncode, result.stdout == data, result.stderr) == (7, True, b"oh\n")
    assert service.sandbox_ids() == before


def test_exec_gives_the_statuses_of_a_shell(cli, sandbox):
    def status(*arguments):
        return cli("exec", sandbox.id, *arguments, check=False).returncode

    assert status("--timeout", "0.5", "--", "sleep", "1000") == 124
    assert status("--", "/etc/passwd") == 126
    assert status("--", "no-such-program") == 127
    assert status("--", "sh", "-c", "kill -9 $$") == 137
    options = ["-e", "A=b=c", "-w", "/tmp", "-u", "root"]
    script = ["sh", "-c", 'echo $A $PWD $(id -u) "$@"', "sh", "--", "--help", ""]
    assert cli("exec", sandbox.id, *options, *script).stdout == "b=c /tmp 0 -- --help \n"


def test_exec_ends_though_its_input_stays_open(cli, sandbox):
    with cli.popen("exec", sandbox.id, "--", "head", "-n1", stdin=PIPE, bufsize=0) as process:
        process.stdin.write(b"live\n")
        assert (process.stdout.read(), process.wait()) == (b"live\n", 0)


def test_ctrl_c_reaches_the_command_and_run_cleans_up(cli, service):
    before = service.sandbox_ids()
    with cli.popen("run", *SHAPE, "--", *WAITS) as process:
        assert process.stdout.readline() == b"up\n"
        process.send_signal(signal.SIGINT)
        assert (process.wait(), process.stderr.read()) == (-signal.SIGINT, b"")
    assert service.sandbox_ids() == before


def test_a_second_ctrl_c_kills_a_command_that_catches_the_first(cli, sandbox):
    script = "trap 'echo caught' INT; echo up; while :; do sleep 1; done"
    with cli.popen("exec", sandbox.id, "--", "sh", "-c", script) as process:
        for line in (b"up\n", b"caught\n"):
            assert process.stdout.readline() == line
            process.send_signal(signal.SIGINT)
        assert process.wait() == -signal.SIGINT
    eventually(lambda: sandbox.call("GET", "/processes")["processes"][0]["exit"])


def test_a_closed_pipe_ends_the_command_quietly(cli, sandbox):
    with cli.popen("exec", sandbox.id, "--", "yes") as process:
        assert process.stdout.readline() == b"y\n"
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (-signal.SIGPIPE, b"")
    eventually(lambda: sandbox.call("GET", "/processes")["processes"][0]["exit"])


def test_shell_takes_over_the_terminal_and_gives_it_back(cli, sandbox):
    master, slave = pty.openpty()
    fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("4H", 31, 97, 0, 0))
    settings = termios.tcgetattr(slave)

    def expect(text):
        seen = b""
        while text not in seen:
            seen += os.read(master, 4096)

    with cli.popen("shell", sandbox.id, stdin=slave, stdout=slave) as process:
        expect(b"$ ")
        os.write(master, b"stty size; sh -c 'echo $((6 * 7))th; exec sleep 1000'\r")
        expect(b"31 97\r\n42th")
        os.write(master, b"\x03")
        expect(b"$ ")
        os.write(master, b"exit 5\r")
        assert process.wait() == 5
    assert termios.tcgetattr(slave) == settings
    assert cli("shell", sandbox.id, input="echo piped\n").stdout == "piped\n"


def test_create_write_read_ls_ps_and_stop(cli):
    id = cli("create", "my box", *SHAPE, "--label", "test=cli").stdout.strip()
    assert cli("create", "my box", "--reuse").stdout.strip() == id
    assert cli("ps", "-q", "--label", "test=cli").stdout == id + "\n"
    assert re.search(rf"{id} +my box +running +1 +256 MiB +minimal", cli("ps").stdout)
    assert id in [entry["id"] for entry in json.loads(cli("ps", "--json").stdout)]

    data = bytes(range(256))
    hostile = "a\x1b[2J\nb"
    cli("write", "my box", hostile, input=data, text=False)
    assert cli("read", id, hostile, text=False).stdout == data
    assert cli("ls", id).stdout.endswith('  "a\\x1b[2J\\nb"\n')
    assert [entry["path"] for entry in json.loads(cli("ls", id, "--json").stdout)] == [hostile]
    assert cli("ls", id, "/etc/passwd").stdout.endswith("/etc/passwd\n")
    cli("exec", id, "--", "true", hostile)
    assert "\x1b" not in cli("ps", id).stdout
    missing = cli("read", id, hostile + "x", check=False)
    assert missing.returncode == 1 and "\x1b" not in missing.stderr
    with open("/dev/full", "w") as full:
        assert "No space" in cli("read", id, hostile, stdout=full, check=False).stderr

    cli("stop", "my box")
    assert id not in cli("ps").stdout


def test_cp_copies_a_folder_in_and_out(cli, sandbox, tmp_path):
    source = tmp_path / "project"
    (source / "a b/empty").mkdir(parents=True)
    (source / "a b/line\nbreak").write_bytes(bytes(range(256)))
    (source / os.fsdecode(b"\xff")).touch()
    (source / "run.sh").write_text("#!/bin/sh\necho ran\n")
    (source / "run.sh").chmod(0o755)
    (source / "link").symlink_to("a b")
    expected = tree(source)
    os.mkfifo(source / "pipe")

    assert "pipe" in cli("cp", source, f"{sandbox.id}:").stderr
    assert sandbox.sh("project/run.sh") == "ran"
    cli("cp", f"{sandbox.id}:project", tmp_path / "renamed")
    assert tree(tmp_path / "renamed") == expected

    cli("cp", source / "run.sh", f"{sandbox.id}:new/")
    cli("cp", f"{sandbox.id}:new/.", f"{tmp_path}/contents/")
    cli("cp", f"{sandbox.id}:new/run.sh", "one.sh", cwd=tmp_path / "contents")
    assert sorted(tree(tmp_path / "contents")) == ["one.sh", "run.sh"]


def test_dockers_flags_work(cli, sandbox):
    assert "/dev/pts/" in cli("exec", "-it", "--workdir", "/tmp", sandbox.id, "tty").stdout
    log = cli("exec", "-d", sandbox.id, "echo", "later").stdout.strip()
    eventually(lambda: sandbox.read(log).startswith(b"later\n"))
    assert sandbox.id in cli("ps", "-aq").stdout
    for command in ("stop", "pause", "wake"):
        assert cli(command).stderr == ""


def test_a_key_counts_on_the_socket_and_the_administrator_learns_whose_a_name_is(cli, api, sandbox):
    ann = {"HUTCH_API_KEY": api.call("POST", "/v1/keys", {"owner": "ann"})["token"]}
    hers = cli("create", "hers", "--image=minimal", "--cpus=1", "--memory=256M", env=ann).stdout
    assert cli("ps", "-q", env=ann).stdout == hers
    assert cli("ps", env={"HUTCH_API_KEY": "wrong"}, check=False).returncode == 1
    assert f'"ann" (its id is {hers.strip()})' in cli("ls", "hers", check=False).stderr
    bob = {"HUTCH_API_KEY": api.call("POST", "/v1/keys", {"owner": "bob"})["token"]}
    assert "ann" not in cli("ls", "hers", env=bob, check=False).stderr


def test_the_client_speaks_tls_with_a_key(make_service, host, tmp_path):
    folder = host.make_dir()
    subject = ["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"]
    request = ["openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", *subject]
    subprocess.run([*request, "-keyout", "key", "-out", "cert"], cwd=tmp_path, check=True)
    for name in ("key", "cert"):
        host.write(folder / name, (tmp_path / name).read_bytes())
    tls = ["--tls-cert", folder / "cert", "--tls-key", folder / "key"]
    service = make_service("--listen", "127.0.0.1:0", *tls)
    port = int(
        eventually(lambda: re.search(r"https://127.0.0.1:(\d+)", service.log.read_text()))[1]
    )
    good = {
        "HUTCH_URL": f"https://127.0.0.1:{host.reach_port(port)}",
        "HUTCH_API_KEY": service.api.call("POST", "/v1/keys", {"owner": "ann"})["token"],
        "HUTCH_CA_FILE": str(tmp_path / "cert"),
    }

    def complaint(*arguments, **changes):
        return service.cli(*arguments, env=good | changes, check=False).stderr

    assert service.cli("ps", "--json", env=good).stdout == "[]\n"
    assert "not trusted" in complaint("ps", HUTCH_CA_FILE="")
    assert "HUTCH_API_KEY" in complaint("ps", HUTCH_API_KEY="")
    assert "key" in complaint("ps", HUTCH_API_KEY="wrong")
    assert "Unix socket" in complaint("shutdown")
    service.cli("shutdown")
    eventually(lambda: not service.running())
    assert service.stop() == 0
