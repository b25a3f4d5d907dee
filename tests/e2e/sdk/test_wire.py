"""What the command and both SDKs make of a busy service, of late answers and of proxies."""

import json
import random
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from pathlib import Path
from subprocess import PIPE

import pytest
from harness import BUILD, ROOT, eventually

from .fake_service import (
    EXIT,
    FILE,
    SANDBOX,
    Answer,
    FakeService,
    events,
    late,
    page,
    refusal,
    reply,
)

SDKS = {
    "python": [sys.executable, Path(__file__).with_name("one_call.py")],
    "ts": [
        BUILD / "node/bin/node",
        "--conditions=hutch-source",
        ROOT / "sdk/typescript/tests/support/one-call.ts",
    ],
}
COMMANDS = {
    "create": ["create"],
    "stream": ["exec", "box", "--", "true"],
    "upload": ["write", "box", "file"],
    "pipe": ["write", "box", "file"],
    "ls": ["ls", "box"],
}
only_sdks = pytest.mark.parametrize("caller", SDKS, indirect=True)
only_cli = pytest.mark.parametrize("caller", ["cli"], indirect=True)


class Caller:
    def __init__(self, kind: str, url: str, folder: Path) -> None:
        self.kind = kind
        self.file = folder / "file"
        self.file.touch()
        self._environment = {
            "HUTCH_URL": url,
            "HOME": str(folder),
            "PYTHONPATH": str(ROOT / "sdk/python/src"),
        }

    def start(self, action: str, *flags: str) -> subprocess.Popen[bytes]:
        is_cli = self.kind == "cli"
        argv = (
            [BUILD / "hutch", *COMMANDS[action], *flags]
            if is_cli
            else [*SDKS[self.kind], action, self.file]
        )
        with self.file.open() as file:
            stdin = file if action == "upload" else PIPE
            return subprocess.Popen(
                argv, stdin=stdin, stdout=PIPE, stderr=PIPE, env=self._environment
            )

    def output(self, action: str, *flags: str) -> str:
        status, out, err = self._run(action, *flags)
        assert status == 0, err
        return out.strip()

    def error(self, action: str) -> str:
        status, out, err = self._run(action)
        assert status != 0, out
        return err

    def _run(self, action: str, *flags: str) -> tuple[int, str, str]:
        process = self.start(action, *flags)
        out, err = process.communicate(self.file.read_bytes() if action == "pipe" else None)
        return process.returncode, out.decode(), err.decode()


@pytest.fixture
def fake() -> Iterator[FakeService]:
    with FakeService() as fake:
        threading.Thread(target=fake.serve_forever, args=[0.01], daemon=True).start()
        yield fake
        fake.shutdown()


@pytest.fixture(params=["cli", *SDKS])
def caller(request: pytest.FixtureRequest, fake: FakeService, tmp_path: Path) -> Caller:
    return Caller(request.param, fake.url, tmp_path)


def test_a_refused_post_is_sent_again_no_sooner_than_it_was_told(fake, caller):
    refusals = [refusal(429, "too_many_requests", 1), refusal(503, "busy", 0)]
    fake.script["sandboxes"] = [*refusals, late(reply(SANDBOX))]
    assert caller.output("create") == "box"
    first, second, third = fake.arrivals["sandboxes"]
    assert second.time - first.time >= 1
    assert first.body == second.body == third.body


def test_a_delay_past_a_minute_or_none_is_an_error_at_once(fake, caller):
    fake.script["sandboxes"] = [refusal(429, "too_many_requests", 61), refusal(503, "busy")]
    told, untold = caller.error("create"), caller.error("create")
    assert told.endswith("refused as too_many_requests (try again in 61 s)\n")
    assert untold.endswith("refused as busy\n")
    assert caller.kind == "cli" or (told.startswith("BusyError") and untold.startswith("BusyError"))
    assert len(fake.arrivals["sandboxes"]) == 2


@pytest.mark.full
def test_a_service_that_stays_busy_is_given_up(fake, caller):
    fake.script["sandboxes"] = [refusal(503, "busy", 10)]
    assert "(try again in 10 s)" in caller.error("create")
    assert 2 <= len(fake.arrivals["sandboxes"]) <= 7


def test_a_refused_file_is_sent_again_and_a_consumed_stream_is_not(fake, caller):
    content = random.Random(1).randbytes(3 << 20)
    caller.file.write_bytes(content)
    fake.script["files"] = [refusal(503, "busy", 0), reply(FILE), refusal(503, "busy", 0)]
    caller.output("upload")
    assert "(try again in 0 s)" in caller.error("pipe")
    assert [arrival.body == content for arrival in fake.arrivals["files"]] == [True] * 3


