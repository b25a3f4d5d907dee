"""What a host that is short of memory does to its guests' pages."""

import contextlib

KSM = "/sys/kernel/mm/ksm"

# PR_SET_MEMORY_MERGE, which monitors inherit. Before Linux 6.4 nothing can merge their pages.
WITH_MERGING = [
    "python3",
    "-c",
    "import ctypes, os, sys; ctypes.CDLL(None).prctl(67, 1, 0, 0, 0);"
    "os.execvp(sys.argv[1], sys.argv[1:])",
]

SPLIT = "echo 1 >/sys/kernel/debug/split_huge_pages"
RECLAIM = "for group in /sys/fs/cgroup/hutch-*/*/; do echo 64M >$group/memory.reclaim; done; true"
# A page is merged only once two scans have found it unchanged.
MERGE = f"""
cd {KSM}; echo $0 >use_zero_pages; echo 0 >sleep_millisecs; echo 5000 >pages_to_scan
goal=$(($(cat full_scans) + 2)); echo 1 >run
while [ $(cat full_scans) -lt $goal ] && pgrep -x hutch-vmm >/dev/null; do sleep 0.1; done
echo 0 >run; cat pages_sharing
"""


class Pressure:
    def __init__(self, host):
        self.host = host
        self.can_merge = not host.run("uname -r").stdout.startswith("6.1.")
        self.merged = 0
        self.before = self.counters()

    def counters(self):
        lines = self.host.run("cat /proc/vmstat").stdout.splitlines()
        return {name: int(count) for name, count in map(str.split, lines)}

    def split(self):
        self.host.run(SPLIT)

    def reclaim(self):
        self.host.run(RECLAIM)

    def merge(self, into_zero_page):
        if self.can_merge:
            self.merged += int(self.host.run("sh", "-c", MERGE, int(into_zero_page)).stdout)

    def check_that_all_took_effect(self):
        now = self.counters()
        for counter in ("thp_split_page", "pswpout", "pswpin"):
            assert now[counter] > self.before[counter], counter
        assert self.merged > 0 or not self.can_merge


@contextlib.contextmanager
def swapping(host):
    file = host.make_dir() / "swap"
    host.run("sh", "-c", "umask 077; fallocate -l 1G $0; mkswap -q $0; swapon $0", file)
    try:
        yield Pressure(host)
    finally:
        host.run("sh", "-c", f"swapoff $0; rm $0; echo 2 >{KSM}/run; echo 0 >{KSM}/run", file)
