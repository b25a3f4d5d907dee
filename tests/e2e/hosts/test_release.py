"""The last release stores one of everything, and today's Hutch opens it all."""

import json
import signal
from pathlib import Path

import httpx
import pytest
from agents.tools import run
from harness import ApiError, Service, eventually, free_port

from .scenario import COUNTER, SMALL, script

pytestmark = [pytest.mark.full, pytest.mark.timeout(7200)]
# What the release's keys do not say of themselves.
NOT_NARROWED = {"expiresAt": None, "readOnly": False, "sandbox": None, "madeBy": None}


class Home:
    """One home, which one Hutch after another serves."""

    def __init__(self, host, log):
        self.host = host
        self.port = free_port()
        flags = ["--listen", f"127.0.0.1:{self.port}"]
        self.service = Service(host, host.make_dir(), log, flags)
        self.local_port = host.reach_port(self.port)

    def use(self, programs):
        self._env = ["env", f"PATH={programs}:/usr/bin", f"HUTCH_HOME={self.service.home}"]
        self.service.prefix = self._env
        self.service.start()

    def sh(self, text, url=None):
        url = url or f"unix://{self.service.socket_on_host}"
        argv = script(COUNTER + text, *SMALL, "--idle-pause", "0")
        return self.host.run(*self._env, f"HUTCH_URL={url}", *argv).stdout.strip()

    def in_vm(self, text):
        """In the sandbox of a `hutch vm`, which then saves itself."""
        socket = self.service.home / "job.sock"
        with self.host.spawn(*self._env, "hutch", "vm", "job", "--socket", socket, *SMALL) as vm:
            assert vm.stdout.readline()
            output = self.sh(text, f"unix://{socket}")
            vm.signal(signal.SIGTERM)
            assert vm.wait() == 0
        return output

    def listings(self):
        lines = ["secret list", "snapshot list", "volume list", "image list"]
        lines += ["preview paused", "network paused"]
        keys = [NOT_NARROWED | key for key in json.loads(self.sh("hutch key list --json"))]
        return [keys, *(json.loads(self.sh(f"hutch {line} --json")) for line in lines)]

    def cpu_seconds(self):
        return json.loads(self.sh("hutch usage paused --json"))["total"]["cpuSeconds"]

    def identity_of(self, name):
        fields = ["id", "name", "labels", "owner", "createdAt", "volumes", "forkedFrom", "image"]
        return [self.service.sandbox(name).info()[field] for field in fields]


def store_one_of_everything(home, released):
    home.sh(f"""
        echo 'the value' | hutch secret set TOKEN --host api.example.com
        mkdir $HUTCH_HOME/images
        cat {released}/assets/images/minimal.erofs /etc/hosts >$HUTCH_HOME/images/own.erofs
        hutch volume create data --size 128M
        hutch create paused "$@" --volume data:/data --label team=a --env GREETING=hello \\
          --secret TOKEN --allow example.com
        start_counter paused
        count paused
        hutch exec paused -- sh -c 'echo on the volume >/data/file; echo on the disk >file'
        hutch preview paused 8000
        hutch snapshot create paused moment
        hutch pause paused
        hutch create running --from moment --idle-pause 0
        hutch create crashed "$@"
        hutch exec crashed -- sh -c 'echo synced >file; sync'
    """)
    home.host.run("kill", "-KILL", home.service.sandbox("crashed").monitor_pid())
    eventually(lambda: home.service.sandbox("crashed").info()["state"] == "crashed")
    assert home.in_vm("start_counter job; count job") == "1"