@pytest.mark.parametrize(
    ("caller", "action"),
    [("cli", "stream"), *((sdk, action) for sdk in SDKS for action in ("exec", "stream"))],
    indirect=["caller"],
)
def test_a_command_that_is_cancelled_while_it_waits_never_starts(fake, caller, action):
    fake.script[action] = [refusal(503, "busy", 40)]
    process = caller.start(action)
    eventually(lambda: fake.arrivals[action], interval=0.02)
    process.send_signal(signal.SIGINT)
    assert b"refused" not in process.communicate()[1]
    assert process.returncode != 0
    assert len(fake.arrivals[action]) == 1


@only_sdks
def test_a_refused_renewal_is_repeated_and_a_long_delay_does_not_hold_up_the_next(fake, caller):
    fake.script["sandboxes"] = [reply(SANDBOX)]
    fake.script["lease"] = [refusal(429, "too_many_requests", 3600), refusal(503, "busy", 0)]
    process = caller.start("hold")

    def renews_ahead_of_the_schedule() -> bool:
        # The schedule has one renewal a second.
        times = [arrival.time for arrival in fake.arrivals["lease"]]
        return len(times) > 3 and len(times) > times[-1] - times[0] + 3

    try:
        eventually(renews_ahead_of_the_schedule, timeout=60, interval=0.02)
    finally:
        process.communicate()


def test_a_late_failure_is_the_error_that_its_status_would_have_been(fake, caller):
    failure = refusal(402, "spending_cap_reached")
    fake.script["sandboxes"] = [failure, late(failure)]
    assert caller.error("create") == caller.error("create")
    assert len(fake.arrivals["sandboxes"]) == 2


@only_sdks
def test_a_late_result_that_breaks_off_is_fetched_by_the_id_of_its_command(fake, caller):
    fake.script["exec"] = [late(Answer(200))]
    fake.script["result"] = [late(reply(EXIT | {"stdout": "at last"}))]
    assert caller.output("exec") == "at last"
    assert len(fake.arrivals["exec"]) == 1


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (page(413), "client_max_body_size"),
        (page(502), "a proxy got no answer"),
        (page(504), "a proxy got no answer"),
        (late(Answer(200, '{"id":')), "broke off"),
    ],
    ids=["413", "502", "504", "cut"],
)
def test_what_a_proxy_answers_is_explained(fake, caller, answer, advice):
    fake.script["sandboxes"] = [answer]
    assert advice in caller.error("create")
    assert len(fake.arrivals["sandboxes"]) == 1


def test_a_streamed_command_needs_no_framing_and_no_second_call(fake, caller):
    fake.script["stream"] = [refusal(503, "busy", 0), events("héllo")]
    fake.script["stdin"] = [reply({"accepted": True})]
    assert caller.output("stream") == "héllo"
    assert set(fake.arrivals) <= {"box", "tools", "stream", "stdin"}


@only_sdks
def test_a_stream_that_ends_in_the_middle_of_a_line_is_resumed(fake, caller):
    fake.script["stream"] = [Answer(200, events("one ").body.partition('"ping"')[0])]
    fake.script["output"] = [events("two", offset=4)]
    assert caller.output("stream") == "one two"
    assert "stdoutOffset=4" in fake.arrivals["output"][0].target


@only_cli
def test_input_goes_in_whole_requests_which_a_proxy_cannot_hold_back(fake, caller):
    start, _, rest = events("done").body.partition("\n")
    fake.script["stream"] = [Answer(200, start + "\n", gate=(gate := threading.Event()), rest=rest)]
    fake.script["stdin"] = [refusal(503, "busy", 0), reply({"accepted": True})]
    process = caller.start("stream")
    process.stdin.write(b"typed")
    process.stdin.flush()
    try:
        eventually(lambda: len(fake.arrivals["stdin"]) == 2, timeout=60, interval=0.02)
        assert [arrival.body for arrival in fake.arrivals["stdin"]] == [b"typed"] * 2
    finally:
        gate.set()
    assert process.communicate()[0] == b"done"


@only_cli
def test_a_listing_is_printed_as_it_comes_and_one_that_breaks_off_fails(fake, caller):
    entries = [FILE | {"path": name} for name in ("first", 'a\\"}]{', "last\\")]
    whole = json.dumps({"entries": entries})
    cut = whole.index("}") + 20
    gate = threading.Event()
    fake.script["list"] = [Answer(200, whole[:cut], gate=gate), Answer(200, whole)]
    process = caller.start("ls")
    assert process.stdout.readline().endswith(b"  first\n")
    gate.set()
    assert b"broke off" in process.communicate()[1]
    assert json.loads(caller.output("ls", "--json")) == entries
    fake.script["list"] = [reply({"entries": []})]
    assert caller.output("ls", "--json") == "[]"
