"""`hutch vm -- COMMAND`: a batch job, with no service and no socket."""

import hashlib
import json
import random
import secrets
import shlex
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import eventually
from hosts.scenario import SMALL


class Jobs:
    """Launches jobs. They share the service's home only to find its template made."""

    def __init__(self, host, home):
        self.host, self.home = host, home
        self.folder = host.make_dir()
        self.name = "job " + secrets.token_hex(4)
        self._earlier = self._sandboxes()

    def argv(self, script, *flags):
        start = ["env", "-C", self.folder, f"HUTCH_HOME={self.home}", "hutch", "vm"]
        return [str(word) for word in (*start, *flags, *SMALL, "--", "sh", "-c", script)]

    def line(self, script, *flags):
        return shlex.join(self.argv(script, *flags))

    def run(self, script, *flags, **options):
        return self.host.run(*self.argv(script, *flags), **options)

    def spawn(self, script, *flags):
        return self.host.spawn(*self.argv(script, *flags))

    def _sandboxes(self):
        return set(self.host.run("ls", "-A", self.home / "sandboxes").stdout.split())

    def leftovers(self):
        return self._sandboxes() - self._earlier

    def usage(self):
        return json.loads(self.host.read(self.folder / "usage.json"))


@pytest.fixture
def jobs(host, service):
    service.create().stop()
    return Jobs(host, service.home)


def test_the_streams_and_the_status_are_the_commands_and_nothing_is_left(jobs):
    data = random.Random(1).randbytes(600_000)
    result = jobs.run("cat; echo --kernel >&2; exit 9", input=data, text=False, check=False)
    assert (result.returncode, result.stderr) == (9, b"--kernel\n")
    assert result.stdout == data
    assert not jobs.leftovers()


def test_signals_are_passed_on_and_the_next_launch_clears_what_sigkill_left(jobs, host):
    script = "trap 'echo usr1' USR1; trap 'exit 7' TERM; echo ready; while :; do sleep 0.2; done"
    with jobs.spawn(script) as job:
        assert job.stdout.readline() == b"ready\n"
        job.signal(signal.SIGUSR1)
        assert job.stdout.readline() == b"usr1\n"
        job.signal(signal.SIGTERM)
        assert job.wait() == 7

    with jobs.spawn("hostname; sleep 1000") as killed:
        id = killed.stdout.readline().decode().strip()
    eventually(lambda: host.run("pgrep", "-f", f"hutch-vm[m].*{id}", check=False).returncode == 1)
    assert host.run(jobs.line("yes") + " | head -n 1").stdout == "y\n"
    assert not jobs.leftovers()


def test_folders_go_in_and_out_and_the_usage_is_written(jobs, host):
    host.run(
        f"cd {jobs.folder}; mkdir -p 'a: b/sub'; echo 6 >'a: b/sub/n'; ln -s sub/n 'a: b/link'"
    )
    script = "mkdir out; echo $(($(cat in/link) * 7)) >out/answer; sudo chmod 0 out; exit 3"
    flags = ["--copy-in", "a: b:in", "--copy-out", "out:results", "--usage", "usage.json"]
    assert jobs.run(script, *flags, check=False).returncode == 3
    assert host.read(jobs.folder / "results/answer") == b"42\n"
    usage = jobs.usage()
    assert (usage["exitCode"], usage["launches"], usage["bytesSent"]) == (3, 1, 0)
    assert min(usage["cpuTimeMs"], usage["hostCpuTimeMs"], usage["peakMemory"]) > 0

    missing = jobs.run("true", "--copy-out", "nothing", check=False)
    assert missing.returncode == 125 and "nothing" in missing.stderr


def test_it_mounts_a_volume_of_the_services_by_name(jobs, api):
    volume = api.call("POST", "/v1/volumes", {"name": jobs.name, "size": "128MiB"})
    try:
        jobs.run("echo kept >/data/file", "--volume", f"{jobs.name}:/data")
        assert jobs.run("cat /data/file", "-v", f"{volume['id']}:/data:ro").stdout == "kept\n"
    finally:
        api.call("DELETE", f"/v1/volumes/{volume['id']}")