def test_all_that_the_release_stored_opens_and_its_monitors_run_on(host, released, tmp_path):
    today = Path(host.run("command -v hutch").stdout.strip()).parent
    home = Home(host, tmp_path / "service.log")
    home.use(released)
    # The release's replies lack the fields that today's OpenAPI document has gained.
    home.service.api.event_hooks["response"].clear()
    try:
        store_one_of_everything(home, released)
        key = home.sh("hutch key create --admin")
        fork = home.sh("hutch fork running")
        home.sh(f"hutch pause {fork}")
        roots = home.sh("hutch exec paused -- sh -c 'cat $SSL_CERT_FILE'; hutch pause paused")
        as_ann = f"HUTCH_API_KEY=$(hutch key create ann) HUTCH_URL=http://127.0.0.1:{home.port}"
        unplugged = home.sh(f'{as_ann} hutch create "$@" --unplugged')
        home.sh(f"hutch pause {unplugged}")
        names = ["paused", "running", "crashed", fork]
        before = home.listings(), [home.identity_of(name) for name in names]
        used = home.cpu_seconds()
        old_monitor = home.service.sandbox("running").monitor_pid()

        home.service.stop(signal.SIGUSR2)
        home.use(today)
        assert (home.listings(), [home.identity_of(name) for name in names]) == before
        assert home.cpu_seconds() == used > 0
        url = f"http://127.0.0.1:{home.local_port}/v1/sandboxes/paused"
        reply = httpx.get(url, headers={"Authorization": f"Bearer {key}"}, trust_env=False)
        assert reply.status_code == 200
        home.sh(f"hutch snapshot verify moment paused {fork}")

        # The release's monitor runs a command, and saves. Its guest runs on in today's monitor.
        assert home.service.sandbox("running").monitor_pid() == old_monitor
        home.host.run("test", f"/proc/{old_monitor}/exe", "-ef", released / "hutch-vmm")
        assert home.sh('count running; count "$(hutch fork running)"') == "2\n3"
        assert home.sh("count running; hutch pause running; count running") == "3\n4"

        # The release's saves wake in today's monitor, with the release's agent in them.
        assert home.sh(f"count paused; count {fork}; hutch pause paused; count paused") == "2\n2\n3"
        seen = home.sh("hutch exec paused -- sh -c 'cat /data/file file; echo $GREETING'")
        assert seen == "on the volume\non the disk\nhello"
        assert home.sh("hutch exec paused -- sh -c 'cat $SSL_CERT_FILE'") == roots != ""
        assert home.sh("echo new | hutch write paused file; hutch read paused file") == "new"
        assert "file" in home.sh("hutch ls paused")
        assert home.sh("hutch snapshot rollback paused moment >&2; count paused") == "2"
        assert home.sh('count "$(hutch create --from moment)"') == "2"
        assert home.sh("hutch wake crashed; hutch read crashed file") == "synced"
        assert home.sh("hutch run --image own --cpus 1 --memory 256M -- echo own") == "own"
        assert home.in_vm("count job") == "2"

        assert home.sh("hutch resize paused --disk 12G >&2; count paused") == "3"
        home.sh(f"hutch wake {unplugged}")
        monitor = home.service.sandbox(unplugged).monitor_pid()
        mapped = [
            line for line in host.read(f"/proc/{monitor}/maps").split() if b"/layers/" in line
        ]
        assert any(path.endswith(b".copy") for path in mapped)

        # That agent has no folder streams and no jobs.
        copied = home.sh("""
            cd $(mktemp -d); mkdir -p d/sub d/out; seq 99999 >d/sub/big; ln -s sub d/link
            touch d/out/x
            hutch cp d paused:; hutch cp --exclude out paused:d back; diff -r d back || true""")
        assert copied == "Only in d: out"
        slow = run(home.service.sandbox("paused"), "echo early; sleep 1000", answer_seconds=0)
        assert (slow["stdout"], "too old" in slow["note"]) == ("early\n", True)

        # That agent would ignore a limit, and cannot hand a job's streams over.
        assert home.service.sandbox("paused").exec("true").reply["cpuTimeMs"] is None
        refusal = home.sh("hutch exec paused --max-memory 64M -- true 2>&1 || true")
        assert "has no limits for commands" in refusal
        with pytest.raises(ApiError, match="cannot wait"):
            home.service.sandbox("paused").exec("true", waitForOutput=True)
        assert home.sh("echo piped | hutch vm --from moment -- cat") == "piped"
        assert "an older Hutch" in home.sh("hutch vm named --from moment -- true 2>&1 || true")
    finally:
        home.service.stop_sandboxes()
        home.service.stop()
