"""Commands that go on after their tool call."""

import pytest
from harness import eventually

from .tools import run, text, tool


def test_a_slow_command_gives_its_output_so_far_and_goes_on(sandbox):
    command = "echo early; echo warning >&2; until [ -e go ]; do sleep 0.2; done; echo late; exit 3"
    job = run(sandbox, command, answer_seconds=3)
    assert "exitCode" not in job and "still running" in job["note"]
    assert (job["stdout"], job["stderr"]) == ("early\n", "warning\n")
    first = text(tool(sandbox, "read_job", jobId=job["jobId"]))
    assert first.endswith("is running.]\nearly\nwarning\n\n[To read on, pass offset 14.]")

    sandbox.call("POST", "/pause")
    sandbox.write("go", b"")
    rest = text(tool(sandbox, "read_job", jobId=job["jobId"], offset=14, waitSeconds=50))
    assert "ended with exit code 3" in rest and "early" not in rest
    log = text(tool(sandbox, "read_file", path=job["log"]))
    assert log == "early\nwarning\nlate\n[The job ended with exit code 3.]\n"


def test_an_explicit_timeout_still_kills(sandbox):
    assert run(sandbox, "sleep 1000", answer_seconds=0, timeoutSeconds=3)["exitCode"] == 124


def test_a_job_is_listed_awaited_and_stopped(sandbox):
    started = run(sandbox, "sleep 1; echo ready; sleep 1000", background=True)
    left = run(sandbox, "(sleep 1; echo ready; sleep 1001) & echo started")
    assert (left["exitCode"], left["stdout"]) == (0, "started\n")
    for job in (started, left):
        assert "ready\n" in text(tool(sandbox, "read_job", jobId=job["jobId"], waitFor="ready"))
        listed = text(tool(sandbox, "stop_job", jobId="mistyped"), is_error=True)
        assert f"Job {job['jobId']} is running" in listed
        assert "Stopped" in text(tool(sandbox, "stop_job", jobId=job["jobId"]))
    assert "sleep" not in sandbox.sh("ps")
    assert "is running" not in text(tool(sandbox, "read_job"))


@pytest.mark.full
def test_a_job_keeps_its_sandbox_awake_unless_it_only_serves(service):
    box = service.create(idlePauseSeconds=1)
    run(box, "httpd -f -p 8080", background=True)
    jobs = [
        run(box, "httpd -p 8081; sleep 5; echo done", background=True),
        run(box, "(sleep 9; echo done) &"),
    ]
    eventually(lambda: box.info()["state"] == "paused")
    # A guest's timers stand still in a pause, so neither could end between the wake and the read.
    assert [box.read(job["log"]) for job in jobs] == [b"done\n"] * 2


def test_a_log_cannot_fill_the_disk(sandbox):
    job = run(sandbox, "dd if=/dev/zero bs=1M count=140; echo last", background=True)
    eventually(lambda: "ended" in text(tool(sandbox, "read_job", jobId=job["jobId"]))[:50])
    assert 64 < int(sandbox.sh("du -sm /var/log/jobs").split()[0]) < 90
    assert "last" in sandbox.sh(f"tail -c 50 {job['log']}")