def test_a_job_with_a_name_is_saved_by_sigterm_and_loses_and_repeats_no_byte(jobs, host):
    data = random.Random(2).randbytes(3_000_000)
    host.write(jobs.folder / "input", data)
    script = "cat; exit 5"
    line = f"exec {jobs.line(script, jobs.name, '--usage', 'usage.json')} <{jobs.folder}/input"
    # Its reader is behind, so at the signal every buffer between the input and the output is full.
    fifo = jobs.folder / "output"
    reader = f"exec <{fifo}; dd bs=1000 count=100 iflag=fullblock status=none; read _ <&3; cat"
    host.run("mkfifo", fifo)
    with host.spawn(f"exec 3<&0; {reader}") as output, host.spawn(f"{line} >{fifo}") as job:
        first = b""
        while len(first) < 100_000:
            first += output.stdout.read(100_000 - len(first))
        busy = jobs.run(script, jobs.name, check=False)
        assert (busy.returncode, "running already" in busy.stderr) == (125, True)
        job.signal(signal.SIGTERM)
        assert job.wait() == 75
        output.stdin.write(b"\n")
        first += output.stdout.readall()
    assert len(first) < len(data) and "exitCode" not in jobs.usage()

    other_command = jobs.run("true", jobs.name, check=False)
    assert (other_command.returncode, "another command" in other_command.stderr) == (125, True)
    other_input = jobs.run(script, jobs.name, input="other", check=False)
    assert (other_input.returncode, "same input" in other_input.stderr) == (125, True)

    second = host.run(line, text=False, check=False)
    assert (second.returncode, second.stderr) == (5, b"")
    assert hashlib.md5(first + second.stdout).digest() == hashlib.md5(data).digest()
    assert jobs.usage()["launches"] == 2
    assert not jobs.leftovers()


def test_a_killed_job_goes_on_from_its_last_save_and_restart_discards_that(jobs):
    script = "n=0; while sleep 0.3; do echo $((n += 1)); done"

    def launch(ending, *flags):
        with jobs.spawn(script, jobs.name, *flags) as job:
            first = int(job.stdout.readline())
            job.signal(ending)
            return [first, *map(int, job.stdout.readall().split())], job.wait()

    saved, status = launch(signal.SIGTERM)
    assert (saved[0], status) == (1, 75)
    assert launch(signal.SIGKILL)[0][0] == saved[-1] + 1
    assert launch(signal.SIGTERM)[0][0] == saved[-1] + 1
    assert jobs.run("echo afresh", jobs.name, "--restart").stdout == "afresh\n"
    assert not jobs.leftovers()


@pytest.mark.full
@pytest.mark.parametrize("ending", ["reboot", "poweroff"])
def test_a_named_job_that_ends_its_guest_fails_and_is_not_kept(jobs, ending):
    result = jobs.run(f"sudo {ending} -f; sleep 100", jobs.name, check=False)
    assert result.returncode == 125, result.stderr
    assert not jobs.leftovers()


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--socket", "/run/never.sock"], "not for a batch job"),
        (["--copy-in", "nothing"], "cannot copy in nothing"),
        (["--copy-out", "a:/proc/version/a"], "/proc/version/a"),
        (["--volume", "nothing:/data"], "no volume"),
        (["--restart"], "needs the job's NAME"),
    ],
)
def test_a_mistake_is_named_before_a_sandbox_starts(host, flags, message):
    home = f"HUTCH_HOME={host.make_dir()}"
    result = host.run("env", home, "hutch", "vm", *flags, "--", "true", check=False)
    assert (result.returncode, message in result.stderr) == (125, True), result.stderr


@pytest.mark.full
def test_twenty_jobs_at_once_each_give_their_own_answer(jobs):
    with ThreadPoolExecutor(20) as pool:
        results = pool.map(lambda n: jobs.run("read n; echo $((n * n))", input=f"{n}\n"), range(20))
        assert [(r.stdout, r.stderr) for r in results] == [(f"{n * n}\n", "") for n in range(20)]
    assert not jobs.leftovers()


@pytest.mark.full
def test_a_job_that_is_preempted_at_random_moments_gives_its_whole_output(jobs, host):
    chance = random.Random(3)
    data = chance.randbytes(20_000_000)
    host.write(jobs.folder / "input", data)
    # However quick the host is, the job outlasts the first launches.
    script = "dd bs=64k count=150 2>/dev/null; sleep 3; cat"
    line = f"{jobs.line(script, jobs.name)} <{jobs.folder}/input >>{jobs.folder}/output"
    statuses = []
    while 0 not in statuses:
        seconds = chance.uniform(0.2, 2 + len(statuses) / 10)
        # timeout(1) signals the job and then its whole process group.
        ended = host.run(f"timeout --preserve-status {seconds:.2f} {line}", check=False)
        assert ended.returncode in (0, 75, 143) and ended.stderr == ""
        statuses.append(ended.returncode)
    assert 75 in statuses
    assert host.run("cmp", jobs.folder / "input", jobs.folder / "output").stdout == ""
