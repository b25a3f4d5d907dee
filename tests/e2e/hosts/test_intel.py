"""The emulated Intel host. Each test is a boot of its own, and is driven from inside."""

import subprocess
import sys

import pytest
from harness import BUILD, ROOT

from .scenario import (
    COUNTER,
    KEEP_A_PROCESS,
    MAIN_JOB,
    MAIN_JOB_DONE,
    PROCESS_WAS_KEPT,
    SMALL,
    script,
)

pytestmark = pytest.mark.timeout(3600)

HAS_PMU = 'test "$(cat /sys/module/kvm/parameters/enable_pmu)" = Y\n'
SERVE = """
serve() {
  mkfifo /tmp/ready
  "$@" --ready-fd 3 3>/tmp/ready >&2 &
  read -r _ </tmp/ready
  rm /tmp/ready
}
"""


def on_intel(text, *arguments, options=()):
    argv = [sys.executable, ROOT / "tools/intel-host/run.py", *options, "--"]
    argv += script(HAS_PMU + text, *arguments)
    return subprocess.check_output(argv, text=True, stdin=subprocess.DEVNULL)


@pytest.mark.batch
def test_a_process_is_kept_on_a_cpu_with_a_pmu():
    flags = "hutch exec chat -- grep -m1 ^flags /proc/cpuinfo"
    kept, flags = on_intel(KEEP_A_PROCESS + flags, *SMALL).split("flags")
    assert kept == PROCESS_WAS_KEPT
    assert {"avx2", "tsc_deadline_timer"} <= set(flags.split())
    assert not {"arch_perfmon", "pdcm", "vmx"} & set(flags.split())


@pytest.mark.full
def test_the_main_job():
    assert on_intel(MAIN_JOB) == MAIN_JOB_DONE


@pytest.mark.full
def test_a_baseline_moves_from_skylake_to_haswell_and_the_rest_is_refused_by_name(tmp_path):
    state = ["--state", tmp_path / "state"]
    save = f"""{COUNTER}{SERVE}
        for baseline in x86-64-v2 host; do
          serve hutch serve --cpu-baseline $baseline
          hutch create $baseline --idle-pause 0 "$@" >/dev/null
          start_counter $baseline
          count $baseline
          hutch shutdown
        done
    """
    assert on_intel(save, *SMALL, options=[*state, "--cpu", "corei7_skylake_x"]) == "1\n1\n"

    wake = f"{COUNTER}\ncount x86-64-v2\n! hutch wake host 2>&1"
    moved, refusal = on_intel(wake, options=state).split("\n", 1)
    assert moved == "2"
    assert "smap" in refusal
    assert "avx512f" in refusal


@pytest.mark.full
def test_a_save_of_the_release_wakes_although_it_has_the_pmus_msr(released):
    # The release could restore nothing here. But it could boot a guest, and save that.
    body = '{"name":"old","image":"minimal","cpus":1,"memory":"256M","coldBoot":true,'
    body += '"idlePauseSeconds":0}'
    text = f"""{COUNTER}{SERVE}
        today=$PATH
        PATH={released}:$PATH
        serve hutch serve --listen 127.0.0.1:7000
        wget -qO /dev/null --header "Authorization: Bearer $(hutch key create --admin)" \\
          --header 'Content-Type: application/json' --post-data '{body}' \\
          http://127.0.0.1:7000/v1/sandboxes
        start_counter old
        count old
        hutch pause old
        hutch wake old 2>&1 | grep -o 'MSR 0x345'
        hutch shutdown
        PATH=$today
        count old
    """
    assert on_intel(text, options=["--hutch", released]) == "1\nMSR 0x345\n2\n"


@pytest.mark.full
def test_a_limit_on_locked_memory_is_raised_and_named_where_rings_count_against_it():
    text = """
        mkdir -p /etc && echo person:x:1000:1000::/:/bin/sh >/etc/passwd
        chmod 666 /dev/kvm /dev/net/tun && chown 1000 /var/lib/hutch
        as_person() {
          su person -c "PATH=$PATH; unset HUTCH_CGROUP; ulimit -S -l 4; ulimit -H -l $1; $2"
        }
        as_person 8192 "hutch doctor $*"
        echo ---
        as_person 4 "! hutch create $* 2>&1"
    """
    options = ["--cd", BUILD / "hosts/linux-6.17.iso"]
    report, refusal = on_intel(text, *SMALL, options=options).split("---\n")
    assert "about 512 sandboxes" in report
    assert "was saved and restored" in report
    assert "RLIMIT_MEMLOCK" in refusal
